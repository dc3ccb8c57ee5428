"""The document view with a three-hour transcript and a whole novel, in headless Chromium.

It reports processor time, of the page's main thread and of the server, so that other work on the
machine hardly changes the figures. At 60 frames a second, a frame may take 16.7 ms.
"""

import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
from playwright.sync_api import Page, expect, sync_playwright

from studio.audio.clip import Audio
from studio.documents import read_text
from studio.server import Server
from studio.settings import load_settings
from studio.tasks.projects import create_project
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.studio import Studio
from studio.text.transcript import Segment, Transcript, Word
from tests.support import QUIET_BROWSER, find_chromium

WORDS = ["the", "of", "and", "a", "to", "was", "she", "that", "river", "letter", "harbour"]
HOURS, LINE_S, LINE_WORDS, RATE = 3, 4, 11, 8000
N_CHAPTERS, N_PARAGRAPHS, N_SENTENCES = 40, 60, 4
N_FRAMES, TYPED = 120, "and some more words "
_SCROLL = """async (frames) => {
  for (let frame = 0; frame < frames; frame++) {
    document.querySelector(`#tab-${document.body.dataset.tab} .doc-text`).scrollTop += 100;
    await new Promise(requestAnimationFrame);
  }
}"""
_WAIT = "async (frames) => { while (frames--) await new Promise(requestAnimationFrame); }"


def sentence(chance: random.Random) -> str:
    return " ".join(chance.choices(WORDS, k=LINE_WORDS)).capitalize() + "."


def add_transcript(studio: Studio, chance: random.Random) -> None:
    lines, step = [], LINE_S / (LINE_WORDS + 1)
    for start in range(0, HOURS * 3600, LINE_S):
        words = tuple(
            Word(f" {word}", start + at * step, start + (at + 1) * step, chance.uniform(0.48, 1))
            for at, word in enumerate(sentence(chance).split())
        )
        text, speaker = "".join(word.text for word in words), f"Speaker {start // 20 % 4 + 1}"
        lines.append(Segment(text, start, words[-1].end_s, words=words, speaker=speaker))
    transcripts = studio.library.transcripts
    stored = transcripts.add("Hearing", Transcript(tuple(lines), "en", HOURS * 3600), {})
    with soundfile.SoundFile(path := studio.scratch.path(".flac"), "w", RATE, 1) as file:
        for _ in range(HOURS * 60):
            file.write(np.zeros(60 * RATE, np.int16))
    transcripts.keep_recording(stored, path)
    print(f"Transcript: {len(lines):,} lines, {len(lines) * LINE_WORDS:,} words")


def add_novel(studio: Studio, chance: random.Random) -> None:
    """Its sentences repeat, so that a few silent takes serve them all."""
    pool, parts = [sentence(chance) for _ in range(50)], []
    for chapter in range(N_CHAPTERS):
        parts.append(f"# Part {chapter + 1}")
        parts += [" ".join(chance.choices(pool, k=N_SENTENCES)) for _ in range(N_PARAGRAPHS)]
    options = SpeechOptions(voice="af_heart", proof=False)
    project = create_project(studio, read_text("\n\n".join(parts)), options)
    projects = studio.library.projects
    rows = list(projects.rows(project))
    takes = {
        key: projects.takes.add(project.id, key, "", Audio.silence(LINE_S, 24000)).id
        for key in {row.take_key for row in rows}
    }
    with projects.locked(project.id):
        for row in rows:
            projects.takes.pick(row.id, takes[row.take_key], by_user=False)
    print(f"Novel: {len(rows):,} sentences, {sum(len(part.split()) for part in parts):,} words")


def measure(page: Page, tab_name: str, title: str, saved: str) -> None:
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def used_s() -> tuple[float, float]:
        metrics = {
            m["name"]: m["value"] for m in devtools.send("Performance.getMetrics")["metrics"]
        }
        return metrics["TaskDuration"], time.process_time()

    @contextmanager
    def timed(what: str, times: int = 1) -> Iterator[None]:
        before = used_s()
        yield
        page.evaluate(_WAIT, 2)
        own, server = (1000 * (b - a) / times for a, b in zip(before, used_s(), strict=True))
        print(f"{tab_name}, {what}: page {own:.1f} ms, server {server:.1f} ms", flush=True)

    page.get_by_role("tab", name=tab_name, exact=True).click()
    tab = page.locator(f"#tab-{page.evaluate('document.body.dataset.tab')}")
    lines, opener = tab.locator(".doc-line"), tab.locator(".doc-shelf").get_by_text(title)
    opener.wait_for()
    with timed("opening"):
        opener.click()
        expect(tab.locator(".doc-status")).to_contain_text("Click any")
    with timed("a frame of scrolling", N_FRAMES):
        page.evaluate(_SCROLL, N_FRAMES)
    print(f"{tab_name}: {lines.count()} lines are drawn")
    lines.nth(lines.count() // 2).click()
    tab.locator(".doc-player .studio-play").click()
    tab.locator(".doc-player [data-state=playing]").wait_for()
    with timed("a frame of playing", N_FRAMES):
        page.evaluate(_WAIT, N_FRAMES)
    tab.locator(".doc-player .studio-play").click()
    lines.nth(lines.count() // 2).focus()
    with timed("a keystroke", len(TYPED)):
        page.keyboard.type(TYPED)
    with timed("saving"):
        page.keyboard.press("Enter")
        expect(tab.locator(".doc-status")).to_contain_text(saved)
        page.evaluate(_WAIT, 30)
    with timed("searching"):
        tab.locator(".doc-find input").first.fill("harbour")
    with timed("undoing"):
        tab.get_by_role("button", name="Undo", exact=True).click()
        expect(tab.locator(".doc-status")).to_have_text("Undone.")
    devtools.detach()


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        Studio(load_settings(home=Path(home), port=0)) as studio,
        sync_playwright() as playwright,
    ):
        add_transcript(studio, random.Random(0))
        add_novel(studio, random.Random(0))
        with (server := Server(studio)).running(announce=False):
            browser = playwright.chromium.launch(
                executable_path=find_chromium(), args=QUIET_BROWSER
            )
            page = browser.new_page(viewport={"width": 1280, "height": 800})
            page.set_default_timeout(30_000)
            expect.set_options(timeout=30_000)
            page.goto(server.url)
            page.wait_for_selector("body[data-tab]")
            measure(page, "Transcribe", "Hearing", "Correction saved.")
            measure(page, "Projects", "Part 1", "Saved.")


if __name__ == "__main__":
    main()
