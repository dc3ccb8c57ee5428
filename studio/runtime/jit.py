"""Compiling a kernel for this CPU with llvmlite, which needs no C compiler."""

import ctypes

from llvmlite import binding

from studio.runtime.llvm_ir import POINTER, Function


class Compiled:
    """Call it with integers and addresses. It releases the GIL while it runs."""

    def __init__(self, function: Function) -> None:
        """Raises OSError if the system forbids making code at run time."""
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        binding.check_jit_execution()
        machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
            binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten(), jit=True
        )
        module = binding.parse_assembly(str(function))
        module.verify()
        # The engine owns the machine code.
        self._engine = binding.create_mcjit_compiler(module, machine)
        self._engine.finalize_object()
        types = [
            ctypes.c_void_p if argument.type == POINTER else ctypes.c_int64
            for argument in function.arguments
        ]
        address = self._engine.get_function_address(function.name)
        self._call = ctypes.CFUNCTYPE(None, *types)(address)

    def __call__(self, *arguments: int) -> None:
        self._call(*arguments)
