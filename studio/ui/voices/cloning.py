"""Cloning: choose or record a clip, place the window, check its words, consent and name it."""

import base64
import io
from pathlib import Path
from typing import Any

import gradio as gr
import soundfile

from studio.audio.clip import Audio
from studio.tasks.voices import reference
from studio.tasks.voices.clone import CONSENT, check_request, clone
from studio.tasks.voices.reference import Draft, Recording
from studio.ui.page import Page, friendly, note, widget
from studio.ui.voices.shelf import Shelf

_CLIP = """
<section class="studio-card voices-clip" data-state="empty" aria-label="Recording">
  <div class="studio-row">
    <button type="button" class="studio-button clip-choose">Choose a file</button>
    <button type="button" class="studio-button clip-record">Record</button>
    <meter class="clip-level" aria-label="Microphone level" hidden></meter>
    <span class="studio-muted clip-name"></span>
  </div>
  <p class="studio-empty clip-hint">Drop any audio or video of one person talking here.<br>
    The cleanest 8 seconds are kept.</p>
  <div class="clip-picker" hidden>
    <canvas class="clip-whole" aria-hidden="true"></canvas>
    <canvas class="clip-near" role="slider" tabindex="0" aria-valuemin="0" aria-valuenow="0"
      aria-label="Start of the kept part"></canvas>
    <audio class="clip-kept" controls aria-label="The kept part"></audio>
  </div>
  <p class="studio-muted clip-status" role="status"></p>
  <p class="studio-note error clip-error" role="alert" hidden></p>
</section>
"""
_LIKENESS = (
    '<p class="studio-muted">Kokoro learns a close likeness in a minute or two, on any CPU. '
    "Qwen3-TTS Base copies a voice more closely, and needs a GPU to keep up.</p>"
)
_NEAR_S = 24.0
_POINTS = 480
_SETTLE = "() => import('/studio/assets/js/voice-clip.js').then((module) => module.settle())"


def build(page: Page, shelf: Shelf) -> None:
    studio = page.studio
    recording, draft = gr.State(), gr.State()
    upload = gr.UploadButton(elem_id="voices-upload", interactive=True)
    clip = widget("voice-clip", _CLIP, value=None)
    with gr.Column(visible=False) as details:
        warnings = gr.HTML(apply_default_css=False, elem_id="voices-warnings")
        transcript = gr.Textbox(
            label="What the kept part says",
            info="Mend any misheard word. Of a whole recording's text, the kept words are taken.",
            lines=2,
            max_lines=6,
        )
        name = gr.Textbox(label="Name of the clone", placeholder="Such as Maya", max_lines=1)
        consent = gr.Checkbox(label=CONSENT)
        create = gr.Button("Clone this voice", variant="primary")
    gr.HTML(_LIKENESS, apply_default_css=False)

    def shown(read: Recording, kept: Draft) -> dict[Any, Any]:
        return {
            recording: read,
            draft: kept,
            clip: _picture(read, kept),
            details: gr.Column(visible=True),
            warnings: "".join(note(warning, "warning") for warning in kept.warnings),
            transcript: kept.transcript,
        }

    def load(path: str) -> dict[Any, Any]:
        read = reference.read_recording(studio, Path(path))
        return shown(read, reference.pick(studio, read))

    def move(event: gr.EventData, read: Recording) -> dict[Any, Any]:
        return shown(read, reference.pick(studio, read, float(event.start)))

    def start(kept: Draft, text: str, called: str, agreed: bool) -> dict[Any, Any]:
        called = check_request(studio, called, CONSENT if agreed else "")
        kept = reference.corrected(kept, text)
        updates = shelf.start(
            "Cloning", called, lambda on: clone(studio, kept, called, CONSENT, on_progress=on)
        )
        return updates | {transcript: kept.transcript, name: "", consent: False}

    outputs = [recording, draft, clip, details, warnings, transcript]
    for event in (
        upload.upload(friendly(load), upload, outputs, show_progress="hidden"),
        clip.submit(
            friendly(move), recording, outputs, show_progress="hidden", trigger_mode="always_last"
        ),
    ):
        event.then(None, js=_SETTLE)
    gr.on(
        [create.click, name.submit],
        friendly(start),
        [draft, transcript, name, consent],
        [*shelf.outputs, transcript, name, consent],
        show_progress="hidden",
    )


def audio_url(audio: Audio) -> str:
    """A few seconds of audio inside the page itself, so that nothing is stored for it."""
    soundfile.write(file := io.BytesIO(), audio.samples, audio.rate, "PCM_16", format="WAV")
    return f"data:audio/wav;base64,{base64.b64encode(file.getvalue()).decode()}"


def _picture(recording: Recording, draft: Draft) -> dict[str, Any]:
    survey, kept_s = recording.survey, draft.audio.seconds
    from_s = max(0.0, min(draft.start_s + (kept_s - _NEAR_S) / 2, survey.seconds - _NEAR_S))
    spans = {
        "whole": (0.0, survey.seconds),
        "near": (from_s, min(from_s + _NEAR_S, survey.seconds)),
    }
    return {
        "name": recording.name,
        "start": draft.start_s,
        "length": kept_s,
        "audio": audio_url(draft.audio),
        **{
            key: {"from": a, "to": b, "peaks": survey.outline(a, b, _POINTS)}
            for key, (a, b) in spans.items()
        },
    }
