// Large buttons for a choice between jobs, and a row of small ones for a choice between views.

import { button, h } from "./dom.js";
import { icon } from "./icons.js";

/**
 * @param {{ label: string, about: string, icon: import("./icons.js").IconName }} job
 * @param {() => unknown} onclick
 */
export function tile({ label, about, icon: name }, onclick) {
  const words = h("span.studio-words", {}, h("span.studio-title", {}, label), " ", h("span.studio-muted", {}, about));
  return h("button.studio-tile", { type: "button", onclick }, h("span.studio-badge", {}, icon(name)), words);
}

/**
 * Buttons of which one is pressed. `choose` presses one, and calls `onChoose`.
 * @param {string} label
 * @param {Record<string, string>} choices labels by value
 * @param {(value: string) => unknown} onChoose
 */
export function segments(label, choices, onChoose) {
  const buttons = Object.fromEntries(
    Object.entries(choices).map(([value, text]) => [value, button(text, () => choose(value), { repeats: true })]),
  );
  function choose(/** @type {string} */ wanted) {
    for (const [value, one] of Object.entries(buttons)) one.ariaPressed = String(value === wanted);
    return onChoose(wanted);
  }
  const element = h("div.studio-segments", { role: "group", ariaLabel: label }, ...Object.values(buttons));
  return { element, buttons, choose };
}
