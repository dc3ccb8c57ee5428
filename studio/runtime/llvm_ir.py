"""Writing a CPU kernel in LLVM's intermediate representation (IR), with Python's operators.

The Python that describes a kernel runs once. Each operator adds an instruction, a loop over
`Function.range` becomes a loop in the kernel, and any other loop is unrolled.
"""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

INTEGER, POINTER = "i64", "ptr"


@dataclass(frozen=True)
class Value:
    """An integer, a vector of float32, or a pointer, to which one adds a number of floats."""

    function: "Function"
    type: str
    name: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def __add__(self, other: "Operand") -> "Value":
        if self.type == POINTER:
            offset = self.function.value(INTEGER, other)
            return self.function.emit(POINTER, f"getelementptr float, {self}, {offset}")
        return self._arithmetic("add", other)

    def __sub__(self, other: "Operand") -> "Value":
        return self._arithmetic("sub", other)

    def __mul__(self, other: "Operand") -> "Value":
        return self._arithmetic("mul", other)

    def __floordiv__(self, other: "Operand") -> "Value":
        return self._arithmetic("sdiv", other)

    def __mod__(self, other: "Operand") -> "Value":
        return self._arithmetic("srem", other)

    def below(self, limit: "Operand") -> "Value":
        """Whether this integer is from 0 up to, but not including, `limit`."""
        return self.function.emit("i1", f"icmp ult {self}, {self._like(limit).name}")

    def at_most(self, limit: "Operand") -> "Value":
        return self.function.call(INTEGER, "llvm.smin.i64", self, self._like(limit))

    def _like(self, other: "Operand") -> "Value":
        return self.function.value(self.type, other)

    def _arithmetic(self, operation: str, other: "Operand") -> "Value":
        # `contract` allows a multiplication and an addition to be fused.
        operation = operation if self.type == INTEGER else f"f{operation} contract"
        return self.function.emit(self.type, f"{operation} {self}, {self._like(other).name}")


Operand = Value | float


class Function:
    """A function that returns nothing. `str` gives its module's IR."""

    def __init__(self, name: str, types: Sequence[str], lanes: int) -> None:
        """`types` are those of the arguments. Each vector holds `lanes` floats."""
        self.name, self.lanes, self.vector = name, lanes, f"<{lanes} x float>"
        self.arguments = [Value(self, kind, f"%argument{n}") for n, kind in enumerate(types)]
        self._lines, self._block = ["entry:"], "entry"
        self._declarations: set[str] = set()
        self._numbers = count()

    def __str__(self) -> str:
        # Without these, LLVM halves 512-bit vectors, and on Windows calls the C library's __chkstk.
        attributes = f'"min-legal-vector-width"="{32 * self.lanes}" "no-stack-arg-probe" nounwind'
        head = f"define void @{self.name}({', '.join(map(str, self.arguments))}) {attributes} {{"
        return "\n".join([*sorted(self._declarations), head, *self._lines, "ret void", "}"])

    def emit(self, kind: str, instruction: str) -> Value:
        result = Value(self, kind, f"%v{next(self._numbers)}")
        self._lines.append(f"{result.name} = {instruction}")
        return result

    def value(self, kind: str, operand: Operand) -> Value:
        """A number becomes a constant of this type."""
        if isinstance(operand, Value):
            return operand
        if kind == INTEGER:
            return Value(self, kind, str(operand))
        # The IR writes a float32 as the bits of the float64 that equals it.
        bits = struct.pack(">d", *struct.unpack("f", struct.pack("f", operand))).hex()
        return Value(self, kind, f"splat (float 0x{bits})")

    def call(self, kind: str, intrinsic: str, *arguments: Value) -> Value:
        types = ", ".join(argument.type for argument in arguments)
        self._declarations.add(f"declare {kind} @{intrinsic}({types})")
        return self.emit(kind, f"call {kind} @{intrinsic}({', '.join(map(str, arguments))})")

    def zero(self) -> Value:
        return self.value(self.vector, 0.0)

    def load(self, pointer: Value) -> Value:
        return self.emit(self.vector, f"load {self.vector}, {pointer}, align 4")

    def broadcast(self, pointer: Value) -> Value:
        """Load one float into every lane."""
        scalar = self.emit("float", f"load float, {pointer}, align 4")
        first = self.emit(self.vector, f"insertelement {self.vector} poison, {scalar}, i32 0")
        lanes = f"<{self.lanes} x i32> zeroinitializer"
        return self.emit(self.vector, f"shufflevector {first}, {self.vector} poison, {lanes}")

    def store(self, pointer: Value, vector: Value) -> None:
        self._lines.append(f"store {vector}, {pointer}, align 4")

    def prefetch(self, pointer: Value) -> None:
        """Start loading a cache line. The address need not be valid."""
        self._declarations.add("declare void @llvm.prefetch.p0(ptr, i32, i32, i32)")
        self._lines.append(f"call void @llvm.prefetch.p0({pointer}, i32 0, i32 3, i32 1)")

    def round(self, vector: Value) -> Value:
        return self.call(self.vector, f"llvm.roundeven.v{self.lanes}f32", vector)

    def select(self, condition: Value, chosen: Value, otherwise: Value) -> Value:
        return self.emit(chosen.type, f"select {condition}, {chosen}, {otherwise}")

    def range(
        self, stop: Operand, step: int = 1, carried: list[Value] | None = None
    ) -> Iterator[Value]:
        """A loop from 0. What the body assigns to `carried` is there in the next pass and after."""
        carried = [] if carried is None else carried
        head, body, end = (f"{part}{next(self._numbers)}" for part in ("head", "body", "end"))
        before, initial = self._block, [self.value(INTEGER, 0), *carried]
        self._lines += [f"br label %{head}", f"{head}:"]
        first_phi = len(self._lines)
        index, *kept = phis = [self.emit(value.type, "phi") for value in initial]
        more = self.emit("i1", f"icmp slt {index}, {self.value(INTEGER, stop).name}")
        self._lines += [f"br {more}, label %{body}, label %{end}", f"{body}:"]
        self._block, carried[:] = body, kept
        yield index
        for n, following in enumerate([index + step, *carried]):
            sources = f"[{initial[n].name}, %{before}], [{following.name}, %{self._block}]"
            self._lines[first_phi + n] += f" {phis[n].type} {sources}"
        self._lines += [f"br label %{head}", f"{end}:"]
        self._block, carried[:] = end, kept
