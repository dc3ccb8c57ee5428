"""Library: past takes and transcripts, to play, search, reuse and delete."""

from datetime import datetime
from typing import Any

import gradio as gr

from studio.audio.clock import clock_time
from studio.errors import StudioError
from studio.library.takes import Take
from studio.library.transcripts import StoredTranscript
from studio.tasks.speak.options import SpeechOptions
from studio.text.subtitles import MEDIA_TYPES
from studio.ui.page import Page, Tab, action, action_list, escape, friendly, message
from studio.ui.tabs.speak import DOWNLOADS

_PAGE = 20
_EXCERPT = 320


def build(page: Page) -> None:
    library = page.studio.library
    with gr.Row():
        query = gr.Textbox(label="Search", placeholder="Words, a voice or a model", scale=3)
        kind = gr.Radio(
            ["All", "Takes", "Transcripts"], value="All", label="Show", scale=2, min_width=320
        )
    items = action_list(elem_id="library-items")
    shown = gr.State(_PAGE)
    text, form = page.shared["speak text"], page.shared["speak form"]

    def listing(query: str, kind: str, count: int) -> str:
        found: list[Take | StoredTranscript] = []
        if kind != "Transcripts":
            found += library.takes.search(query, count + 1)
        if kind != "Takes":
            found += library.transcripts.search(query, count + 1)
        return _listing(sorted(found, key=lambda item: item.created, reverse=True), count, query)

    def to_speak(words: str, settings: dict[str, Any] | None) -> dict[Any, Any]:
        updates = {page.bar: gr.Tabs(selected="speak"), text: words}
        if settings is not None:
            try:
                updates |= zip(form.outputs, form.require(SpeechOptions(**settings)), strict=True)
            except StudioError as error:
                gr.Warning(message(f"Only the text was reused. {error}"))
        return updates

    def act(event: gr.EventData, query: str, kind: str, count: int) -> dict[Any, Any]:
        match event.action:
            case "reuse-take":
                take = library.takes.get(event.item)
                return to_speak(take.text, take.settings)
            case "reuse-transcript":
                return to_speak(library.transcripts.get(event.item).text, None)
            case "delete-take":
                library.takes.delete(event.item)
            case "delete-transcript":
                library.transcripts.delete(event.item)
            case "more":
                count += _PAGE
        return {items: listing(query, kind, count), shown: count}

    inputs = [query, kind, shown]
    page.on_show(listing, inputs, [items])
    gr.on(
        [query.input, kind.input],
        friendly(listing),
        inputs,
        items,
        show_progress="hidden",
        trigger_mode="always_last",
    )
    outputs = [items, shown, page.bar, text, *form.outputs]
    items.click(friendly(act), inputs, outputs, show_progress="hidden")


def _listing(found: list[Take | StoredTranscript], count: int, query: str) -> str:
    if not found:
        empty = (
            "Nothing matches that search."
            if query.strip()
            else "Nothing here yet. What you speak, caption and transcribe is kept here."
        )
        return f'<p class="studio-empty">{empty}</p>'
    cards = [_take(it) if isinstance(it, Take) else _transcript(it) for it in found[:count]]
    more = action("Show older", "more", "") if len(found) > count else ""
    return f'<div class="studio-stack">{"".join(cards)}{more}</div>'


def _take(take: Take) -> str:
    url = f"/studio/takes/{take.id}"
    links = {label: f"{url}.{format}" for format, label in DOWNLOADS.items()}
    return _card(take, "take", "Take", f"{url}.flac", links, "Reuse")


def _transcript(stored: StoredTranscript) -> str:
    links = {name.upper(): f"/studio/transcripts/{stored.id}.{name}" for name in MEDIA_TYPES}
    audio = f"/studio/recordings/{stored.id}" if stored.recording else ""
    return _card(stored, "transcript", stored.title, audio, links, "Speak it")


def _card(
    item: Take | StoredTranscript,
    kind: str,
    title: str,
    audio: str,
    links: dict[str, str],
    reuse: str,
) -> str:
    when = datetime.fromisoformat(item.created).astimezone().strftime("%d %b %Y, %H:%M")
    tags = "".join(f'<span class="studio-tag">{escape(tag)}</span>' for tag in _tags(item.settings))
    excerpt = item.text if len(item.text) <= _EXCERPT else f"{item.text[:_EXCERPT]}…"
    player = f'<audio controls preload="none" src="{escape(audio)}"></audio>' if audio else ""
    files = "".join(
        f'<a class="studio-button" download href="{escape(url)}">{label}</a>'
        for label, url in links.items()
    )
    question = f"Delete this {kind} for good?"
    return (
        f'<article class="studio-card library-item"><div class="studio-row">'
        f"<h3>{escape(title)}</h3>"
        f'<span class="studio-muted">{when} · {clock_time(item.seconds)}</span>'
        f'{tags}</div><p dir="auto">{escape(excerpt or "No speech was heard.")}</p>'
        f'<div class="studio-row">{player}{files}<span class="library-gap"></span>'
        f"{action(reuse, f'reuse-{kind}', item.id)}"
        f"{action('Delete', f'delete-{kind}', item.id, confirm=question, kind='danger')}"
        "</div></article>"
    )


def _tags(settings: dict[str, Any]) -> list[str]:
    """Settings in a word or two each, less those at their usual value."""
    usual = {"normalise": True, "speed": 1.0, "chinese": "simplified"}
    tags = []
    for key, value in (settings | settings.get("options", {})).items():
        if key == "options" or value in ("", None) or value == usual.get(key, False):
            continue
        if isinstance(value, bool):
            tags.append(key if value else f"no {key}")
        else:
            tags.append(str(value) if key in ("model", "voice") else f"{key} {str(value)[:40]}")
    return tags


TAB = Tab("library", "Library", 70, build)
