// The text box. Texts that a sample or a reused take replaced are kept, even across a reload.

import { offerUndo } from "../kit/ask.js";
import { button, find } from "../kit/dom.js";
import { fill, keep, recall, remember } from "../kit/memory.js";
import { note, noteBox } from "../kit/notice.js";
import { shortTitle } from "../takes.js";
import { SAMPLES } from "./samples.js";

const KEY = "speak earlier texts";
const KEPT = 10;

/** @typedef {{ text: string, settings?: Record<string, any> }} Earlier */

/** @param {(settings: Record<string, any>) => Promise<unknown>} restore puts settings back */
export function speakDraft(restore) {
  /** @type {HTMLTextAreaElement} */
  const input = find("#speak-text textarea");
  const undoBox = noteBox();
  /**
   * `earlier` is newest first. `given` is the text that the page put in the box, which is not the user's work.
   * @type {{ earlier: Earlier[], given: string, offered: boolean }}
   */
  let state = recall(KEY, { earlier: [], given: "", offered: false });
  const isOwn = (/** @type {string} */ text) =>
    text.trim() !== "" && text !== state.given && !Object.values(SAMPLES).includes(text);
  const quoted = (/** @type {Earlier} */ { text }) => `“${shortTitle({ title: text })}”`;

  function update(/** @type {Partial<typeof state>} */ changes) {
    remember(KEY, (state = { ...state, ...changes }));
    const [newest] = state.earlier;
    if (!newest || !state.offered) return void note(undoBox, "");
    offerUndo(undoBox, `Your text ${quoted(newest)} was replaced.`, () => bringBack(newest));
    undoBox.append(" ", button("Dismiss", dismiss, { kind: "quiet" }));
  }

  function dismiss() {
    update({ offered: false });
  }

  function bringBack(/** @type {Earlier} */ wanted) {
    // What the user has typed since is kept in its turn.
    const typed = isOwn(input.value) && input.value !== wanted.text ? [{ text: input.value }] : [];
    update({ earlier: [...state.earlier.filter((one) => one !== wanted), ...typed], given: "" });
    fill(input, wanted.text);
    return wanted.settings && restore(wanted.settings);
  }

  /**
   * @param {string} text
   * @param {Record<string, any>} [settings] the current settings, if they are about to be replaced too
   * @returns {boolean} whether its Undo puts those settings back
   */
  function replace(text, settings) {
    const old = input.value;
    const held = isOwn(old) && old !== text;
    const earlier = [{ text: old, settings }, ...state.earlier.filter((one) => one.text !== old)].slice(0, KEPT);
    update(held ? { earlier, given: text, offered: true } : { given: text });
    fill(input, text);
    return held;
  }

  input.dir = "auto";
  keep(input, "speak text");
  update({});
  return {
    input,
    undoBox,
    replace,
    dismiss,
    /** @returns {import("../kit/menu.js").MenuItem[]} */
    menuItems: () =>
      state.earlier.map((one) => ({ label: `Bring back ${quoted(one)}`, icon: "undo", act: () => bringBack(one) })),
  };
}
