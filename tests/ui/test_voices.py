import re
import time

import pytest
from playwright.sync_api import expect

from studio.audio.decode import decode
from studio.hardware.assumed import assume
from studio.library.voices import Voice
from studio.models.trial import Result
from studio.server import Server
from studio.tasks.speak import enrol
from studio.tasks.voices import clone, refine
from tests import scripted_cloner
from tests.listening import THURSDAY, TWO_LINES, scene, wav
from tests.support import wait_until, words
from tests.ui.helpers import button, choose, held_back, ignore_errors

NAME = "<i>Maya</i>"


@pytest.fixture(autouse=True)
def _no_voice_stays(studio):
    before = studio.library.voices.all()
    yield
    for voice in studio.library.voices.all():
        if voice not in before:
            studio.library.voices.delete(voice)


def learn_until_stopped(models, voices, voice, card, context):
    while True:
        context.report(0.4, "Learning the voice")
        time.sleep(0.05)


def test_a_draft_is_mended_moved_reloaded_and_cloned(open_page, studio, tmp_path, monkeypatch):
    monkeypatch.setattr(clone, "enrol", learn_until_stopped)
    page = open_page(tab="Voices")
    tab = page.locator("#tab-voices")
    error = tab.locator(".error:visible")
    file, transcript = tab.get_by_label("Drop a recording"), tab.get_by_label("What the kept part")
    file.set_input_files(wav(tmp_path / "quiet.wav", scene(studio, 3)))
    expect(error).to_contain_text("quiet.wav holds no speech")
    file.set_input_files(wav(tmp_path / "clip.wav", scene(studio, THURSDAY, 8, TWO_LINES, 3)))
    expect(transcript).not_to_be_empty()
    assert words(transcript.input_value()) == words(TWO_LINES)
    transcript.fill(mended := TWO_LINES.replace("train", "tram"))
    tab.get_by_label("Name of the clone").fill(NAME)

    window = tab.get_by_role("slider", name="Start of the kept part")
    start = window.get_attribute("aria-valuenow")
    window.press("PageUp")
    expect(error).to_contain_text("s on, clip.wav holds no speech")
    expect(window).to_have_attribute("aria-valuenow", start)
    window.press("ArrowRight")
    expect(button(tab, "Undo")).to_be_visible()
    assert "tram" in transcript.input_value() or "train" not in transcript.input_value()
    button(tab, "Undo").click()
    page.reload()
    expect(transcript).to_have_value(mended)
    expect(window).to_have_attribute("aria-valuenow", start)

    # As after a restart, the studio no longer has the file.
    for upload in studio.scratch.folder.glob("*.upload"):
        upload.unlink()
    button(tab, "Clone this voice").click()
    expect(error).to_contain_text("Cloning needs consent")
    expect(error).not_to_contain_text("--consent")
    tab.get_by_label("This is my own voice").check()
    button(tab, "Clone this voice").click()
    expect(tab.get_by_role("progressbar", name=NAME)).to_have_js_property("value", 0.4)
    voice = studio.library.voices.get(NAME)
    assert voice.transcript == mended and voice.consented_at and 2 < voice.seconds < 8

    button(tab, f"Use {NAME}").click()
    page.locator("#speak-text textarea").fill("Good morning.")
    button(page.locator("#tab-speak"), "Speak").click()
    bar = page.locator("#tab-speak").get_by_role("progressbar", name="Learning the voice")
    expect(bar).to_have_js_property("value", 0.4)
    page.get_by_role("tab", name="Voices").click()
    button(tab, f"Stop {NAME}").click()
    expect(tab.get_by_text("Not learnt yet")).to_be_visible()
    ignore_errors(page, "status of 4")


@pytest.fixture
def cloning(open_page, fresh_studio, monkeypatch):
    """The Voices tab of a studio that learns at once, and has no speaker model."""
    scripted_cloner.install(monkeypatch)
    own = fresh_studio(auto_download=False)
    with (server := Server(own)).running():
        page = open_page(tab="Voices", url=server.url)
        yield own, page, page.locator("#tab-voices")
        page.close()


def joined(shared, path, *names):
    clips = [decode(shared / f"speech/ls-{name}.flac", 16000) for name in names]
    return wav(path, scene(None, *(part for clip in clips for part in (clip, 0.5))))


