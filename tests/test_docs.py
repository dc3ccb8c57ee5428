import re
import subprocess
import sys

import pytest

from studio import sdk
from studio.catalog.catalog import Catalog
from tests.support import ROOT, words

API = (ROOT / "docs/api.md").read_text("utf-8")
PROGRAMS = (ROOT / "docs/programs.md").read_text("utf-8")
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]


@pytest.mark.parametrize(
    "code",
    re.findall(r"```python\n((?:from|import) .*?)```", API + PROGRAMS, re.S),
    ids=["openai", "speech stream", "sdk", "realtime"],
)
def test_the_examples_run(code, server, tmp_path):
    command = [sys.executable, "-c", code.replace("127.0.0.1:7860", server.partition("//")[2])]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert words(done.stdout) == words("The morning train was late.") * code.count("print("), (
        done.stderr
    )


def test_every_public_name_and_every_model_is_documented(tmp_path):
    models = (ROOT / "docs/models.md").read_text("utf-8")
    assert [name for name in sdk.__all__ if f"`{name}`" not in API] == []
    assert [model for model in Catalog(tmp_path).cards if f"`{model}`" not in models] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]+`", "", page.read_text("utf-8"))
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
