"""Put vLLM's and vLLM-Omni's Python source in .cache/vllm-source, for the tests to check against.

Nothing here can serve a model: the compiled kernels are left out, and so are the dependencies
that only running one needs. The rest come from the studio's own environment.
"""

import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TARGET = ROOT / ".cache" / "vllm-source"
SOURCES = ["vllm==0.30.0", "vllm-omni==0.30.0"]
NEEDED = """
    transformers==5.14.1 tokenizers==0.22.2 huggingface-hub<2 aenum==3.1.16 omegaconf>=2.4
    aiohappyeyeballs aiohttp aiosignal attrs cachetools cbor2 charset-normalizer cloudpickle
    einops frozenlist janus jsonschema jsonschema-specifications loguru mistral-common
    msgpack msgspec
    multidict openai-harmony partial-json-parser prettytable prometheus-client propcache
    py-cpuinfo pybase64 pycountry pydantic-extra-types pyzmq referencing requests rpds-py
    sentencepiece tiktoken urllib3 uvloop wcwidth yarl
""".split()  # noqa: SIM905


def pip(*arguments: object) -> None:
    command = [sys.executable, "-m", "pip", *map(str, arguments), "--quiet", "--no-deps"]
    subprocess.run(command, check=True)


def main() -> None:
    if sys.platform != "linux":
        print("vLLM is published for Linux only, so the tests that need it will skip.")
        return
    marker = TARGET / "complete"
    wanted = " ".join([sys.implementation.cache_tag, *SOURCES, *NEEDED])
    if marker.exists() and marker.read_text() == wanted:
        return
    shutil.rmtree(TARGET, ignore_errors=True)
    pip("install", "--no-compile", "--target", TARGET, *NEEDED)
    with tempfile.TemporaryDirectory() as folder:
        pip("download", "--only-binary", ":all:", "--dest", folder, *SOURCES)
        for path in Path(folder).glob("*.whl"):
            with zipfile.ZipFile(path) as wheel:
                names = wheel.namelist()
                kept = [n for n in names if n.endswith((".py", ".yaml")) or ".dist-info/" in n]
                wheel.extractall(TARGET, kept)
    marker.write_text(wanted)


if __name__ == "__main__":
    main()
