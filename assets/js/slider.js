// Watching a Gradio slider. An emptied field gets its last value back, where Gradio would set the minimum.

import { fill } from "./kit/memory.js";

/**
 * @param {HTMLElement} slider
 * @param {number} value the initial value
 * @param {(value: number) => unknown} onChange is called only for the user's changes, clamped to the range
 * @returns {(value: number) => void} shows another value
 */
export function watchSlider(slider, value, onChange) {
  const field = /** @type {HTMLInputElement} */ (slider.querySelector("input[type=number]"));
  const show = (/** @type {number} */ next) => fill(field, (value = next));
  slider.addEventListener("input", ({ target }) => {
    const typed = /** @type {HTMLInputElement} */ (target).valueAsNumber;
    if (Number.isNaN(typed) || typed === value) return;
    onChange((value = Math.min(Math.max(typed, Number(field.min)), Number(field.max))));
  });
  field.addEventListener("blur", () => show(value), { capture: true });
  show(value);
  return show;
}
