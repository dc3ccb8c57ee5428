// Making elements. Strings always become text, never markup.

import { icon } from "./icons.js";

/**
 * `h("button.studio-button", { onclick }, "Save")`. Children that are null or false are left out.
 * @param {string} selector a tag, and any classes
 * @param {Record<string, any>} [properties]
 * @param {...(Node | string | null | false | undefined)} children
 * @returns {any}
 */
export function h(selector, { dataset = {}, ...properties } = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  Object.assign(element.dataset, dataset);
  element.append(...children.flatMap((child) => child || []));
  return element;
}

/**
 * @param {string} selector
 * @returns {any}
 */
export function find(selector) {
  return document.querySelector(selector);
}

/**
 * Wrap `action` so that it does nothing while the promise that it last returned is pending.
 * Meanwhile `element` is marked as busy. It is not disabled, which would take the focus from it.
 * @template {unknown[]} A
 * @param {HTMLElement} element
 * @param {(...given: A) => unknown} action
 */
export function once(element, action) {
  return async (/** @type {A} */ ...given) => {
    if (element.ariaBusy === "true") return;
    const result = action(...given);
    if (!(result instanceof Promise)) return;
    element.ariaBusy = element.ariaDisabled = "true";
    try {
      await result;
    } finally {
      element.ariaBusy = element.ariaDisabled = null;
    }
  };
}

/**
 * A button that ignores clicks while its action is under way, and the second click of a double click.
 * @param {string} label
 * @param {(event: MouseEvent) => unknown} onclick is under way until the promise that it returns settles
 * @param {Record<string, any>} [properties] `kind` is any of primary, danger, quiet and large. `icon` names an icon,
 *   and `iconOnly` hides the label. `repeats` lets every click count, as for Undo or Next.
 */
export function button(label, onclick, { kind = "", icon: picture, iconOnly, repeats, ...properties } = {}) {
  const element = h("button.studio-button", { type: "button" });
  element.classList.add(...kind.split(" ").filter(Boolean));
  element.classList.toggle("icon-only", Boolean(iconOnly));
  relabel(element, label, picture);
  const act = repeats ? onclick : once(element, onclick);
  element.onclick = (/** @type {MouseEvent} */ event) => {
    if (event.detail > 1 && !repeats) event.preventDefault();
    else act(event);
  };
  element.onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.repeat && event.key === "Enter" && !repeats) event.preventDefault();
  };
  return Object.assign(element, properties);
}

/**
 * Change a button's label and icon.
 * @param {HTMLElement} element
 * @param {string} label
 * @param {import("./icons.js").IconName} [picture]
 */
export function relabel(element, label, picture) {
  const iconOnly = element.classList.contains("icon-only");
  if (iconOnly) element.ariaLabel = element.title = label;
  const text = iconOnly ? "" : label;
  if (element.textContent === text && element.dataset.icon === (picture ?? "")) return;
  element.dataset.icon = picture ?? "";
  element.replaceChildren(...(picture ? [icon(picture)] : []), text);
}

/**
 * A dropdown with a label.
 * @param {string} label
 * @param {[label: string, value: string][]} [choices]
 * @returns {{ element: HTMLElement, input: HTMLSelectElement }}
 */
export function select(label, choices = []) {
  const input = h("select", { ariaLabel: label });
  offer(input, choices);
  return { element: h("label.studio-field", {}, h("span", {}, label), input), input };
}

/**
 * Replace a dropdown's options, keeping the selection if it is still among them.
 * @param {HTMLSelectElement} input
 * @param {[label: string, value: string][]} choices
 */
export function offer(input, choices, value = input.value) {
  input.replaceChildren(...choices.map(([label, id]) => new Option(label, id, false, id === value)));
}

/**
 * A number that may be left empty. `read()` gives null then, and throws if it is out of range.
 * @param {string} label
 * @param {{ min: number, max: number, step?: number | string, placeholder?: string }} limits
 */
export function number(label, limits) {
  /** @type {HTMLInputElement} */
  const input = h("input", { type: "number", step: "any", ...limits });
  const read = () => {
    if (!input.validity.valid) throw new Error(`${label}: give a number from ${limits.min} to ${limits.max}.`);
    return input.value === "" ? null : input.valueAsNumber;
  };
  return { element: h("label.studio-field", {}, h("span", {}, label), input), input, read };
}

/**
 * @param {string} label
 * @returns {{ element: HTMLElement, input: HTMLInputElement }}
 */
export function checkbox(label, checked = false) {
  const input = h("input", { type: "checkbox", checked });
  return { element: h("label.studio-check", {}, input, label), input };
}

/**
 * A collapsible panel. Gradio's accordion does not render its fields until it is opened.
 * @param {string} title
 * @param {...Node} content
 * @returns {HTMLDetailsElement}
 */
export function fold(title, ...content) {
  return h("details.studio-card.studio-fold", {}, h("summary", {}, title), h("div.studio-stack", {}, ...content));
}

/** Text whose parts in backticks are shown as code. */
export function prose(text = "") {
  return text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

/**
 * Copy text, and return whether that worked. The clipboard API needs localhost or HTTPS.
 * @param {string} text
 */
export async function copied(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    return false;
  }
}

/**
 * Whether a key press belongs to an input method (IME). Safari shows that only by key code 229.
 * @param {KeyboardEvent} event
 */
export function composing(event) {
  return event.isComposing || event.keyCode === 229;
}

/** @param {number} seconds */
export function clock(seconds) {
  const whole = Math.round(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const two = (/** @type {number} */ value) => String(value).padStart(2, "0");
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}
