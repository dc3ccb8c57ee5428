"""The real launcher, pip and uv, on a project whose packages are tiny wheels in a folder."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.tags import sys_tags

from bootstrap import environment, libraries, machine, sources
from bootstrap.machine import Machine
from bootstrap.steps import Failed, awaited
from studio.hardware.builds import TORCH
from tests.support import ROOT, need

PROJECT = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""
BACKEND = """
import shutil
def build_editable(folder, *_, **__):
    shutil.copy("project-1-py3-none-any.whl", folder)
    return "project-1-py3-none-any.whl"
build_wheel = build_editable
"""
FAKE_TORCH = f"__version__ = '{TORCH}'\nclass version: hip = cuda = xpu = None\n"


def wheel(folder, name, version, files=None, about="", tag="py3-none-any"):
    info = f"{name}-{version}.dist-info"
    files = {
        **(files or {f"{name}.py": f"__version__ = '{version}'\n"}),
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{about}",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    record = "".join(f"{path},,{len(content)}\n" for path, content in files.items())
    with zipfile.ZipFile(folder / f"{name}-{version}-{tag}.whl", "w") as archive:
        for path, content in {**files, f"{info}/RECORD": f"{record}{info}/RECORD,,\n"}.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100755 << 16
            archive.writestr(entry, content)


class Checkout:
    def __init__(self, folder):
        self.root, self.wheels = folder / "José's studio", folder / "wheels"
        for name in ("bootstrap", "studio"):
            shutil.copytree(ROOT / name, self.root / name, ignore=lambda *_: ["__pycache__"])
        shutil.copy(ROOT / "launch.py", self.root)
        (self.root / "pins").mkdir()
        check = (ROOT / "bootstrap/libraries.py").read_text("utf-8")
        tiny = {name: name for name in ("onnxruntime", "tokenizers", "torch")}
        check = re.sub(r"PACKAGES = \{.*?\}", f"PACKAGES = {tiny}", check, count=1, flags=re.S)
        self.write("bootstrap/libraries.py", check)
        self.write("pyproject.toml", PROJECT)
        self.write("backend.py", BACKEND)
        self.write("pins/default.txt", "onnxruntime==1\n")
        self.write("pins/kernels.txt", "")
        self.wheels.mkdir()
        main = "import onnxruntime, sys; print(onnxruntime.__version__, *sys.argv[1:])"
        needed = ("torch", "onnxruntime", "tokenizers", "pytest; extra == 'test'")
        extras = "Provides-Extra: test\n" + "".join(f"Requires-Dist: {n}\n" for n in needed)
        wheel(self.root, "project", "1", {"studio.py": main}, extras)
        wheel(self.wheels, "torch", TORCH, {"torch.py": FAKE_TORCH})
        for name, version in [("onnxruntime", 1), ("onnxruntime", 2), ("tokenizers", 1)]:
            wheel(self.wheels, name, version)
        wheel(self.wheels, "pytest", 1)
        # A find-links folder and no index: only pip's settings tell uv of either.
        settings = folder / "pip.conf"
        settings.write_text(f"[global]\nno-index = yes\nfind-links = {self.wheels.as_uri()}\n")
        ours = ("PIP_", "UV_", "PYTHON")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        self.env |= {"PIP_CONFIG_FILE": str(settings), "UV_CACHE_DIR": str(folder / "cache")}
        self.env |= {"PIP_FIND_LINKS": self.wheels.as_uri(), "PYTHONUTF8": "1"}

    def write(self, name, text):
        (self.root / name).write_text(text)

    def offer_uv(self):
        uv = shutil.which("uv", path=sysconfig.get_path("scripts"))
        need(uv, "uv is not in this environment")
        wheel(self.wheels, "uv", 1, {f"uv-1.data/scripts/{Path(uv).name}": Path(uv).read_bytes()})

    def find(self, name):
        return next(self.root.glob(f".venv/**/site-packages/{name}"))

    def launch(self, *arguments):
        # -S: the launcher must manage without anything that is installed here.
        command = [sys.executable, "-S", self.root / "launch.py", *arguments]
        return subprocess.run(command, env=self.env, capture_output=True, encoding="utf-8")


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


def test_set_up_follows_the_pins_and_resumes_and_then_stays_out_of_the_way(checkout):
    checkout.offer_uv()
    first = checkout.launch("say", "Hi")
    assert first.stdout.split() == ["1", "say", "Hi"], first.stderr
    assert re.findall(r"^\[(\d)/4\]", first.stderr, re.M) == list("1234")
    assert "the CPU build" in first.stderr and "tokenizers" not in first.stderr
    assert "tokenizers" in (checkout.root / "setup.log").read_text("utf-8")
    assert checkout.find("onnxruntime-*/INSTALLER").read_text().strip() == "uv"
    assert checkout.launch().stderr == ""

    checkout.write("pins/default.txt", "onnxruntime==3\n")
    failed = checkout.launch("test")
    assert failed.returncode == 1 and "Traceback" not in failed.stderr
    assert "Trying with pip" in failed.stderr and "onnxruntime==3" in failed.stderr
    assert str(checkout.root / "setup.log") in failed.stderr

    # As an install that was killed leaves a package: its record is there, and a file is not.
    checkout.find("tokenizers.py").unlink()
    checkout.write("pins/default.txt", "onnxruntime==2\n")
    resumed = checkout.launch()
    assert resumed.stdout.split() == ["2"], resumed.stderr
    assert "Keeping torch" in resumed.stderr


def test_without_uv_pip_installs_and_a_library_that_does_not_load_shows_its_error(checkout):
    broken = {"tokenizers.py": "raise ImportError('DLL load failed')"}
    wheel(checkout.wheels, "tokenizers", 2, broken)
    failed = checkout.launch("test")
    assert "pip will do the work" in failed.stderr
    assert failed.returncode == 1 and "Traceback" not in failed.stderr
    assert "tokenizers does not load:\n    ImportError: DLL load failed" in failed.stderr
    assert checkout.find("pytest.py").exists()


def index_of(folder, *arguments, **options):
    """A package index in a folder, with one wheel."""
    (project := folder / arguments[0]).mkdir(parents=True)
    wheel(project, *arguments, **options)
    name = next(project.iterdir()).name
    (project / "index.html").write_text(f'<a href="{name}">{name}</a>')
    return folder.as_uri()


def test_an_extra_index_with_a_worse_wheel_of_the_same_release_is_passed_over(checkout, tmp_path):
    checkout.offer_uv()
    bare = {"tokenizers.py": "raise OSError('cannot load library')"}
    extra = index_of(tmp_path / "extra", "tokenizers", 2, bare)
    main = index_of(tmp_path / "main", "tokenizers", 2, tag=str(next(sys_tags())))
    (tmp_path / "pip.conf").write_text(f"[global]\nindex-url = {main}\nextra-index-url = {extra}\n")
    started = checkout.launch()
    assert started.stdout.split() == ["1"], started.stderr
    assert "again" not in started.stderr


def test_a_library_that_was_installed_whole_but_does_not_load_is_replaced(checkout):
    wheel(checkout.wheels, "tokenizers", 2, {"tokenizers.py": "import os; os._exit(3)"})
    assert "tokenizers does not load" in checkout.launch().stderr
    wheel(checkout.wheels, "tokenizers", 2, tag=str(next(sys_tags())))
    repaired = checkout.launch()
    assert repaired.stdout.split() == ["1"], repaired.stderr


def test_every_compiled_dependency_is_in_the_launchers_check():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    names = [Requirement(line).name for line in project["dependencies"]]
    suffixes = {".so", ".pyd", ".dll", ".dylib"}
    compiled = {name for name in names if suffixes & {f.suffix for f in metadata.files(name) or ()}}
    # Only the commands that use a sound card need PortAudio, and they say how to get it.
    assert "av" in compiled and compiled - {"sounddevice"} <= set(libraries.PACKAGES)


class Recorder:
    """Stands in for the installer and the steps, where a real one would need torch's index."""

    output = f"torch {TORCH}"

    def __init__(self):
        self.settings, self.installs, self.reachable = {}, [], True

    def install(self, what, *wanted, pins=None, index=""):
        self.installs.append((wanted[-1], index.rpartition("/")[2] or (pins and pins.name)))

    def attempt(self, wanted, index=""):
        """Only torch's own index has its builds."""
        if found := bool(index) and self.reachable:
            self.install("torch", wanted, index=index)
        return found

    def begin(self, title):
        pass

    def run(self, *command):
        return True


