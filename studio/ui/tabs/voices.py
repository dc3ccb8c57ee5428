"""The Voices tab: cloning, blending, designing, importing and previewing voices."""

from typing import Any

import gradio as gr

from studio.catalog.cards import Card
from studio.jobs import Job
from studio.library.voices import Voice
from studio.models.selection import Needs
from studio.tasks.speak.enrol import is_enrolled, latest_work
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.plan import plan_speech
from studio.tasks.studio import Studio
from studio.tasks.voices import clone, collection, refine, zero_shot
from studio.tasks.voices.exchange import import_voice
from studio.ui.jobs import job_view
from studio.ui.listening import download_offer
from studio.ui.page import Page, Tab, html, script
from studio.ui.voice_drafts import answer_drafts
from studio.ui.voice_picker import language_name, usable_cards
from studio.ui.voice_refining import answer_refining


def build(page: Page) -> None:
    with gr.Row(elem_id="voices-columns"):
        with gr.Column(min_width=320):
            html('<h2 class="studio-heading">Make a voice</h2><div id="voices-ways"></div>')
            with gr.Column(elem_id="voices-clone"):
                _clone()
            with gr.Column(elem_id="voices-blend"):
                _slot("blend-parts")
                label, name = "Share of the second voice (%)", "voices-blend-share"
                gr.Slider(
                    5, 95, 50, step=5, label=label, buttons=[], interactive=True, elem_id=name
                )
                _name("blend")
                _slot("blend-end")
            with gr.Column(elem_id="voices-design"):
                _field("description", "Describe the voice", "A warm, unhurried older man", lines=2)
                _slot("design-trial")
                with gr.Column(elem_id="voices-design-details"):
                    _name("design")
                    _slot("design-end")
            with gr.Column(elem_id="voices-import"):
                _field("import-name", "Another name for it", "Optional", max_lines=1)
                _slot("import-file")
        with gr.Column(min_width=320):
            html('<h2 class="studio-heading">Your voices</h2><div id="voices-own"></div>')
    html('<h2 class="studio-heading">Stock voices</h2><div id="voices-stock"></div>')
    _answer(page, page.studio)
    answer_drafts(page)
    answer_refining(page)
    script("voices/tab")


def _clone() -> None:
    _slot("clip")
    with gr.Column(elem_id="voices-clone-details"):
        info = "Correct any misheard word, or paste the text of the whole recording."
        _field("transcript", "What the kept part says", "", info=info, lines=2, max_lines=6)
        _name("clone")
        gr.Checkbox(label=clone.CONSENT, interactive=True, elem_id="voices-consent")
        _slot("clone-end")
    _slot("zero-shot")


def _slot(name: str) -> None:
    html(f'<div id="voices-{name}" class="studio-stack"></div>')


def _name(way: str) -> None:
    _field(f"{way}-name", f"Name of the {way}", "Such as Maya", max_lines=1)


def _field(name: str, label: str, hint: str, **more: Any) -> None:
    gr.Textbox(label=label, placeholder=hint, interactive=True, elem_id=f"voices-{name}", **more)


def _answer(page: Page, studio: Studio) -> None:
    voices = studio.library.voices

    def own() -> list[dict[str, Any]]:
        newest_first = sorted(voices.all(), key=lambda voice: -voice.created_at)
        return [_row(studio, voice) for voice in newest_first]

    def ways() -> dict[str, Any]:
        """The voices that can be blended, and whether a model here can design one."""
        blendable = list(collection.blendable(studio))
        return {"blendable": blendable, "designs": bool(usable_cards(studio, "design"))}

    def zero_shot_model() -> list[dict[str, Any]]:
        card = zero_shot.best_model(studio)
        return [_zero_shot_offer(studio, card)] if card else []

    def download(model: str) -> None:
        zero_shot.prepare(studio, studio.models.card(model))

    def blend(name: str, weights: dict[str, float]) -> None:
        collection.blend(studio, name, weights)

    def bring(upload: str, called: str, name: str) -> None:
        with page.uploads.use_once(upload) as path:
            clone.start_learning(studio, import_voice(studio, path, name, called))

    def learn(voice: str) -> None:
        clone.start_learning(studio, voices.get(voice))

    def rename(voice: str, name: str) -> None:
        collection.rename(studio, voice, name)

    def delete(voice: str) -> None:
        voices.delete(voices.get(voice))

    page.answer("voices", own, ways, blend, bring, learn, rename, delete)
    page.answer("voices", zero_shot_model, download)


def _zero_shot_offer(studio: Studio, card: Card) -> dict[str, Any]:
    offer = download_offer(studio.models, card) | {
        "job": job_view(zero_shot.preparing(studio, card))
    }
    closer = "A closer copy" if studio.machine.plan.gpu else "A closer, slower copy"
    offer |= {"name": f"{closer}: {card.name}", "about": zero_shot.describe(studio, card)}
    if not studio.models.is_ready(card):
        download = studio.models.pulling(card)
        return offer | {"job": job_view(download)} if download else offer
    fault = studio.models.first_load_fault(card)
    return offer | {
        "doing": "Checking it and measuring its speed, which takes a minute or two…",
        "action": "Check it" if fault is None else "Check it again",
        "failure": fault,
    }


def _job(studio: Studio, voice: Voice) -> tuple[dict[str, Any] | None, bool]:
    """The voice's running job, or else its latest, and whether that is a refinement."""
    refining = refine.latest_job(studio, voice)
    own: list[Job[Any] | None] = [refining, latest_work(studio.jobs, voice)]
    running = [job for job in own if job and job.state == "running"]
    job = next(iter(running), None) or refining or own[1]
    return job_view(job, lambda result: None), job is refining


def _row(studio: Studio, voice: Voice) -> dict[str, Any]:
    voices = studio.library.voices
    job, refining = _job(studio, voice)
    # Read again, since a job that has just ended may have changed the result in use.
    voice = voices.find(voice.id) or voice
    results, unfinished = voices.results.all(voice.id), voices.results.refinement(voice.id)
    card = plan_speech(studio, SpeechOptions(voice=voice.id), needs=Needs(real_time=True)).card
    names = {stock.id: stock.name for stock in card.voices}
    parts = " + ".join(f"{share:.0%} {names.get(id, id)}" for id, share in voice.blend.items())
    return {
        "id": voice.id,
        "name": voice.name,
        "about": f"{language_name(voice.language)} · {parts or collection.describe(voices, voice)}",
        "blend": bool(voice.blend),
        "transcript": voice.transcript,
        "warnings": voice.warnings,
        "consent": f"Consent, {voice.consented_at[:10]}: {voice.consent}",
        "job": job,
        "refining": refining,
        "language": voice.language,
        "stored_s": sum(clip.seconds for clip in results[-1].clips) if results else 0,
        "unused": bool(results) and results[-1].id != voice.result,
        "unfinished": unfinished and unfinished.model_dump(include={"failure", "speakers"}),
        # Checked after the job, so that an enrolment that has just ended is counted.
        "learnt": is_enrolled(voices, voice, card),
    }


TAB = Tab("voices", "Voices", "Clone, blend and choose voices", build)
