"""Converse: talk or type, and hear the answer while it is still being written."""

from itertools import takewhile
from typing import Any

import gradio as gr

from studio.catalog.cards import CHECKS, Card
from studio.models.installed import size_text
from studio.tasks.converse import SERVER
from studio.tasks.converse.route import answerers, omni_models
from studio.tasks.studio import Studio
from studio.text.languages import NAMES
from studio.ui.choices import Choices, kept, language_choices, voice_choices
from studio.ui.page import Page, Tab, action, action_list, escape, friendly, note, widget

_CHAT = """
<section class="studio-card converse" data-state="idle" aria-label="Conversation">
  <div class="converse-log" role="log" tabindex="0" aria-label="Messages">
    <p class="converse-empty studio-muted">
      Type a question or press Talk. Attach a recording to ask about what is said in it.
    </p>
  </div>
  <div class="converse-files studio-row"></div>
  <textarea class="converse-text" rows="2" aria-label="Question"
    placeholder="Ask something"></textarea>
  <div class="studio-row">
    <button type="button" class="studio-button primary converse-send">Send</button>
    <button type="button" class="studio-button converse-talk">Talk</button>
    <button type="button" class="studio-button converse-stop" disabled>Stop</button>
    <button type="button" class="studio-button converse-attach">Attach</button>
    <input type="file" class="converse-picker" accept="audio/*,video/*,image/*" multiple hidden>
    <button type="button" class="studio-button converse-reset" disabled>Start again</button>
  </div>
  <div class="converse-foot">
    <meter class="converse-level" aria-label="Microphone level" hidden></meter>
    <p class="converse-status studio-muted" role="status"></p>
  </div>
</section>
"""
_CONFIGURE = (
    "(...values) => import('/studio/assets/js/converse.js')"
    ".then((module) => module.configure(...values))"
)


def build(page: Page) -> None:
    studio = page.studio
    with gr.Row():
        with gr.Column(scale=3, min_width=320):
            widget("converse", _CHAT)
        with gr.Column(scale=2, min_width=280):
            about = action_list(elem_id="converse-about")
            model = gr.Dropdown([("Automatic", "auto")], label="Model", filterable=False)
            voice = gr.Dropdown([("Automatic", "")], label="Voice")
            speak = gr.Checkbox(True, label="Speak the answers")
            hands_free = gr.Checkbox(
                label="Hands-free", info="After Talk, a pause sends, and it listens again."
            )
            with gr.Accordion("More options", open=False):
                language = gr.Dropdown(language_choices(list(NAMES)), label="Language you speak")
                system = gr.Textbox(
                    label="Instructions", placeholder="Answer briefly, in plain sentences.", lines=3
                )
    waiting = gr.Timer(1.0, active=False)

    def refresh(chosen: str, speaker: str) -> list[Any]:
        models = _models(studio)
        chosen = kept(chosen, models) or "auto"
        card = _answerer(studio, chosen)
        voices = _voices(studio, card)
        return [
            _about(studio, chosen, card),
            gr.Dropdown(models, value=chosen),
            gr.Dropdown(voices, value=kept(speaker, voices)),
            gr.Timer(active=any(_downloading(studio, card) for card in answerers(studio))),
        ]

    def download(event: gr.EventData) -> list[gr.Timer]:
        studio.models.pull(studio.models.card(event.item))
        return [gr.Timer(active=True), gr.Timer(active=True)]

    inputs, outputs = [model, voice], [about, model, voice, waiting]
    page.on_show(refresh, inputs, outputs)
    gr.on([model.input, waiting.tick], friendly(refresh), inputs, outputs, show_progress="hidden")
    about.click(friendly(download), outputs=[waiting, page.banner], show_progress="hidden")
    settings: list[Any] = [model, voice, speak, hands_free, language, system]
    gr.on([each.change for each in settings], None, settings, js=_CONFIGURE)


def _models(studio: Studio) -> Choices:
    server = [("Chat server", SERVER)] if studio.settings.chat_url else []
    ready = [(card.name, card.id) for card in answerers(studio) if studio.models.is_ready(card)]
    return [("Automatic", "auto"), *server, *ready]


def _answerer(studio: Studio, model: str) -> Card | None:
    """The model that would answer, without loading or checking any."""
    if model == SERVER or (model == "auto" and studio.settings.chat_url):
        return None
    if model != "auto":
        return studio.models.card(model)
    chatters = filter(studio.models.is_ready, studio.chooser.ranked("chat"))
    return next(iter([*omni_models(studio), *chatters]), None)


def _voices(studio: Studio, card: Card | None) -> Choices:
    voices = card.voices if card and "converse" in card.jobs else []
    own = {voice.id: f"{voice.name} · the model's own" for voice in voices}
    others = [choice for choice in voice_choices(studio) if choice[1] not in own]
    return [("Automatic", ""), *((label, value) for value, label in own.items()), *others]


def _downloading(studio: Studio, card: Card) -> bool:
    job = studio.models.pulling(card)
    return job is not None and job.state == "running"


def _about(studio: Studio, model: str, card: Card | None) -> str:
    if model in ("auto", SERVER) and studio.settings.chat_url:
        return note("Your chat server answers. It is sent the conversation's text, and no audio.")
    if card is None:
        return _offer(studio, "Converse needs a chat model, downloaded once.")
    doubt = "" if card.checked == "weights" else f" {CHECKS[card.checked]}."
    if "chat" not in card.jobs:
        return note(f"{card.name} hears you itself and answers.{doubt}")
    said = note(f"{card.name} answers. Small models often get facts wrong.{doubt}")
    return said + _offer(studio, "A better model suits this computer.") if model == "auto" else said


def _offer(studio: Studio, reason: str) -> str:
    """The best chat model that is not here yet, and the next one too if its download failed."""
    offers: list[str] = []
    for card in takewhile(lambda c: not studio.models.is_ready(c), studio.chooser.ranked("chat")):
        job = studio.models.pulling(card)
        failure = str(job.error) if job and job.state == "failed" else ""
        offers.append(_offer_card(studio, card, "" if offers else reason, failure))
        if not failure:
            break
    return "".join(offers)


def _offer_card(studio: Studio, card: Card, reason: str, failure: str) -> str:
    button = action(f"Download ({size_text(card.size_mb)})", "download", card.id, kind="primary")
    if failure:
        button = note(failure, "error") + action("Try again", "download", card.id)
    elif _downloading(studio, card):
        button = '<span class="studio-muted">Downloading…</span>'
    return (
        f'<div class="studio-card"><h3>{escape(card.name)}</h3>'
        f'<p class="studio-muted">{reason} {escape(card.summary)}</p>{button}</div>'
    )


TAB = Tab("converse", "Converse", 60, build)