def test_cloning_waits_for_the_window_and_loses_no_correction(cloning, shared):
    own, page, tab = cloning
    transcript = tab.get_by_label("What the kept part")
    tab.get_by_label("Drop a rec").set_input_files(shared / "inputs/reports-2/two-people.opus")
    expect(tab.get_by_text("2 people seem to speak")).to_be_visible()
    expect(transcript).to_have_value(re.compile("library"))

    # The answer to a move is held back while the user types.
    with held_back(page, "**/voices/window"):
        tab.get_by_role("button", name="Speaker 1").click()
        expect(tab.get_by_text("Finding the words there")).to_be_visible()
        transcript.fill(transcript.input_value().replace("library", "bakery"))
    expect(transcript).to_have_value(re.compile("bicycle"))
    tab.get_by_role("button", name="Speaker 2").click()
    expect(transcript).to_have_value(re.compile("bakery"))

    tab.get_by_label("Name of the clone").fill("Ada")
    tab.get_by_label("This is my own voice").check()
    transcript.fill("Nothing of this was ever spoken by anybody. " * 5)
    button(tab, "Clone this voice").click()
    button(page.get_by_role("dialog", name="does not match"), "Go back").click()
    assert own.library.voices.all() == []

    # Clone is pressed before the move has even been sent. It lands on the other speaker, whose
    # consent has not been confirmed.
    tab.get_by_role("slider", name="Start of the kept part").press("Home")
    button(tab, "Clone this voice").click()
    expect(tab.locator(".error:visible")).to_contain_text("needs consent")
    tab.get_by_label("This is my own voice").check()
    button(tab, "Clone this voice").dblclick()
    expect(button(tab, "More for Ada")).to_be_visible()
    (voice,) = own.library.voices.all()
    assert "bicycle" in voice.transcript and "bakery" not in voice.transcript
    ignore_errors(page, "status of 400")


def test_an_extended_clone_is_stopped_continued_compared_and_refined(cloning, shared, tmp_path):
    own, page, tab = cloning
    dialog, hold = page.get_by_role("dialog"), own.settings.home / "hold"
    hold.touch()
    tab.get_by_text("Read a passage").click()
    tab.get_by_label("Language of the passage").select_option("es")
    expect(tab.get_by_text("El jueves por la mañana")).to_be_visible()
    talk = joined(shared, tmp_path / "talk.wav", *(f"1998-15444-000{n}" for n in (1, 2, 5)))
    tab.get_by_label("Drop a recording").set_input_files(talk)
    expect(tab.get_by_text("about 4 minutes on this computer")).to_be_visible()
    expect(tab.get_by_text("El jueves por la mañana")).to_be_hidden()
    tab.get_by_label("Learn from the whole recording").check()
    tab.get_by_label("Name of the clone").fill("Ada")
    page.reload()
    tab.get_by_label("This is my own voice").check()
    button(tab, "Clone this voice").click()
    expect(tab.get_by_text("Learning the voice. You can use the voice")).to_be_visible()
    button(tab, "Stop Ada").click()
    expect(button(tab, "Continue Ada")).to_be_visible()
    hold.unlink()
    button(tab, "Continue Ada").click()
    expect(tab.get_by_text("Extended, from")).to_be_visible()

    choose(tab, "More for Ada", "Compare")
    button(dialog, "Keep Quick clone").click()
    expect(dialog.get_by_role("region", name="Quick clone")).to_contain_text("In use")
    button(dialog, "Close").click()
    assert own.library.voices.get("Ada").result == ""

    choose(tab, "More for Ada", "Refine")
    dialog.get_by_label("Drop more").set_input_files(shared / "speech/ls-2414-128291-0001.flac")
    button(dialog, "Start learning").click()
    expect(tab.locator(".error:visible")).to_contain_text("sounds like this voice")
    expect(tab.get_by_role("button", name="Speaker 1")).to_be_visible()
    button(tab, "Discard Ada").click()
    button(dialog, "Discard").click()
    expect(button(tab, "Discard Ada")).to_have_count(0)
    assert not list(own.settings.home.glob("voices/*/uploads/*"))


