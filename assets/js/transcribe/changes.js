// Edits other than typing: split, join, replace, set the speaker, show fillers, undo and redo.

import { counted } from "../document/words.js";
import { guarded } from "../kit/notice.js";

/** @typedef {import("../document/text.js").Selected} Selected */

/**
 * @param {object} given
 * @param {import("../document/text.js").DocumentText} given.text
 * @param {{ show: (before: string, after: string) => void, clear: () => unknown }} given.suggestions
 * @param {HTMLElement} given.problem
 * @param {(message: string) => unknown} given.say
 * @param {(name: string, values: Record<string, unknown>) => Promise<any>} given.edit
 */
export function changes({ text, suggestions, problem, say, edit }) {
  /** @type {Promise<unknown>} Edits run in sequence, since each may renumber the lines. */
  let last = Promise.resolve();
  const inTurn =
    (/** @type {(given?: any) => Promise<unknown>} */ work) =>
    (/** @type {any} */ given = null) =>
      (last = last.then(() => guarded(problem, work)(given)));

  const split = inTurn(async () => {
    if (!text.selected) return;
    const { first: number, from } = text.selected;
    await edit("split", { number, before: text.lines[number].text.slice(0, from) });
    text.visit(number + 1, 0);
  });
  const join = inTurn(async () => {
    if (!text.selected) return;
    const number = text.selected.first;
    const above = text.lines[number - 1]?.text.trim();
    await edit("join", { number });
    text.visit(number - 1, above.length);
  });

  return {
    split,
    join,
    replace: inTurn(async (/** @type {Map<number, string>} */ texts) => {
      const [[number, after]] = texts;
      const before = text.lines[number].text;
      await edit("reword", { texts: Object.fromEntries(texts) });
      suggestions.show(before, after);
      say(`Replaced in ${counted(texts.size, "line")}.`);
    }),
    step: inTurn(async (/** @type {boolean} */ forward) => {
      const { typing } = text;
      const first = await edit("step", { forward });
      if (first === null) return;
      suggestions.clear();
      say(forward ? "Redone." : "Undone.");
      if (typing) text.visit(first, Infinity);
      else text.reveal(first);
    }),
    showFillers: inTurn((/** @type {boolean} */ wanted) => edit("show_fillers", { wanted })),
    /**
     * @param {KeyboardEvent} event
     * @param {Selected} selected
     */
    onKey({ key, shiftKey, repeat }, { first, to }) {
      if (!text.typing) return false;
      if (key === "Enter" && shiftKey) split();
      else if (key === "Backspace" && !repeat && first > 0 && to === 0) join();
      else return false;
      return true;
    },
  };
}
