// What the browser keeps across reloads and restarts: drafts, settings and what is open.
// Each browser tab has its own, and a new one starts from the last saved values.

import { note, noteBox } from "./notice.js";

const PREFIX = "speech-studio:";
const FULL = "This is too long for the browser to keep, so a reload would lose it.";

/** @param {() => Storage} storage throws if the browser has disabled storage */
function memory(storage) {
  return {
    recall(/** @type {string} */ key, /** @type {any} */ otherwise = null) {
      try {
        const text = storage().getItem(PREFIX + key);
        return text === null ? otherwise : JSON.parse(text);
      } catch {
        return otherwise;
      }
    },
    /** @returns {boolean} whether there was room */
    remember(/** @type {string} */ key, /** @type {unknown} */ value) {
      try {
        storage().setItem(PREFIX + key, JSON.stringify(value ?? null));
        return true;
      } catch {
        return false;
      }
    },
  };
}

/** Storage that only this browser tab sees. */
export const own = memory(() => sessionStorage);
/** Storage that all browser tabs share. It holds unsent changes, for example. */
export const shared = memory(() => localStorage);
const UNREAD = Symbol();

/**
 * @param {string} key
 * @param {any} [otherwise]
 */
export function recall(key, otherwise = null) {
  let value = own.recall(key, UNREAD);
  if (value === UNREAD) own.remember(key, (value = shared.recall(key)));
  return value ?? otherwise;
}

/**
 * @param {string} key
 * @param {unknown} value
 * @returns {boolean} whether there was room
 */
export function remember(key, value) {
  return own.remember(key, value) && shared.remember(key, value);
}

/**
 * Set a field, ours or Gradio's, as if it had been typed in.
 * @param {any} input
 * @param {string | number | boolean} value
 */
export function fill(input, value) {
  input[input.type === "checkbox" ? "checked" : "value"] = value;
  for (const name of ["input", "change"]) input.dispatchEvent(new Event(name, { bubbles: true }));
}

/**
 * Restore a field's saved value, and save every change.
 * @param {any} input
 * @param {string} key
 */
export function keep(input, key) {
  const [kept, warning] = [recall(key), noteBox()];
  if (kept !== null && (!input.options || [...input.options].some(({ value }) => value === kept))) fill(input, kept);
  input.addEventListener("input", () => {
    if (remember(key, input.type === "checkbox" ? input.checked : input.value)) warning.remove();
    else input.closest("label").after(note(warning, FULL, "warning"));
  });
}
