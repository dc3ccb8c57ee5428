// Making elements. Strings always become text, never markup.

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
 * @param {string} label
 * @param {(event: MouseEvent) => unknown} onclick
 * @param {Record<string, any>} [properties] `kind` is primary or danger
 */
export function button(label, onclick, { kind = "", ...properties } = {}) {
  return h(`button.studio-button${kind && `.${kind}`}`, { type: "button", onclick, ...properties }, label);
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
