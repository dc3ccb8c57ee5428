"""Working the page's widgets, and filling a studio so that every tab has much to show."""

import json
from contextlib import contextmanager

from studio.audio.clip import silence
from studio.audio.encode import write_audio
from studio.documents import read_text
from studio.library.store import new_id
from studio.tasks.projects import create_project
from studio.tasks.voices.collection import blend
from studio.text.transcript import Segment, Transcript
from tests.support import wait_until

LONG_NAME = "Mrs. Zoë Oyelaran-Featherstonehaugh of Llanfairpwllgwyngyll"
LONG_WORD = "minutes_of_the_quarterly_planning_meeting_2027_final_corrected_v2"
SENTENCE = "The morning train was late again, so we walked along the river and watched the boats."


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def choose(scope, menu, item):
    """Open the menu whose button's name contains `menu`, and choose an item."""
    scope.get_by_role("button", name=menu).click()
    getattr(scope, "page", scope).get_by_role("menuitem", name=item, exact=True).click()


def drop(page, name, content=b"", selector="body"):
    """Drop a file on the page, as from a file manager."""
    files = page.evaluate_handle(
        """([name, bytes]) => {
          const transfer = new DataTransfer();
          transfer.items.add(new File([new Uint8Array(bytes)], name));
          return transfer;
        }""",
        [name, list(content)],
    )
    page.dispatch_event(selector, "drop", {"dataTransfer": files})


def ignore_errors(page, *texts):
    """Remove the console errors so far that contain any of `texts`, as the test expects them."""
    page.errors[:] = [error for error in page.errors if not any(text in error for text in texts)]


@contextmanager
def held_back(page, url):
    """Make the page's requests for `url` wait until the block ends. At least one must be made."""
    held = []
    page.route(url, lambda route: held.append(route))
    yield
    # Playwright delivers requests only during a call.
    wait_until(lambda: page.title() and held)
    while held:
        held.pop(0).continue_()
    page.unroute(url)


def add_take(studio, text, chosen=None, **settings):
    with studio.scratch.file(".flac") as path:
        write_audio(path, silence(1, 24000), "flac", 24000)
        settings = {"model": "kokoro", "voice": "af_heart", **settings}
        return studio.library.takes.add(new_id(), path, text, 1, settings, chosen)


def fill_with_content(studio):
    """Store long and awkward things of each kind.

    Returns what the browser should `remember`, and what each tab should be given to open.
    """
    library, voice = studio.library, blend(studio, LONG_NAME, {"af_heart": 1, "bf_emma": 1})
    for text in (SENTENCE * 4, LONG_WORD * 2, "Hello."):
        take = add_take(studio, text, voice=voice.id, speed=1.25, seed=123456)
    library.takes.rename(take.id, LONG_WORD)
    lines = [
        Segment(f" {SENTENCE}", 5 * n, 5 * n + 4, speaker=(LONG_NAME, "Ada")[n // 2 % 2])
        for n in range(30)
    ]
    said = Transcript(tuple(lines), "en", 150)
    transcript = library.transcripts.add(f"{LONG_WORD}.m4a", said, {}, {"live": True})
    chapter = f"# {SENTENCE}\n\n{SENTENCE} {LONG_WORD}.\n\nTom: {SENTENCE}\nAda: {SENTENCE}\n\n"
    project = create_project(studio, read_text(chapter * 4, name=f"{LONG_WORD}.txt"))
    answer = f"### {SENTENCE}\n\n- **{SENTENCE}**\n- {LONG_WORD}\n\n```\n{LONG_WORD * 2}\n```"
    exchange = {"asked": SENTENCE, "files": [f"{LONG_WORD}.wav"], "answer": answer}
    kept = {
        "converse exchanges": [exchange] * 6,
        "live started": library.transcripts.get(transcript).created,
        "speak text": SENTENCE * 5,
        "speak settings": {"voice": voice.id},
        "speak take": take.id,
    }
    return kept, {"script": {"project": project.id}, "transcribe": {"transcript": transcript}}


def remember(page, kept):
    """Give a page that has not loaded yet drafts and choices, as if from an earlier visit."""
    pairs = [(f"speech-studio:{key}", json.dumps(value)) for key, value in kept.items()]
    page.add_init_script(f"for (const [k, v] of {json.dumps(pairs)}) localStorage[k] ??= v;")
