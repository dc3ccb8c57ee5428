"""The compiled libraries that the studio needs. Run with `.venv`'s Python, this loads each one.

Each name is printed before it is loaded, so the last one printed is the one that failed, even if
it crashed the interpreter.
"""

import importlib
import sys

LOADING = "Loading "
# Modules of the standard library that a Python built from source may lack.
STANDARD = ("ctypes", "lzma", "sqlite3", "ssl", "zlib")
# Each package's compiled module. A package comes after those that it imports.
PACKAGES = {
    "numpy": "numpy",
    "cffi": "_cffi_backend",
    "soundfile": "soundfile",
    "av": "av",
    "chardet": "chardet",
    "llvmlite": "llvmlite.binding",
    "lxml": "lxml.etree",
    "protobuf": "google.protobuf.descriptor",
    "onnx": "onnx",
    "onnxruntime": "onnxruntime",
    "opencc": "opencc",
    "pandas": "pandas",
    "pillow": "PIL.Image",
    "piper-tts": "piper.espeakbridge",
    "psutil": "psutil",
    "pydantic-core": "pydantic_core",
    "pypdfium2": "pypdfium2",
    "rapidfuzz": "rapidfuzz",
    "rjieba": "rjieba",
    "safetensors": "safetensors",
    "scipy": "scipy.signal",
    "soxr": "soxr",
    "tokenizers": "tokenizers",
    "websockets": "websockets.frames",
    "torch": "torch",
}


def main() -> None:
    for name, module in {**{name: name for name in STANDARD}, **PACKAGES}.items():
        print(f"{LOADING}{name}", flush=True)
        try:
            importlib.import_module(module)
        except Exception as error:
            sys.exit(f"{type(error).__name__}: {error}")
    torch = sys.modules["torch"]
    version = torch.version
    kind = "ROCm" if version.hip else "CUDA" if version.cuda else "XPU" if version.xpu else "CPU"
    print(f"torch {torch.__version__}, the {kind} build")


if __name__ == "__main__":
    main()
