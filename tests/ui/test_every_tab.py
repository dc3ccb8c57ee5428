"""What holds on every tab, of a studio that has something of each kind stored."""

import os
import random
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from studio.library.library import Library
from studio.settings import load_settings
from studio.tasks.studio import Studio
from tests.support import ROOT, need
from tests.ui.helpers import fill_with_content, ignore_errors, remember

AXE = ROOT / "tools/javascript/node_modules/axe-core/axe.min.js"
LAYOUT_FAULTS = (ROOT / "tests/ui/layout.js").read_text("utf-8")
N_STEPS = 70


class Restartable:
    """A studio in a process of its own, which keeps its address."""

    def __init__(self, home):
        self.home, self._port = home, "0"
        self.start()

    def start(self):
        command = [sys.executable, "-m", "studio", "serve", "--no-browser", "--port", self._port]
        env = os.environ | {"STUDIO_HOME": str(self.home)}
        self._process = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)
        self.url = self._process.stdout.readline().split()[5]
        self._port = self.url.rpartition(":")[2]

    def kill(self):
        self._process.kill()
        self._process.communicate()


@pytest.fixture(scope="module")
def used(studio, tmp_path_factory):
    home = tmp_path_factory.mktemp("used") / "home"
    shutil.copytree(ROOT / "tests/library/home-format-1", home)
    with Studio(load_settings(home=home)) as filled:
        kept, given = fill_with_content(filled)
    served = Restartable(home)
    served.kept, served.given = kept, given
    yield served
    served.kill()


def settle(page):
    """Wait until the page has had its answers, and has drawn them."""
    page.wait_for_selector("body[data-tab]")
    page.wait_for_function("window.quietMs() > 300")


@pytest.fixture
def open_used(open_page, used):
    def opened(kept=(), **options):
        def prepare(page):
            remember(page, dict(kept))
            page.add_init_script(_COUNT_REQUESTS)

        page = open_page(url=used.url, before=prepare, **options)
        settle(page)
        return page

    return opened


_COUNT_REQUESTS = """
let [underway, last] = [0, performance.now()];
const plain = window.fetch;
window.quietMs = () => (underway ? 0 : performance.now() - last);
const stir = () => (last = performance.now());
for (const kind of ["click", "input"]) addEventListener(kind, stir, true);
new MutationObserver(stir).observe(document, { subtree: true, attributeFilter: ["data-tab"] });
window.fetch = (url, options) => {
  if (String(url).endsWith("/status")) return plain(url, options);
  underway++;
  return plain(url, options).finally(() => ([underway, last] = [underway - 1, performance.now()]));
};
"""


_GO_TO = """async (given) =>
  (await import(`${location.origin}/studio/assets/js/kit/tabs.js`)).goTo(...given)"""
_BAD_STYLES = {
    ".converse-message { flex-shrink: 1; min-height: 48px; }": "overlap",
    ".converse-words { height: 8px; overflow: hidden; }": "cut off",
    ".converse-top button { width: 20px; min-width: 0; }": "spills",
}


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark")])
def test_each_full_tab_is_legible_and_axe_finds_nothing_serious(open_used, used, width, scheme):
    need(AXE.exists(), "run `python .ci/javascript`, which installs axe-core")
    page = open_used(used.kept, viewport={"width": width, "height": 800}, color_scheme=scheme)
    for tab, given in used.given.items():
        page.evaluate(_GO_TO, [tab, given])
        settle(page)
    page.add_script_tag(path=AXE)
    page.locator("#studio-tabs [aria-selected=true]").focus()
    found = []
    for _ in page.locator("#studio-tabs button").all():
        page.keyboard.press("ArrowRight")
        settle(page)
        page.evaluate("document.querySelectorAll('details').forEach((one) => (one.open = true))")
        settle(page)
        tab = page.evaluate("document.body.dataset.tab")
        if page.evaluate("document.documentElement.scrollWidth") > width:
            found.append((tab, "too wide"))
        found += [(tab, fault) for fault in page.evaluate(LAYOUT_FAULTS)]
        for fault in page.evaluate("axe.run({ resultTypes: ['violations'] })")["violations"]:
            if fault["impact"] in ("serious", "critical"):
                found.append((tab, fault["id"], fault["nodes"][0]["html"][:200]))
    assert not found, "\n".join(map(str, found))

    # The check can fail.
    page.evaluate(_GO_TO, ["converse"])
    for rule, expected in _BAD_STYLES.items():
        style = page.add_style_tag(content=rule.replace(";", " !important;"))
        assert any(fault.startswith(expected) for fault in page.evaluate(LAYOUT_FAULTS)), rule
        style.evaluate("(element) => element.remove()")


