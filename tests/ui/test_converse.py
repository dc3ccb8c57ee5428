from playwright.sync_api import expect

from tests.listening import scene, wav
from tests.support import need_model

# Adds up the seconds of sound that the page starts to play.
_COUNT_SOUND = """() => {
  const start = AudioBufferSourceNode.prototype.start;
  window.played = 0;
  AudioBufferSourceNode.prototype.start = function (...values) {
    window.played += this.buffer.duration;
    return start.apply(this, values);
  };
}"""


def test_a_spoken_question_is_answered_aloud_and_the_talk_goes_on(open_page, studio, tmp_path):
    need_model(studio, "smollm2-135m")
    question = scene(studio, 0.5, "What is the capital of France?", 10)
    page = open_page(wav(tmp_path / "question.wav", question), "Converse")
    tab = page.locator("#tab-converse")
    log = tab.get_by_role("log")
    page.evaluate(_COUNT_SOUND)
    tab.locator(".converse-talk").click()
    expect(tab.locator(".converse-level")).to_be_visible()
    page.wait_for_timeout(3500)
    tab.locator(".converse-talk").click()
    expect(log).to_contain_text("What is the capital of France?")
    expect(log).to_contain_text("Paris")
    page.wait_for_function("played > 0.5")

    tab.get_by_label("Question").fill("Tell me a long story about that city.")
    tab.get_by_label("Question").press("Enter")
    expect(log).to_contain_text("a long story")
    tab.get_by_role("button", name="Stop").click()
    expect(tab.get_by_role("button", name="Stop")).to_be_disabled()