def test_stopping_an_extended_clone_also_stops_its_quick_clone(cloning, shared, monkeypatch):
    own, page, tab = cloning
    monkeypatch.setattr(enrol, "enrol", learn_until_stopped)
    clip = shared / "speech/ls-1998-15444-0001.flac"
    voice = Voice("Ada", "en", "He should make inquiries.", consent="Yes", consented_at="2027")
    voice = own.library.voices.add(voice, decode(clip).cut(0, 4))
    refine.start(own, voice, [])
    page.get_by_role("tab", name="Voices").click()
    wait_until(lambda: enrol.latest_work(own.jobs, voice))
    button(tab, "Stop Ada").click()
    expect(button(tab, "Continue Ada")).to_be_visible()
    assert [job.title for job in own.jobs.all() if job.state == "running"] == []


def test_a_preset_whose_voice_was_deleted_can_be_deleted(cloning):
    own, page, _ = cloning
    own.catalog.presets.save("Orphan", "speak", voice="0" * 32)
    page.get_by_role("tab", name="Speak", exact=True).click()
    page.locator("#tab-speak").get_by_label("Preset", exact=True).select_option(label="Orphan")
    button(page, "Delete this preset").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(button(page, "Delete this preset")).to_have_count(0)
    assert own.catalog.presets.find("Orphan", "speak") is None


def test_recording_shows_the_microphone_sign(open_page, studio, tmp_path):
    page = open_page(wav(tmp_path / "room.wav", scene(studio, 5)))
    choose(page, "More for this text", "Clone a voice")
    button(page, "Record with the microphone").first.click()
    expect(sign := button(page, "Microphone on")).to_be_visible()
    page.get_by_role("button", name="Stop recording (0:0").click()
    expect(sign).to_be_hidden()
    expect(page.get_by_text("Your recording holds no speech")).to_be_visible()
    ignore_errors(page, "status of 400")


def test_a_blend_is_renamed_exported_deleted_and_imported(open_page, studio):
    page = open_page(tab="Voices")
    tab, dialog = page.locator("#tab-voices"), page.get_by_role("dialog")
    button(tab, "Blend").click()
    tab.get_by_label("Second voice: Bella").click()
    button(dialog, "Use George").click()
    tab.get_by_label("number input for Share").fill("25")
    tab.get_by_label("Name of the blend").fill("Mix")
    page.keyboard.press("Enter")
    expect(tab.get_by_text("75% Heart + 25% George")).to_be_visible()
    choose(tab, "More for Mix", "Rename")
    dialog.get_by_label("Name", exact=True).fill(NAME)
    page.keyboard.press("Enter")
    with page.expect_download() as download:
        choose(tab, f"More for {NAME}", "Export")
    choose(tab, f"More for {NAME}", "Delete")
    button(dialog, "Delete").click()
    expect(button(tab, f"Use {NAME}")).to_have_count(0)

    button(tab, "Import").click()
    tab.get_by_label("Drop an exported voice").set_input_files(download.value.path())
    expect(button(tab, f"Use {NAME}")).to_be_visible()
    assert studio.library.voices.get(NAME).blend == {"af_heart": 0.75, "bm_george": 0.25}
    button(tab, "Use Onyx").click()
    expect(page.locator("#tab-speak").get_by_label("Voice: Onyx")).to_be_visible()


def test_the_closer_copy_is_offered_with_its_size_and_then_its_pace(
    open_page, fresh_studio, tmp_path, monkeypatch
):
    weights = tmp_path / "weights"
    local = fresh_studio(model_folders={"qwen3-tts-0.6b-base": weights}, cache_dir=tmp_path / "c")
    local.machine.facts = assume("cpu")
    results = [Result("a test sentence came back as 'hiss'.", 2.1), Result(rtf=2.1)]
    monkeypatch.setattr(local.models._checks, "_first_load", lambda *_: results.pop(0))
    for name in local.models.card("qwen3-tts-0.6b-base").files:
        (weights / name).parent.mkdir(parents=True, exist_ok=True)
        (weights / name).touch()
    with (server := Server(local)).running():
        page = open_page(tab="Voices", url=server.url)
        offer = page.locator("#voices-zero-shot")
        for said in ("closer, slower copy", "2.5 GB", "not measured yet", "real weights"):
            expect(offer).to_contain_text(said)
        offer.get_by_text("Get a closer likeness").click()
        offer.get_by_role("button", name="Check it").click()
        expect(offer).to_contain_text("failed its first-load check")
        offer.get_by_role("button", name="Check it again").click()
        expect(offer).to_contain_text("except in Chat")
        page.reload()
        expect(offer).to_contain_text("ten seconds of speech took it 21 s")
        page.close()
