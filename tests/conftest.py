import json
import os
import subprocess
from contextlib import ExitStack
from functools import cache
from urllib.parse import urlsplit

import pytest
from hypothesis import HealthCheck, settings

from tests.environments import speaker_judge
from tests.support import PARAKEET, QUIET_BROWSER, ROOT, SHARED, find_chromium, need, need_model

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    max_examples=50,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    """No test sees the settings or the library of whoever runs it.

    Nor does it see their Parakeet, which `auto` would take. `parakeet_studio` has it.
    """
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("STUDIO_") and name not in (
                "STUDIO_CACHE_DIR",
                "STUDIO_WEIGHTS_DIR",
            ):
                patch.delenv(name)
        patch.setenv("STUDIO_HOME", str(tmp_path_factory.mktemp("default home")))
        hidden = {PARAKEET: str(tmp_path_factory.mktemp("no weights"))}
        patch.setenv("STUDIO_MODEL_FOLDERS", json.dumps(hidden))
        yield


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "speech").is_dir():
        pytest.skip("it needs sample files in ../shared, which are no part of the project")
    return SHARED


@pytest.fixture(scope="session")
def recordings():
    """The folder of `reader-N.wav` and `caller-N.wav`, each beside its transcript."""
    from tests.environments import recordings

    try:
        recordings.main()
    except subprocess.CalledProcessError:
        need(False, "the recordings could not be fetched; run tests/environments/recordings.py")
    return recordings.TARGET


@pytest.fixture(scope="session")
def speaker_model():
    """The folder that the shared studio has for `campplus`."""
    path = speaker_judge.TARGET / speaker_judge.CHECKPOINT
    need(path.exists(), "run tests/environments/speaker_judge.py")
    return path.parent


@pytest.fixture(scope="session")
def studio(tmp_path_factory):
    """One studio with the real default models, shared so that they load once."""
    from studio.settings import load_settings
    from studio.tasks.studio import Studio

    home, folders = tmp_path_factory.mktemp("home"), {"campplus": speaker_judge.TARGET}
    with Studio(load_settings(home=home, port=0, model_folders=folders)) as studio:
        for card in studio.models.all():
            if card.default:
                need_model(studio, card.id)
        yield studio


@pytest.fixture(scope="module")
def parakeet_studio(tmp_path_factory):
    """A studio that has the real Parakeet. Its workers end with the module, to free the memory."""
    from studio.settings import load_settings
    from studio.tasks.studio import Studio

    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("STUDIO_MODEL_FOLDERS")
        settings = load_settings(home=tmp_path_factory.mktemp("home"), port=0)
    with Studio(settings) as studio:
        for model in (PARAKEET, "whisper-base"):
            need_model(studio, model)
        yield studio


@pytest.fixture
def fresh_studio(tmp_path):
    """Make studios with an empty home and any settings."""
    from studio.settings import load_settings
    from studio.tasks.studio import Studio

    with ExitStack() as stack:
        yield lambda **given: stack.enter_context(
            Studio(load_settings(**{"home": tmp_path / "home", "port": 0, **given}))
        )


@pytest.fixture(scope="session")
def server(studio):
    """The address of the shared studio's page and API."""
    from studio.server import Server

    server = Server(studio)
    with server.running():
        yield server.url


@pytest.fixture(scope="module")
def chromium():
    """`chromium(*args)` starts a browser, and `chromium.shared()` is one for the whole module.

    Playwright runs an event loop in this thread, so it cannot stay for the whole session.
    """
    from playwright.sync_api import expect, sync_playwright

    need(program := find_chromium(), "Chromium is not installed; put it on PATH or set CHROMIUM")
    expect.set_options(timeout=60_000)

    def launch(*args, muted=True):
        return playwright.chromium.launch(
            executable_path=program,
            args=[*QUIET_BROWSER, *args],
            ignore_default_args=[] if muted else ["--mute-audio"],
        )

    with sync_playwright() as playwright:
        launch.shared = cache(launch)
        yield launch


