// The text box. Replacing its text with a sample or a reused take can be undone, even after a reload.

import { offerUndo } from "../kit/ask.js";
import { button, find } from "../kit/dom.js";
import { fill, keep, recall, remember } from "../kit/memory.js";
import { note, noteBox } from "../kit/notice.js";
import { SAMPLES } from "./samples.js";

const KEY = "speak replaced";

/** @param {(settings: Record<string, any>) => Promise<unknown>} restore puts settings back */
export function speakDraft(restore) {
  /** @type {HTMLTextAreaElement} */
  const input = find("#speak-text textarea");
  const undoBox = noteBox();
  /** @type {{ text: string, by: string, settings?: Record<string, any> } | null} */
  let replaced = null;

  function hold(/** @type {typeof replaced} */ old) {
    remember(KEY, (replaced = old));
    if (!old) return note(undoBox, "");
    const start = old.text.length > 40 ? `${old.text.slice(0, 40).trimEnd()}…` : old.text;
    offerUndo(undoBox, `Your text “${start}” was replaced.`, () => {
      hold(null);
      // If the user has typed since, Undo offers that text back in turn.
      if (input.value === old.by) fill(input, old.text);
      else replace(old.text);
      return old.settings && restore(old.settings);
    });
    undoBox.append(
      " ",
      button("Dismiss", () => hold(null)),
    );
  }

  /**
   * @param {string} text
   * @param {Record<string, any>} [settings] the current settings, if they are about to be replaced too
   * @returns {boolean} whether its Undo puts those settings back
   */
  function replace(text, settings) {
    const old = input.value;
    if (replaced?.by === old) hold({ ...replaced, by: text, settings: replaced.settings ?? settings });
    else if (old.trim() && old !== text && !Object.values(SAMPLES).includes(old))
      hold({ text: old, by: text, settings });
    fill(input, text);
    return replaced?.settings === settings;
  }

  input.dir = "auto";
  keep(input, "speak text");
  hold(recall(KEY));
  return { input, undoBox, replace };
}