def stored(home):
    library = Library(home)
    things = [*library.voices.all(), *library.takes.search(), *library.transcripts.search()]
    ids = {thing.id for thing in (*things, *library.projects.all())}
    library.store.close()
    return ids, {path.name: path.read_bytes() for path in home.glob("presets/*")}


class Wanderer:
    """Does harmless things in any order, and remembers what it typed where."""

    def __init__(self, page, served, seed):
        self.page, self.served, self.chance = page, served, random.Random(seed)
        self.typed = {}

    @property
    def tab(self):
        return self.page.evaluate("document.body.dataset.tab")

    def shown(self, selector):
        return self.page.locator(f"#tab-{self.tab} :is({selector}):visible").all()

    def fields(self):
        """By their labels. System's are settings, which take no random words."""
        boxes = (
            []
            if self.tab == "system"
            else self.shown("textarea, input[type=text], [contenteditable]")
        )
        return {(self.tab, box.evaluate(_LABEL)): box for box in boxes if box.is_editable()}

    def change_tab(self):
        self.chance.choice(self.page.locator("#studio-tabs button").all()).click()

    def fold(self):
        if panels := self.shown("summary"):
            self.chance.choice(panels).click()

    def leave_a_field(self):
        if fields := self.shown("select, input[type=number], input[type=search], textarea"):
            self.chance.choice(fields).focus()
            self.page.locator("h1").click()

    def type(self):
        if fields := self.fields():
            key = self.chance.choice(sorted(fields))
            self.typed[key] = f"Word {self.chance.randrange(10**6)} <b>é</b>"
            fields[key].fill(self.typed[key])
            if self.chance.random() < 0.3:
                self.reload()

    def reload(self):
        tab = self.tab
        self.page.reload()
        settle(self.page)
        assert self.tab == tab

    def go_back(self):
        self.change_tab()
        if self.page.evaluate("navigation.canGoBack"):
            self.page.evaluate("history.back()")

    def restart(self):
        self.served.kill()
        expect(self.page.locator("#studio-offline")).to_be_visible()
        self.served.start()
        expect(self.page.locator("#studio-offline")).to_be_hidden()
        ignore_errors(self.page, "net::ERR_")

    def check(self):
        settle(self.page)
        assert self.page.locator(".studio-note.error:visible").all_inner_texts() == []
        for key, field in self.fields().items():
            if key in self.typed:
                assert field.evaluate("(box) => box.value ?? box.textContent") == self.typed[key]


_LABEL = "(box) => box.ariaLabel ?? box.closest('label').querySelector('span').textContent.trim()"


def test_wandering_shows_no_error_and_loses_nothing(open_used, used):
    before, person = stored(used.home), Wanderer(open_used(), used, seed=1)
    acts = [person.change_tab, person.fold, person.leave_a_field, person.type]
    steps = person.chance.choices(
        [*acts, person.reload, person.go_back], [5, 4, 3, 6, 1, 1], k=N_STEPS
    )
    for at in (N_STEPS // 3, N_STEPS):
        steps.insert(at, person.restart)
    for step in steps:
        step()
        person.check()
    person.reload()
    for tab in person.page.locator("#studio-tabs button").all():
        tab.click()
        settle(person.page)
        person.page.evaluate(
            "document.querySelectorAll('details').forEach((one) => (one.open = true))"
        )
        person.check()
    assert len({tab for tab, _ in person.typed}) >= 3
    assert stored(used.home) == before
