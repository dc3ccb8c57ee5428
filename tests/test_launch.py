import importlib.util
import shutil

import pytest

from tests.support import ROOT

PIP_ELSEWHERE = "global.index-url='https://mirror.example/simple'"


@pytest.fixture
def launch(tmp_path):
    """The launcher in a folder of its own, with pip and the machine's answers stood in for."""
    (root := tmp_path / "my studio").mkdir()
    for name in ("launch.py", "pyproject.toml"):
        shutil.copy(ROOT / name, root)
    spec = importlib.util.spec_from_file_location("launch", root / "launch.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    module.installs, module.pip_config = [], ""

    def make_venv():
        module.PYTHON.parent.mkdir(parents=True, exist_ok=True)
        module.PYTHON.touch()

    def output_of(*command):
        if "config" in command:
            return module.pip_config
        return "torch 2.13.0, the CPU build" if "-c" in command else ""

    module.make_venv, module.output_of = make_venv, output_of
    module.pip_install = lambda what, *arguments: module.installs.append(arguments)
    module.detect_build = lambda: "cpu"
    return module


@pytest.mark.parametrize(
    ("system", "nvidia", "adapters", "rocm", "build"),
    [
        ("Linux", "", "VGA: Intel UHD Graphics 620", False, "cpu"),
        ("Darwin", "", "", False, "default"),
        ("Linux", "580.65.06, 8.9", "", False, "cu130"),
        ("Windows", "560.94, 8.6", "", False, "cu126"),
        ("Linux", "580.65.06, 6.1", "", False, "cu126"),
        ("Linux", "575.51, 8.6\n575.51, 12.0", "", False, "cu130"),
        ("Windows", "", "Intel(R) Arc(TM) B580 Graphics", False, "xpu"),
        ("Linux", "", "VGA: AMD Navi 31 [Radeon RX 7900 XT]", True, "rocm7.2"),
        ("Linux", "", "VGA: AMD Cezanne [Radeon Vega Series]", True, "cpu"),
        ("Windows", "", "AMD Radeon RX 7900 XT", False, "cpu"),
    ],
)
def test_the_torch_build_fits_the_machine(launch, system, nvidia, adapters, rocm, build):
    assert launch.choose_build(system, nvidia, adapters, rocm) == build


def test_torch_comes_first_from_its_own_index_and_later_starts_install_nothing(launch):
    launch.set_up(set())
    launch.set_up(set())
    index = ("--index-url", "https://download.pytorch.org/whl/cpu")
    assert launch.installs == [("torch==2.13.0", *index), ("-e", ".")]


def test_an_index_that_pip_already_has_is_used_alone(launch, capsys):
    launch.pip_config = PIP_ELSEWHERE
    launch.set_up(set())
    assert launch.installs[0] == ("torch==2.13.0",)
    assert "the CPU build" in capsys.readouterr().err
    launch.main(["setup", "--torch", "xpu"])
    assert launch.installs[2][-1].endswith("/xpu")


def test_an_interrupted_install_is_taken_up_again(launch):
    record = launch.pip_install

    def interrupted(what, *arguments):
        (launch.VENV / "lib/python3.11/site-packages/half-1.dist-info").mkdir(parents=True)
        raise KeyboardInterrupt

    launch.pip_install = interrupted
    with pytest.raises(KeyboardInterrupt):
        launch.set_up(set())
    launch.pip_install = record
    launch.set_up(set())
    assert len(launch.installs) == 2
    assert not list(launch.VENV.rglob("*.dist-info"))


def test_new_dependencies_are_installed_and_extras_are_remembered(launch):
    launch.set_up({"test"})
    with (launch.ROOT / "pyproject.toml").open("a") as file:
        file.write("\n# changed\n")
    launch.set_up(set())
    assert launch.installs[1::2] == [("-e", ".[test]")] * 2
