// Dialogs, confirmation before a deletion or a replacement, and Undo after it.

import { button, h } from "./dom.js";
import { guarded, note, noteBox } from "./notice.js";

/** What a form's action returns to keep its dialog open. */
export const STAY_OPEN = Symbol();

/**
 * A dialog that is removed when it closes. Esc closes it, and restores the focus.
 * @param {string} title
 * @param {...Node} content
 * @returns {HTMLDialogElement}
 */
export function dialog(title, ...content) {
  const element = h("dialog.studio-dialog", { ariaLabel: title }, h("h2", { dir: "auto" }, title), ...content);
  element.addEventListener("close", () => element.remove());
  document.querySelector(".gradio-container")?.append(element);
  element.showModal();
  return element;
}

/**
 * A form in a dialog, which stays open and shows the error if `act` fails.
 * @param {string} title
 * @param {string} verb
 * @param {() => unknown} act
 * @param {...(Node | false | "")} content
 */
export function form(title, verb, act, ...content) {
  const [problem, submit] = [noteBox(), button(verb, () => {}, { type: "submit", kind: "primary" })];
  const cancel = button("Cancel", () => element.close());
  const onsubmit = guarded(problem, async (/** @type {Event} */ event) => {
    event.preventDefault();
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    try {
      if ((await act()) === STAY_OPEN) return;
    } finally {
      element.ariaBusy = "false";
    }
    element.close("done");
  });
  const buttons = h("div.studio-row.end", {}, cancel, submit);
  const element = dialog(title, h("form.studio-stack", { onsubmit }, ...content, problem, buttons));
  return element;
}

/**
 * Ask for confirmation, and then run `act`. If that fails, the dialog stays open and shows the error.
 * @param {string} question names what would be lost or changed
 * @param {string} verb the label of the confirm button
 * @param {(answer: string) => unknown} act
 * @param {{ detail?: string, label?: string, value?: string }} [more] with `label`, it asks for a name
 * @returns {Promise<boolean>} whether it was done
 */
export function ask(question, verb, act, { detail = "", label = "", value = "" } = {}) {
  const input = h("input", { type: "text", value, dir: "auto" });
  const field = label && h("label.studio-field", {}, h("span", {}, label), input);
  const element = form(question, verb, () => act(input.value), detail && h("p", {}, detail), field);
  if (!label) element.querySelector("[type=submit]")?.classList.replace("primary", "danger");
  input.select();
  return new Promise((resolve) => element.addEventListener("close", () => resolve(element.returnValue === "done")));
}

/**
 * Say in `box` what was just replaced, with a button that puts it back.
 * @param {HTMLElement} box from `noteBox`
 * @param {string} message
 * @param {() => unknown} undo
 */
export function offerUndo(box, message, undo) {
  box.replaceChildren(
    `${message} `,
    button("Undo", () => withRetry(box, undo, "Undo")),
  );
  Object.assign(box, { className: "studio-note info", hidden: false });
}

/**
 * Run `work`. If it fails, `box` shows the error, with a button that runs it again.
 * @param {HTMLElement} box
 * @param {() => unknown} work
 */
export async function withRetry(box, work, label = "Try again") {
  note(box, "");
  try {
    await work();
  } catch (error) {
    note(box, error).append(
      " ",
      button(label, () => withRetry(box, work, label)),
    );
  }
}
