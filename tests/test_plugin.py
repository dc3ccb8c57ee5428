import subprocess
import sys

from tests.support import ROOT

SAMPLE = """
import pytest

@pytest.fixture
def leaking():
    yield
    raise OSError

def test_good(): pass
def test_good_until_teardown(leaking): pass
def test_wrong(): assert False
def test_skipped(): pytest.skip("it lacks something")
"""


def test_only_a_test_that_wholly_passed_is_left_out_of_the_next_run(tmp_path):
    (sample := tmp_path / "test_sample.py").write_text(SAMPLE, "utf-8")
    (config := tmp_path / "pytest.ini").touch()
    command = [sys.executable, "-m", "pytest", "-p", "tests.plugin", "-c", config, sample]
    command.append(f"--passed={tmp_path / 'passed'}")
    first, second = (
        subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout for _ in range(2)
    )
    assert "1 failed, 2 passed, 1 skipped, 1 error" in first
    assert "1 failed, 1 passed, 1 skipped, 1 deselected, 1 error" in second
    assert (tmp_path / "passed").read_text("utf-8") == "test_sample.py::test_good\n"