@pytest.fixture
def recorded(tmp_path, monkeypatch):
    recorder = Recorder()
    for name in ("STAMP", "LOCK"):
        monkeypatch.setattr(environment, name, tmp_path / name)
    monkeypatch.setattr(environment, "Steps", lambda count: recorder)
    monkeypatch.setattr(environment, "prepare", lambda steps: recorder)
    monkeypatch.setattr(environment, "installed", lambda name: [*tmp_path.glob(f"{name}-*")])
    monkeypatch.setattr(environment, "listed_gpus", lambda: ("", []))
    monkeypatch.setattr(environment, "choose_build", lambda *_: ("cu126", []))
    monkeypatch.setattr(environment, "output_of", lambda *_: "13.0")
    monkeypatch.setattr(environment.platform, "system", lambda: "Windows")
    return recorder


@pytest.mark.parametrize("settings", [{}, {"extra-index-url": "https://extra.example/simple"}])
def test_torch_comes_first_from_its_own_index(recorded, settings):
    recorded.settings = settings
    environment.set_up(set())
    assert recorded.installs == [(f"torch=={TORCH}+cu126", "cu126"), (".", "default.txt")]


@pytest.mark.parametrize(
    ("settings", "reachable"), [({"index-url": "https://mirror.example/simple"}, True), ({}, False)]
)
def test_without_torchs_index_pypis_build_is_used_and_the_fitting_one_named(
    recorded, capsys, settings, reachable
):
    recorded.settings, recorded.reachable = settings, reachable
    environment.set_up(set())
    assert recorded.installs[0] == (f"torch=={TORCH}", None)
    assert "setup --torch cu126" in capsys.readouterr().err


