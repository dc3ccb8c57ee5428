// A box to try dictation in: with the shortcut, or with the browser's microphone and the same rules.

import { button, h, relabel } from "../kit/dom.js";
import { showMicrophone } from "../kit/microphone-sign.js";
import { note, noteBox } from "../kit/notice.js";
import { call } from "../kit/server.js";
import { listenForPhrases } from "./phrases.js";

const START = "Start dictating";
const HINT = "Click here and press your shortcut, or use the button.";

export function tryBox() {
  const box = h("textarea", { ariaLabel: "Try dictation", placeholder: HINT, rows: 6, dir: "auto" });
  const [problem, status] = [noteBox(), h("p.studio-muted", { role: "status" })];
  const toggle = button(START, () => (stream ? stop() : start()), { kind: "primary", icon: "microphone" });
  /** @type {Awaited<ReturnType<typeof listenForPhrases>> | undefined} */
  let stream;
  let [state, left, queue] = [{}, "", Promise.resolve()];

  /** The text and the cursor, to tell whether the user has changed either. */
  const place = () => JSON.stringify([box.value, box.selectionStart, box.selectionEnd]);

  /**
   * @param {string} phrase
   * @param {string} language
   */
  async function hear(phrase, language) {
    let answer;
    let asked;
    do {
      asked = place();
      answer = await call("dictation/hear", { state, phrase, language, moved: asked !== left });
    } while (asked !== place());
    state = answer.state;
    for (const { kind, text, erase } of answer.steps) {
      if (kind === "stop") stream?.stop();
      const typed = kind === "enter" ? "\n" : text;
      const erased = erase ? [...box.value.slice(0, box.selectionStart)].slice(-erase).join("") : "";
      if (typed || erased) box.setRangeText(typed, box.selectionStart - erased.length, box.selectionEnd, "end");
    }
    left = place();
    if (box.selectionEnd === box.value.length) box.scrollTop = box.scrollHeight;
    if (!answer.state.asleep || answer.message) status.textContent = answer.message || "Listening.";
  }

  async function start() {
    const complain = (/** @type {Error | string} */ error) => void note(problem, error);
    complain("");
    try {
      stream = await listenForPhrases((phrase, language) => {
        queue = queue.then(() => hear(phrase, language)).catch(complain);
      }, complain);
    } catch (error) {
      return complain(error);
    }
    state = {};
    show(true);
    box.focus();
    stream.done
      .catch(complain)
      .then(() => queue)
      .then(() => show(false));
  }

  async function stop() {
    stream?.stop();
    // `start` reports how it ends.
    await stream?.done.catch(() => {});
  }

  /** @param {boolean} listening */
  function show(listening) {
    if (!listening) stream = undefined;
    relabel(toggle, listening ? "Stop" : START, listening ? "stop" : "microphone");
    showMicrophone("dictation", listening);
    status.textContent = listening ? "Listening." : "";
  }

  return [h("label.studio-field", {}, box), h("div.studio-row", {}, toggle, status), problem];
}
