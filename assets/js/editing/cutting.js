// Cutting and restoring the selected words.

import { button, h, relabel } from "../kit/dom.js";
import { guarded } from "../kit/notice.js";

const SHORTCUT = "Ctrl+Shift+X";
const ONLY_TEXT = "Deleting changes only the text. To take words out of the sound too, undo this and use Cut.";

/** @typedef {import("../document/text.js").Selected} Selected */

/**
 * @param {object} given
 * @param {import("../document/text.js").DocumentText} given.text
 * @param {import("./struck.js").Struck} given.struck
 * @param {() => boolean} given.possible whether this transcript's words can be cut
 * @param {(name: string, values: Record<string, unknown>) => Promise<unknown>} given.edit
 * @param {(message: string) => unknown} given.say
 * @param {HTMLElement} given.problem
 */
export function cutting({ text, struck, possible, edit, say, problem }) {
  const line = (/** @type {number} */ number) => /** @type {any} */ (text.lines[number]);
  const change = guarded(problem, async (/** @type {"cut" | "restore"} */ name) => {
    if (!text.selected) return;
    const { first, from, last, to } = widened(text.selected);
    const [start, end] = [line(first).text.slice(0, from), line(last).text.slice(0, to)];
    await edit(name, { start: [first, start], end: [last, end] });
    // The selection's colour would hide what has changed.
    text.element.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
    say(name === "cut" ? "Cut. Click struck words to restore them." : "Restored.");
  });
  const cut = button("Cut", () => change("cut"), { icon: "cut", kind: "quiet" });
  const restore = button("Restore", () => change("restore"), { icon: "undo", kind: "quiet" });
  cut.title = `Take this out of the sound (${SHORTCUT})`;
  restore.title = `Put this back into the sound (${SHORTCUT})`;
  const hint = h("p.studio-muted", { role: "status" });
  text.addEventListener("select", () => text.selected || hint.replaceChildren());

  /** A caret stands for the cut that it is in, or else for its line. */
  function widened(/** @type {Selected} */ selected) {
    const { first, from, last, to } = selected;
    if (first !== last || from !== to) return selected;
    const around = struck.spans(line(first), first).find(([start, end]) => start <= from && from <= end);
    return { first, last, from: around?.[0] ?? 0, to: around?.[1] ?? line(first).text.length };
  }

  /** Fit the buttons to the selection. */
  function update(/** @type {Selected} */ selected) {
    const { first, from, last, to } = widened(selected);
    const caret = first === last && selected.from === selected.to;
    let [anyKept, anyCut] = [false, false];
    for (let number = first; number <= last; number += 1) {
      const [start, end] = [number === first ? from : 0, number === last ? to : line(number).text.length];
      const spans = struck.spans(line(number), number);
      anyKept ||= line(number).text ? Boolean(struck.kept(line(number), number, start, end)) : !spans.length;
      anyCut ||= spans.some(([a, b]) => a === b || (a < end && b > start));
    }
    cut.hidden = !possible() || !anyKept;
    restore.hidden = !anyCut || (caret && anyKept);
    relabel(cut, caret ? "Cut line" : "Cut", "cut");
  }

  return {
    buttons: [cut, restore],
    hint,
    update,
    /**
     * @param {KeyboardEvent} event
     * @param {Selected} selected
     */
    onKey({ key, ctrlKey, metaKey, shiftKey, repeat }, { first, from, last, to }) {
      if (!possible()) return false;
      const words = first !== last || /\S\s+\S/.test(line(first).text.slice(from, to));
      if (words && text.typing && ["Backspace", "Delete"].includes(key)) hint.textContent = ONLY_TEXT;
      if (!((ctrlKey || metaKey) && shiftKey && key.toLowerCase() === "x")) return false;
      if (!repeat) (cut.hidden ? restore : cut).click();
      return true;
    },
  };
}