def test_the_chosen_build_and_extras_outlive_a_new_release(recorded, tmp_path):
    environment.set_up({"kernels"}, "cu130", again=True)
    (tmp_path / "torch-2.1.0+cu130.dist-info").mkdir()
    environment.set_up({"test"})
    torch = (f"torch=={TORCH}+cu130", "cu130")
    assert recorded.installs == [
        *(torch, (".[kernels]", "kernels.txt")),
        *(torch, (".[kernels,test]", "kernels.txt")),
    ]
    with pytest.raises(Failed, match="need the cu130 build"):
        environment.set_up(set(), "cu126", again=True)
    assert len(recorded.installs) == 4


def test_kernels_are_refused_beside_torch_for_cuda_12_and_not_remembered(recorded, monkeypatch):
    monkeypatch.setattr(environment, "output_of", lambda *_: "12.6")
    with pytest.raises(Failed, match="need the cu130 build"):
        environment.set_up({"kernels"}, again=True)
    environment.set_up(set())
    assert [pins for _, pins in recorded.installs] == ["cu126", "cu126", "default.txt"]


@pytest.mark.parametrize(("version", "by"), [(f"{TORCH}+cu130", "pip"), ("2.10.0", "conda")])
def test_a_torch_from_an_earlier_release_or_from_conda_is_kept(recorded, tmp_path, version, by):
    (info := tmp_path / f"torch-{version}.dist-info").mkdir()
    (info / "INSTALLER").write_text(by)
    (tmp_path / "STAMP").write_text(json.dumps({"fingerprint": "old", "extras": ["test"]}))
    environment.set_up(set())
    assert recorded.installs == [(".[test]", "default.txt")]


def test_an_unfinished_environment_of_another_python_is_made_again(tmp_path, monkeypatch):
    (tmp_path / "left over").touch()
    monkeypatch.setattr(environment, "VENV", tmp_path)
    monkeypatch.setattr(environment, "output_of", lambda *_: "3.15.0")
    monkeypatch.setattr(environment, "installed", lambda name: [])
    monkeypatch.setattr(environment, "drop_half_installed", lambda: None)
    monkeypatch.setattr(environment, "Installer", lambda steps: None)
    monkeypatch.setattr(machine, "this_machine", lambda: replace(MAC, release=(13, 6)))
    with pytest.raises(Failed, match="macOS 14"):
        environment.prepare(Recorder())
    assert tmp_path.exists()
    monkeypatch.setattr(machine, "this_machine", lambda: MAC)
    environment.prepare(Recorder())
    assert not tmp_path.exists()


