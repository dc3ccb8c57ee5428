// What the browser keeps across reloads and restarts: drafts, settings and what is open.

import { note, noteBox } from "./dom.js";

const PREFIX = "speech-studio:";
const FULL = "This is too long for the browser to keep, so a reload would lose it.";

/**
 * @param {string} key
 * @param {any} [otherwise]
 */
export function recall(key, otherwise = null) {
  try {
    return JSON.parse(localStorage.getItem(PREFIX + key) ?? "null") ?? otherwise;
  } catch {
    return otherwise;
  }
}

/**
 * @param {string} key
 * @param {unknown} value
 * @returns {boolean} whether there was room
 */
export function remember(key, value) {
  try {
    localStorage.setItem(PREFIX + key, JSON.stringify(value ?? null));
    return true;
  } catch {
    return false;
  }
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
 * Give a field the value that it had, and keep every change.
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