@pytest.fixture
def open_page(server, chromium):
    """Open the page in Chromium: `open_page(microphone=WAV, tab="Voices", **context options)`.

    `before(page)` runs before the page loads. The test fails if the console shows an error or a
    request goes anywhere else. Remove expected errors with `ignore_errors`, and close the page
    before deleting anything that it may still be fetching.
    """
    errors = []

    def watch(url, home):
        parts = urlsplit(url)
        if parts.scheme not in ("data", "blob") and parts.netloc != urlsplit(home).netloc:
            errors.append(f"a request left the studio: {url}")

    def opened(microphone=None, tab=None, args=(), url=server, muted=True, before=None, **options):
        args = list(args)
        if microphone:
            args += [
                "--use-fake-ui-for-media-stream",
                "--use-fake-device-for-media-stream",
                f"--use-file-for-fake-audio-capture={microphone}%noloop",
            ]
        if args or not muted:
            stack.callback((browser := chromium(*args, muted=muted)).close)
        else:
            browser = chromium.shared()
        context = browser.new_context(**{"viewport": {"width": 1200, "height": 800}, **options})
        stack.callback(context.close)
        page = context.new_page()
        page.errors = errors
        page.set_default_timeout(60_000)
        page.on("console", lambda entry: entry.type == "error" and errors.append(entry.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda request: watch(request.url, url))
        page.on("websocket", lambda socket: watch(socket.url, url))
        if before:
            before(page)
        page.goto(f"{url}/#speak")
        page.wait_for_selector("body[data-tab]")
        if tab:
            page.get_by_role("tab", name=tab, exact=True).click()
        return page

    with ExitStack() as stack:
        yield opened
    assert errors == []


@pytest.fixture
def page(open_page):
    return open_page()


_SCRIPTED_CARD = """
name = "Scripted"
summary = "Tones, and faults on request."
engine = "scripted"
repo = "tests/scripted"
licence = "Apache-2.0"
jobs = ["speak"]
size_mb = 0
memory_mb = 1
native_speed = true
voices = [{ id = "tone", name = "Tone", language = "en" }]
"""


@pytest.fixture
def scripted_studio(fresh_studio, tmp_path, monkeypatch):
    """Make studios that have the model `scripted`. `card` adds lines to its card."""
    from dataclasses import replace

    from studio.models.launcher import Launcher
    from studio.models.verdicts import Verdicts

    real, real_path = Launcher.launch, Verdicts._path

    def verdict_path(self, card, check):
        """Tests share a cache for the real models' sake, but each has its own `scripted`."""
        own = card.engine == "scripted"
        return tmp_path / f"{card.id}-{check}.json" if own else real_path(self, card, check)

    def launch(self, card, priority):
        how = real(self, card, priority)
        if card.engine != "scripted":
            return how
        return replace(how, module="tests.scripted_engine", env={"PYTHONPATH": str(ROOT)})

    def made(card="", **settings):
        base = _SCRIPTED_CARD + ("" if "concurrency" in card else "concurrency = 2\n")
        (tmp_path / "home/models").mkdir(parents=True, exist_ok=True)
        (tmp_path / "home/models/scripted.toml").write_text(base + card)
        return fresh_studio(model_folders={"scripted": tmp_path}, **settings)

    monkeypatch.setattr(Launcher, "launch", launch)
    monkeypatch.setattr(Verdicts, "_path", verdict_path)
    return made


@pytest.fixture
def serve_api():
    """Serve a studio's routes without the page, and return an HTTP client for them."""
    import httpx

    from studio.server import Server

    with ExitStack() as stack:

        def served(studio, announce=False):
            """A home announces one server, and the shared studio's page may be that one."""
            server = Server(studio, page=False)
            stack.enter_context(server.running(announce=announce))
            client = httpx.Client(base_url=server.url, timeout=120, trust_env=False)
            return stack.enter_context(client)

        yield served
