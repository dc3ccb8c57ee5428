// After a correction, buttons that add its names and terms to the vocabulary.

import { button, h } from "../kit/dom.js";
import { guarded } from "../kit/notice.js";
import { call } from "../kit/server.js";
import { addTerms } from "../listening/vocabulary.js";

const AFTER_MS = 500;

/**
 * @param {HTMLElement} problem
 * @param {(message: string) => unknown} say
 */
export function termSuggestions(problem, say) {
  const element = h("div.studio-row");
  let [timer, turn] = [0, 0];

  function offer(/** @type {string} */ term) {
    const add = guarded(problem, async () => {
      await addTerms([term]);
      offered.remove();
      say(`“${term}” is in your vocabulary.`);
    });
    const offered = button(`Add “${term}” to the vocabulary`, add);
    return offered;
  }

  function clear() {
    clearTimeout(timer);
    element.replaceChildren();
    return ++turn;
  }

  return {
    element,
    clear,
    /**
     * @param {string} before
     * @param {string} after
     */
    show(before, after) {
      const mine = clear();
      timer = setTimeout(async () => {
        const terms = await call("transcribe/new_terms", { before, after }).catch(() => []);
        if (mine === turn) element.replaceChildren(...terms.map(offer));
      }, AFTER_MS);
    },
  };
}
