// What will be said: the text after normalisation, as words or as phonemes.

import { button, checkbox, h } from "../kit/dom.js";
import { guarded } from "../kit/notice.js";
import { call } from "../kit/server.js";

/**
 * @param {() => string} text
 * @param {() => Promise<Record<string, any>>} settings
 * @param {HTMLElement} problem where a failure shows
 */
export function readingCard(text, settings, problem) {
  let turn = 0;
  const [phonemes, said] = [checkbox("As phonemes"), h("div")];
  const close = button("Close", () => (element.hidden = true), { icon: "close", iconOnly: true, kind: "quiet" });
  const top = h("div.studio-row.speak-foot", {}, h("h2", {}, "What will be said"), close);
  const element = h("div.studio-card", { hidden: true }, top, said, phonemes.element);
  const show = guarded(problem, async () => {
    const mine = ++turn;
    said.replaceChildren(h("p.studio-muted", {}, "Reading…"));
    const asked = { options: await settings(), text: text(), phonemes: phonemes.input.checked };
    const { spoken, more } = await call("speak/reading", asked).catch((error) => {
      [phonemes.input.checked, element.hidden] = [false, true];
      throw error;
    });
    if (mine !== turn) return;
    const lines = spoken.map((/** @type {string} */ line) => h("li", { dir: "auto" }, line));
    said.replaceChildren(h("ol", {}, ...lines), more ? `And ${more} more.` : "");
    element.hidden = false;
    element.scrollIntoView({ block: "nearest" });
  });
  phonemes.input.onchange = show;
  return { element, show, refresh: () => element.hidden || show() };
}
