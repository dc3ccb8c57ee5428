"""One tile of a vocoder layer as a single CPU kernel: AdaIN, Snake, convolution and statistics.

The convolution is by overlap-save. A block of 32 steps is a polynomial, whose values at the 16
roots of z¹⁶ = i come from an FFT. Each value is multiplied by the filter's, with three real
matrix multiplications for the complex one. The filter's values are computed as they are needed,
since stored ones would take four times the memory, and longer to read than to compute.

A panel is two vectors of adjacent channels, and a group is six blocks. The products of one group
and one panel fill twelve of AVX2's sixteen registers.
"""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from studio.runtime.llvm_ir import INTEGER, POINTER, Function, Value

SIZE, GROUP = 32, 6
TAPS = (3, 7, 11)
_BINS = SIZE // 2
_PRODUCTS = 3 * _BINS
# The floats in a cache line.
_LINE = 16
# A tile's limits.
MAX_GROUPS, MAX_CHANNELS = 16, 256
# Padded, so that the spectra do not all fall in the same sets of the cache.
_SPECTRUM_SIZE = MAX_GROUPS * GROUP * MAX_CHANNELS + _LINE
_Complex = tuple[Value, Value]


def _roots(count: int = _BINS, power: complex = 1j) -> list[complex]:
    """Every z whose `count`th power is `power`, in the FFT's order: each is beside its negative."""
    if count == 1:
        return [power]
    return _roots(count // 2, cmath.sqrt(power)) + _roots(count // 2, -cmath.sqrt(power))


def _fft(terms: list[_Complex], power: complex = 1j) -> list[_Complex]:
    """A polynomial's values at `_roots`."""
    if not (half := len(terms) // 2):
        return terms
    w, plus, minus = cmath.sqrt(power), [], []
    for (a, b), (c, d) in zip(terms[:half], terms[half:], strict=True):
        real, imaginary = a + c * w.real + d * -w.imag, b + d * w.real + c * w.imag
        plus.append((real, imaginary))
        minus.append((a + a - real, b + b - imaginary))
    return _fft(plus, w) + _fft(minus, -w)


def _inverse_fft(values: list[_Complex], power: complex = 1j) -> list[_Complex]:
    """The inverse of `_fft`, multiplied by the number of values."""
    if not (half := len(values) // 2):
        return values
    w, low, high = cmath.sqrt(power), [], []
    plus, minus = _inverse_fft(values[:half], w), _inverse_fft(values[half:], -w)
    for (a, b), (c, d) in zip(plus, minus, strict=True):
        real, imaginary = a - c, b - d
        low.append((a + c, b + d))
        high.append((real * w.real + imaginary * w.imag, imaginary * w.real + real * -w.imag))
    return low + high


def twiddles() -> NDArray[np.float32]:
    """For each pair of roots ±z, the powers of 1/z from 0 to 5, scaled for the inverse FFT."""
    powers = np.array(_roots()[::2])[:, None] ** -np.arange(max(TAPS) // 2 + 1)
    return np.asarray(powers / _BINS, np.complex64).view(np.float32)


def _snake(code: Function, vectors: list[Value]) -> list[Value]:
    """x + sin²(x), to float32's precision. The vectors are interleaved, to hide latency."""
    # With r = x/π less the nearest integer, sin²(x) is r² times this polynomial in r².
    fitted = np.polynomial.Chebyshev.interpolate(
        lambda square: (np.pi * np.sinc(np.sqrt(square))) ** 2, 5, [0, 0.25]
    )
    *lower, highest = map(float, fitted.convert(kind=np.polynomial.Polynomial).coef)
    turns = [x * (1 / math.pi) for x in vectors]
    squares = [r * r for r in [turn - code.round(turn) for turn in turns]]
    sums = [code.value(code.vector, highest)] * len(vectors)
    for coefficient in reversed(lower):
        sums = [total * square + coefficient for total, square in zip(sums, squares, strict=True)]
    return [x + total * square for x, total, square in zip(vectors, sums, squares, strict=True)]


def scratch_size(lanes: int) -> int:
    """The floats of working memory that a tile needs."""
    panels = SIZE + 6 * MAX_CHANNELS + MAX_GROUPS * GROUP * (_PRODUCTS + 1)
    return panels * 2 * lanes + _PRODUCTS * _SPECTRUM_SIZE


def build(lanes: int) -> Function:
    """The kernel, whose arguments are the fields of `_Tile` after `code`."""
    code = Function("layer", [POINTER] * 9 + [INTEGER] * 7, lanes)
    _Tile(code, *code.arguments).write()
    return code


@dataclass
class _Tile:
    code: Function
    # Each is [steps, channels]. `out` may be `shortcut`.
    x: Value
    shortcut: Value
    out: Value
    # Each is [channels].
    gain: Value
    shift: Value
    # [2, channels]. The sums of the output and of its squares are added to it.
    moments: Value
    # [output panels, input channels, taps, panel]
    weights: Value
    twiddles: Value
    scratch: Value
    n_steps: Value
    channels: Value
    # The floats between rows of `shortcut`. With 0, it is one row that is added to every step.
    shortcut_pitch: Value
    taps: Value
    dilation: Value
    first_group: Value
    n_groups: Value

    def write(self) -> None:
        code, channels = self.code, self.channels
        self._panel = panel = 2 * code.lanes
        self._halves, self._lines = range(0, panel, code.lanes), range(0, panel, _LINE)
        self._reach, self._stride = self.taps // 2, self.taps * -1 + (SIZE + 1)
        # Padded, as `_SPECTRUM_SIZE` is.
        self._block_size = (_PRODUCTS + 1) * panel
        # [steps of a block, panel]
        self._rows = self.scratch
        # [products of two roots, input channels, panel]
        self._filters = self._rows + SIZE * panel
        # [products, groups, input panels, blocks of a group, panel]
        self._spectra = self._filters + channels * (6 * panel)
        # [blocks, products, panel]
        self._products = self._spectra + _SPECTRUM_SIZE * _PRODUCTS

        for group in code.range(self.n_groups):
            for channel in code.range(channels, panel):
                for member in code.range(GROUP):
                    self._activate(group * GROUP + member, channel)
                    self._transform(group * GROUP * channels + channel * GROUP + member * panel)
        for channel in code.range(channels, panel):
            for pair in code.range(_BINS // 2):
                self._transform_filters(pair, channel)
                for product in code.range(6):
                    for group in code.range(self.n_groups):
                        self._prefetch_outputs(pair * 6 + product, group, channel)
                        self._multiply(pair * 6 + product, product, group)
            for block in code.range(self.n_groups * GROUP):
                self._transform_back(block)
                self._finish(block, channel)

    def _first_step(self, block: Value) -> Value:
        """Of the block's output. A dilated convolution is several undilated ones, interleaved."""
        number = self.first_group * GROUP + block
        return number // self.dilation * self.dilation * self._stride + number % self.dilation

    def _activate(self, block: Value, channel: Value) -> None:
        """Put a panel of the block's input in `_rows`, after AdaIN and Snake."""
        code, first = self.code, self._first_step(block) - self._reach * self.dilation
        gain, shift = self.gain + channel, self.shift + channel
        ahead = self._stride * GROUP * self.channels
        for row in code.range(SIZE, 2):
            inputs = []
            for step in (first + (row + n) * self.dilation for n in range(2)):
                inside = step.below(self.n_steps)
                # Snake keeps the padding at zero.
                place = code.select(inside, self.x + (step * self.channels + channel), gain)
                for line in self._lines:
                    code.prefetch(place + ahead + line)
                for half in self._halves:
                    x = code.load(place + half) * code.load(gain + half) + code.load(shift + half)
                    inputs.append(code.select(inside, x, code.zero()))
            for n, vector in enumerate(_snake(code, inputs)):
                code.store(self._rows + row * self._panel + n * code.lanes, vector)

    def _transform(self, offset: Value) -> None:
        """From `_rows` to `offset` in each of `_spectra`."""
        code = self.code
        for half in code.range(self._panel, code.lanes):
            rows = [code.load(self._rows + half + n * self._panel) for n in range(SIZE)]
            place = self._spectra + (offset + half)
            for real, imaginary in _fft(list(zip(rows[:_BINS], rows[_BINS:], strict=True))):
                for vector in (real + imaginary, real, imaginary):
                    code.store(place, vector)
                    place += _SPECTRUM_SIZE

    def _transform_filters(self, pair: Value, channel: Value) -> None:
        """Fill `_filters` for a root and its negative, which differ in the odd powers' sign."""
        code, panel = self.code, self._panel
        weights = self.weights + channel * self.channels * self.taps
        twiddles = self.twiddles + pair * (max(TAPS) + 1)
        for taps in TAPS:
            factors = [code.broadcast(twiddles + n) for n in range(taps + 1)]
            # Only the loop for this layer's number of taps runs.
            wanted = (self.taps - taps).below(1)
            for row in code.range(code.select(wanted, self.channels, code.value(INTEGER, 0))):
                for half in self._halves:
                    centre = weights + row * (taps * panel) + (taps // 2 * panel + half)
                    place = self._filters + row * panel + half
                    for c, d in self._filter_values(centre, factors):
                        for vector in (c, d - c, c + d):
                            code.store(place, vector)
                            place += self.channels * panel

    def _filter_values(self, centre: Value, factors: list[Value]) -> Iterator[_Complex]:
        code = self.code
        even_and_odd = [(code.load(centre) * factors[0], code.zero()), (code.zero(), code.zero())]
        for n in range(1, len(factors) // 2):
            late, early = (code.load(centre + side * self._panel) for side in (n, -n))
            c, d = even_and_odd[n % 2]
            even_and_odd[n % 2] = (
                c + (late + early) * factors[2 * n],
                d + (late - early) * factors[2 * n + 1],
            )
        (a, b), (c, d) = even_and_odd
        yield from ((a + c, b + d), (a - c, b - d))

    def _prefetch_outputs(self, product: Value, group: Value, channel: Value) -> None:
        """Fetch a few of the rows that `_finish` needs, while the multiplications hide the wait."""
        each = GROUP * SIZE // _PRODUCTS
        first = self.first_group * GROUP * self._stride + (product * self.n_groups + group) * each
        last = (self.first_group + self.n_groups) * GROUP * self._stride
        for step in ((first + n).at_most(last) for n in range(each)):
            for line in self._lines:
                self.code.prefetch(self.out + (step * self.channels + channel) + line)
                self.code.prefetch(self.shortcut + (step * self.shortcut_pitch + channel) + line)

    def _multiply(self, product: Value, filter_number: Value, group: Value) -> None:
        """One group's spectra times one panel's filters."""
        code, panel, channels = self.code, self._panel, self.channels
        spectra = self._spectra + (product * _SPECTRUM_SIZE + group * GROUP * channels)
        filters = self._filters + filter_number * channels * panel
        sums = [code.zero()] * (2 * GROUP)
        for channel in code.range(channels, panel, sums):
            left, right = spectra + channel * GROUP, filters + channel * panel
            for k in range(panel):
                if k * _LINE < GROUP * panel:
                    code.prefetch(left + (4 * GROUP * _LINE + k * _LINE))
                columns = [code.load(right + (k * panel + half)) for half in self._halves]
                for member in range(GROUP):
                    factor = code.broadcast(left + (member * panel + k))
                    for n, column in enumerate(columns, 2 * member):
                        sums[n] += factor * column
        place = self._products + (group * (GROUP * self._block_size) + product * panel)
        for n, total in enumerate(sums):
            code.store(place + (n // 2 * self._block_size + n % 2 * code.lanes), total)

    def _transform_back(self, block: Value) -> None:
        """From `_products` to `_rows`."""
        code = self.code
        for half in code.range(self._panel, code.lanes):
            place = self._products + (block * self._block_size + half)
            parts = [code.load(place + n * self._panel) for n in range(_PRODUCTS)]
            values = [
                (parts[n] - parts[n + 2], parts[n] + parts[n + 1]) for n in range(0, _PRODUCTS, 3)
            ]
            for n, (real, imaginary) in enumerate(_inverse_fft(values)):
                code.store(self._rows + half + n * self._panel, real)
                code.store(self._rows + half + (n + _BINS) * self._panel, imaginary)

    def _finish(self, block: Value, channel: Value) -> None:
        """Add the shortcut to the valid part of `_rows`, and store it and its statistics."""
        code, first = self.code, self._first_step(block)
        remaining = (self.n_steps - first + self.dilation - 1) // self.dilation
        sums = [code.zero()] * 4
        for row in code.range(remaining.at_most(self._stride), carried=sums):
            step, result = first + row * self.dilation, (row + self._reach) * self._panel
            for n, half in enumerate(self._halves):
                shortcut = code.load(self.shortcut + (step * self.shortcut_pitch + channel) + half)
                y = code.load(self._rows + result + half) + shortcut
                code.store(self.out + (step * self.channels + channel) + half, y)
                sums[n] += y
                sums[2 + n] += y * y
        for n, total in enumerate(sums):
            place = self.moments + (self.channels * (n // 2) + channel) + n % 2 * code.lanes
            code.store(place, code.load(place) + total)
