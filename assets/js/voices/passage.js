// Recording a minute's passage, for someone who has no recording to learn from.

import { h, offer, select } from "../kit/dom.js";
import { guarded, noteBox } from "../kit/notice.js";
import { recorder } from "../kit/recorder.js";
import { call } from "../kit/server.js";

const LONGEST_S = 180;
// The recorder's meter shows the square root of the peak, so these are -28 dB and -1 dB.
const LEVELS = { low: 0.2, high: 0.95, optimum: 0.6 };
const ADVICE =
  "Read in your usual voice, in a quiet room. Keep the meter green as you speak. A slip does not matter: just go on.";

/**
 * @param {(file: File, language: string) => unknown} take
 * @param {string} [language] that of an existing voice, which leaves no choice
 */
export function passageRecorder(take, language = "") {
  /** @type {{ language: string, name: string, text: string }[]} */
  let passages = [];
  const [text, choice, problem] = [h("p.voices-passage"), select("Language of the passage"), noteBox()];
  const recorded = async (/** @type {File} */ file) => {
    // The passage would hide what comes next. It comes back with a failure, which shows inside it.
    element.open = false;
    try {
      await take(file, choice.input.value);
    } catch (error) {
      element.open = true;
      throw error;
    }
  };
  const microphone = recorder(recorded, { tab: "voices", longest: LONGEST_S });
  const meter = Object.assign(microphone.element.querySelector("meter"), LEVELS);
  microphone.element.classList.add("voices-level");
  const show = () => {
    const passage = passages.find((one) => one.language === choice.input.value);
    Object.assign(text, { textContent: passage?.text ?? "", lang: passage?.language ?? "" });
  };
  const load = guarded(problem, async () => {
    if (passages.length) return;
    passages = await call("voices/passages");
    const wanted = (language || navigator.language).split("-")[0];
    const known = passages.some((one) => one.language === wanted);
    const choices = passages.map((one) => /** @type {[string, string]} */ ([one.name, one.language]));
    offer(choice.input, choices, known ? wanted : "en");
    choice.element.hidden = Boolean(language) && known;
    show();
  });
  choice.input.onchange = show;
  const element = h(
    "details.studio-card.studio-fold",
    { ontoggle: load },
    h("summary", {}, "Read a passage, for a closer clone (1 minute)"),
    h("div.studio-stack", {}, choice.element, h("p.studio-muted", {}, ADVICE), microphone.element, text, problem),
  );
  return {
    element,
    discard: microphone.discard,
    /** Fold the passage away, unless it is being read. */
    close: () => (element.open &&= !meter.hidden),
  };
}
