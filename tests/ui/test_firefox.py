"""Speak and Live captions in Firefox, whose speaker and microphone are a private PulseAudio's."""

import shutil
import subprocess
import sys

import pytest

from studio.audio.clip import Audio
from studio.tasks.listen.transcribe import transcribe
from tests.listening import MODEL, THURSDAY, TWO_LINES, scene, wav
from tests.sound_card import pulse_audio
from tests.support import need, wait_until, words

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="the sound devices are PulseAudio's"
)


@pytest.fixture(scope="module")
def sound_server():
    with pulse_audio() as env, pytest.MonkeyPatch.context() as patch:
        for name, value in env.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="module")
def firefox(sound_server, server, tmp_path_factory):
    from marionette_driver.marionette import Marionette

    program = shutil.which("firefox-esr") or shutil.which("firefox")
    need(program, "Firefox is not installed")
    browser = Marionette(
        bin=program,
        headless=True,
        port=0,
        gecko_log=str(tmp_path_factory.mktemp("firefox") / "log"),
        prefs={"media.navigator.permission.disabled": True, "media.volume_scale": "1.0"},
    )
    try:
        browser.start_session()
        browser.timeout.implicit = 60
        browser.navigate(server)
        browser.find_element("css selector", "body[data-tab]")
        yield browser
    finally:
        browser.cleanup()


def press(browser, tab, label):
    wanted = f"//*[@id='tab-{tab}']//button[normalize-space()='{label}']"
    wait_until(browser.find_element("xpath", wanted).is_displayed, 60)
    browser.find_element("xpath", wanted).click()


def test_speech_comes_out_of_the_speaker(firefox, studio, tmp_path):
    firefox.find_element("css selector", "#studio-tabs [data-tab=speak]").click()
    firefox.find_element("css selector", "#speak-text textarea").send_keys(THURSDAY)
    record = ["pacat", "--record", "-d", "speaker.monitor", "--channels=1", "--rate=16000"]
    with (tmp_path / "heard").open("wb") as heard:
        recorder = subprocess.Popen([*record, "--latency-msec=50"], stdout=heard)
    try:
        press(firefox, "speak", "Speak")
        take = firefox.find_element("css selector", "#tab-speak [aria-label=Take]")
        wait_until(lambda: "Saved in the Library" in take.text, 180)
        take.find_element("css selector", "[data-state=paused]")
        # The end of the sound is still on its way to the recorder.
        n_bytes = (tmp_path / "heard").stat().st_size + 2 * 16000
        wait_until(lambda: (tmp_path / "heard").stat().st_size > n_bytes)
    finally:
        recorder.terminate()
        recorder.wait()
    audio = Audio.from_pcm16((tmp_path / "heard").read_bytes(), 16000)
    assert words(transcribe(studio, audio, model=MODEL).text) == words(THURSDAY)


def test_the_microphone_is_captioned(firefox, studio, tmp_path):
    talk = wav(tmp_path / "talk.wav", scene(studio, 1, TWO_LINES, 2))
    firefox.find_element("css selector", "#studio-tabs [data-tab=live]").click()
    press(firefox, "live", "Start listening")
    wait_until(firefox.find_element("id", "studio-microphone").is_displayed, 60)
    subprocess.run(["paplay", "-d", "room", talk], check=True)
    press(firefox, "live", "Stop")
    captions = firefox.find_element("css selector", "#tab-live [role=log]")
    wait_until(lambda: words(captions.text) == words(TWO_LINES), 120)