MAC = Machine("Darwin", "arm64", release=(14, 0), apple_silicon=True)
WINDOWS = Machine("Windows", "amd64", folder="C" * 67)
LINUX = Machine("Linux", "aarch64", release=(2, 28))


@pytest.mark.parametrize(
    ("unfit", "said"),
    [
        (replace(LINUX, python="3.15"), "Python 3.11 to 3.14"),
        (replace(LINUX, standard_python=False), "free-threaded"),
        (replace(LINUX, release=(2, 17)), "glibc 2.28"),
        (replace(LINUX, release=()), "Alpine"),
        (replace(LINUX, architecture="32-bit"), "64-bit"),
        (replace(LINUX, system="FreeBSD"), "FreeBSD"),
        (replace(MAC, architecture="x86_64", apple_silicon=False), "Intel Macs"),
        (replace(MAC, architecture="x86_64"), "Python for Apple silicon"),
        (replace(MAC, release=(13, 7)), "macOS 14"),
        (replace(WINDOWS, architecture="arm64"), "(x64) Python"),
        (replace(WINDOWS, folder="C" * 68), "Move the folder"),
        (replace(WINDOWS, missing_libraries=("msvcp140.dll",)), "vc_redist.x64.exe"),
    ],
)
def test_a_machine_that_cannot_work_is_told_what_it_needs(unfit, said):
    assert [said in need for need in machine.needs(unfit)] == [True]


def test_machines_that_can_work_are_let_through():
    deep = replace(WINDOWS, folder="C" * 200, long_paths=True)
    here = replace(machine.this_machine(), long_paths=True)
    assert [machine.needs(one) for one in (MAC, WINDOWS, LINUX, deep, here)] == [[]] * 5


def test_pips_settings_reach_uv():
    settings = sources.parse(
        ":env:.index-url='https://me:secret@near.example/simple'\n"
        ":env:.no-index='0'\n"
        "download.cert='not for installing'\n"
        "global.cert='/certs/ours.pem'\n"
        "global.constraint='limits.txt'\n"
        "global.index-url='https://far.example/simple'\n"
        "global.no-index='yes'\n"
        "install.find-links='\\npins\\n/absent\\nfile:///two'\n"
        "install.proxy='http://proxy.example:3128'\n"
    )
    wanted = {
        "UV_DEFAULT_INDEX": "https://me:secret@near.example/simple",
        "SSL_CERT_FILE": "/certs/ours.pem",
        "HTTPS_PROXY": "http://proxy.example:3128",
    }
    assert wanted.items() <= sources.uv_environment(settings).items()
    assert sources.uv_arguments(settings) == ["--constraint=limits.txt"]
    assert sources.replaces_pypi(settings) and sources.has_extra_sources(settings)
    assert not sources.replaces_pypi(sources.parse("global.index-url='https://pypi.org/simple/'"))


def test_progress_names_what_is_still_coming():
    output = "Downloading torch (182.9MiB)\nDownloading av (30.1MiB)\n Downloaded av\n"
    assert awaited(output) == "1 of 2 large files; fetching torch (182.9MiB)"


@pytest.mark.parametrize(("name", "extras"), [("default", []), ("kernels", ["kernels"])])
def test_every_dependency_is_bounded_and_pinned_within_its_range(name, extras):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert [line for line in project["dependencies"] if not re.search(">=.*,<", line)] == []
    text = (ROOT / f"pins/{name}.txt").read_text("utf-8")
    assert "://" not in text
    pins = [*re.findall(r"^(\S+)==(\S+)", text, re.M), ("torch", TORCH)]
    optional = [line for e in ["test", *extras] for line in project["optional-dependencies"][e]]
    for wanted in map(Requirement, project["dependencies"] + optional):
        versions = [version for package, version in pins if package == wanted.name]
        assert versions and all(version in wanted.specifier for version in versions), wanted
