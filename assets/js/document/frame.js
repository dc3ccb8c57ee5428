// The screen around a document: its title and main action, tools, messages, side panel and player.

import { ask } from "../kit/ask.js";
import { button, h } from "../kit/dom.js";

const QUIET = { iconOnly: true, kind: "quiet" };

/** @typedef {Node | false | null} Part */

/**
 * @param {object} given
 * @param {"Transcript" | "Project"} given.kind
 * @param {import("./text.js").DocumentText} given.text
 * @param {ReturnType<typeof import("./player.js").documentPlayer>} given.sound
 * @param {ReturnType<typeof import("./find.js").finder>} given.find
 * @param {string} given.sideLabel what the side panel holds, for the button that opens it on a phone
 * @param {() => unknown} given.onBack
 * @param {(title: string, seen: string) => Promise<unknown>} given.onRename
 * @param {(forward: boolean) => unknown} given.onStep undo or redo
 * @param {() => unknown} given.onPlaySelection
 * @param {{ actions: Part[], tools: Part[], messages: Part[], side: Part[], foot: Part[] }} given.parts
 */
export function documentFrame({ kind, text, sound, find, sideLabel, parts, ...handlers }) {
  const title = h("h2", { dir: "auto", tabIndex: -1, ondblclick: rename });
  const [about, status] = [h("p.doc-about.studio-muted"), h("p.doc-status.studio-muted", { role: "status" })];
  const undo = button("Undo", () => handlers.onStep(false), { icon: "undo", repeats: true, ...QUIET });
  const redo = button("Redo", () => handlers.onStep(true), { icon: "redo", repeats: true, ...QUIET });
  const opener = button(sideLabel, () => showSide(opener.ariaExpanded !== "true"), { icon: "list", ...QUIET });
  opener.classList.add("doc-side-opener");
  const side = h("div.doc-side", { role: "group", ariaLabel: sideLabel }, ...parts.side);
  const body = h("div.doc-body", {}, sound.picture.element, text.element, side);
  const back = button(`All ${kind.toLowerCase()}s`, handlers.onBack, { icon: "back", ...QUIET });
  const tools = h("div.doc-tools", {}, ...find.controls, ...parts.tools, status, undo, redo, opener);
  const element = h(
    "section.doc",
    { ariaLabel: kind, hidden: true, onkeydown },
    h("div.doc-head", {}, back, h("div.doc-name", {}, title, about), h("div.studio-row", {}, ...parts.actions)),
    h("div.doc-messages", {}, ...parts.messages),
    h("div.doc-sheet", {}, tools, find.panel, body, h("div.doc-foot", {}, ...parts.foot), sound.element),
  );
  showSide(false);

  function showSide(/** @type {boolean} */ open) {
    opener.ariaExpanded = String(open);
    body.classList.toggle("side-open", open);
  }

  function rename() {
    let seen = title.textContent;
    // After a refusal the dialog stays open, and the title behind it is the newer one.
    const act = (/** @type {string} */ name) => handlers.onRename(name, seen).finally(() => (seen = title.textContent));
    return ask(`Rename “${seen}”`, "Rename", act, { label: `${kind} name`, value: seen });
  }

  function onkeydown(/** @type {KeyboardEvent} */ event) {
    const [key, command] = [event.key.toLowerCase(), (event.ctrlKey || event.metaKey) && !event.altKey];
    const inField = event.target instanceof HTMLInputElement || event.target instanceof HTMLTextAreaElement;
    if (event.target instanceof HTMLTextAreaElement) return;
    if (command && key === "f") find.focus();
    else if (command && !inField && ["z", "y"].includes(key)) handlers.onStep(key === "y" || event.shiftKey);
    else if (command && key === "enter" && !sound.element.hidden) playOrPause();
    else if (key === " " && [text.element, title].includes(event.target)) sound.player.toggle.click();
    else return;
    event.preventDefault();
  }

  function playOrPause() {
    if (sound.player.playing || !text.selected) sound.player.toggle.click();
    else handlers.onPlaySelection();
  }

  return {
    element,
    title,
    about,
    status,
    rename,
    showSide,
    /** Focus the title, unless the user has gone on to something else while the document was opening. */
    focus() {
      const { activeElement } = document;
      if (activeElement === document.body || !activeElement?.checkVisibility()) title.focus();
    },
    /** @param {{ undo: string, redo: string }} steps what each would do, if anything */
    showSteps(steps) {
      const lost = (!steps.undo && document.activeElement === undo) || (!steps.redo && document.activeElement === redo);
      Object.assign(undo, { disabled: !steps.undo, title: steps.undo && `Undo ${steps.undo} (Ctrl+Z)` });
      Object.assign(redo, { disabled: !steps.redo, title: steps.redo && `Redo ${steps.redo} (Ctrl+Shift+Z)` });
      // A disabled button gets no keys, so the shortcuts would stop working.
      if (lost) text.element.focus({ preventScroll: true });
    },
  };
}

/**
 * A part of the side panel.
 * @param {string} title
 * @param {...Part} content
 * @returns {HTMLElement}
 */
export function sidePanel(title, ...content) {
  return h("div.doc-panel", { role: "group", ariaLabel: title }, h("h3", {}, title), ...content);
}
