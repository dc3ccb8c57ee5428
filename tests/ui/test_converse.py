import threading

from playwright.sync_api import expect

from tests.engines.chat.server import answer, chat_server
from tests.listening import scene, wav
from tests.ui.helpers import button

# Adds up the seconds of sound that the page starts to play, and notes how each context was made.
_WATCH_SOUND = """() => {
  const start = AudioBufferSourceNode.prototype.start;
  Object.assign(window, { played: 0, madeIn: [] });
  AudioBufferSourceNode.prototype.start = function (...values) {
    window.played += this.buffer.duration;
    return start.apply(this, values);
  };
  window.AudioContext = class extends AudioContext {
    constructor(options) {
      super(options);
      if (options) madeIn.push(window.event?.type);
    }
  };
}"""


def test_a_spoken_question_is_answered_aloud_and_the_talk_outlasts_a_reload(
    open_page, studio, tmp_path, monkeypatch
):
    question = scene(studio, 0.5, "What is the capital of France?", 10)
    with chat_server(answer("Paris.")) as chat:
        monkeypatch.setattr(studio.settings, "chat_url", chat.url)
        page = open_page(wav(tmp_path / "question.wav", question), "Chat")
        tab, sign = page.locator("#tab-converse"), page.get_by_role("button", name="Microphone on")
        log, box = tab.get_by_role("log"), tab.get_by_label("Question", exact=True)
        page.evaluate(_WATCH_SOUND)
        tab.get_by_label("Hands-free").check()
        tab.get_by_role("button", name="Talk").click()
        expect(sign).to_be_visible()
        expect(log).to_contain_text("What is the capital of France?")
        expect(log).to_contain_text("Paris")
        tab.get_by_label("Hands-free").uncheck()
        page.wait_for_function("played > 0.3")
        page.keyboard.press("Escape")
        expect(sign).to_be_hidden()
        # Safari starts no sound whose context was made later.
        assert page.evaluate("madeIn") == ["click"]

        button(tab, "Chat settings").click()
        page.get_by_role("dialog").get_by_label("Instructions").fill("Be terse.")
        page.keyboard.press("Escape")
        box.fill("Tell me about it.")
        # Safari's Enter that confirms Japanese input.
        box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
        page.reload()
        expect(box).to_have_value("Tell me about it.")
        chat.script = answer(
            "It is an **old** city on a river. It", stall := threading.Event(), "."
        )
        box.press("Enter")
        expect(tab.get_by_label("Pause the answer")).to_be_visible()
        sent = [message["content"] for message in chat.requests[-1][2]["messages"]]
        assert (sent[0], *sent[-2:]) == ("Be terse.", "Paris.", "Tell me about it.")
        page.get_by_role("heading", name="Speech Studio").click()
        page.keyboard.press("Escape")
        expect(tab.get_by_label("Play the answer")).to_be_visible()
        expect(button(tab, "Stop")).to_have_count(0)
        expect(log.locator("strong")).to_have_text("old")
        stall.set()

        # Esc stops a replayed answer too. Its sound never starts, so it cannot end by itself.
        page.evaluate("void (AudioBufferSourceNode.prototype.start = () => {})")
        page.evaluate("void (AudioBufferSourceNode.prototype.stop = () => {})")
        tab.get_by_label("Play the answer").click()
        expect(button(tab, "Stop")).to_be_visible()
        page.keyboard.press("Escape")
        expect(tab.get_by_label("Play the answer")).to_be_visible()

        chat.script = answer()
        box.fill("Is anyone there?")
        button(tab, "Send").click()
        expect(log).to_contain_text("The model gave no answer")
        page.reload()
        expect(log).to_contain_text("The model gave no answer")

    button(tab, "New chat").click()
    expect(log).not_to_contain_text("Paris")
    tab.get_by_role("button", name="Undo").click()
    expect(log).to_contain_text("Paris")


def test_the_smallest_chat_model_is_offered_beside_the_best(open_page, studio, monkeypatch):
    is_ready = studio.models.is_ready
    monkeypatch.setattr(studio.models, "is_ready", lambda card: card.default and is_ready(card))
    tab = open_page(tab="Chat").locator("#tab-converse")
    expect(tab.get_by_role("button", name="Download SmolLM2 135M (271 MB)")).to_be_visible()
    expect(tab.get_by_role("button", name="Download Qwen3")).to_be_visible()
