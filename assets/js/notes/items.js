// Drawing notes and answers. Each item is a button that goes to its supporting line.

import { clock, h } from "../kit/dom.js";
import { note, noteBox } from "../kit/notice.js";

const HEADINGS = { summary: "Summary", decision: "Decisions", action: "Action items" };

/**
 * @typedef {{ kind: string, text: string, quote: string, start_s: number, speaker: string, owner: string,
 *   due: string }} Item
 * @typedef {{ question: string, model: string, items: Item[], stale: boolean, caveats: string[] }} Written
 * @typedef {(seconds: number) => unknown} Visit
 */

/**
 * @param {Written} notes
 * @param {Visit} visit
 * @param {Node | false} again a button that writes them again
 */
export function drawNotes(notes, visit, again) {
  const sections = Object.entries(HEADINGS).map(([kind, name]) => {
    const items = notes.items.filter((item) => item.kind === kind);
    return section(name, h("h4", {}, name), drawItems(items, visit, "None found."));
  });
  return [staleNote(notes, again), ...sections, credit(notes)];
}

/**
 * @param {Written} answer
 * @param {Visit} visit
 * @param {Node | false} again
 * @param {Node} remove
 */
export function drawAnswer(answer, visit, again, remove) {
  const head = h("div.notes-head", {}, h("h4", { dir: "auto" }, answer.question), remove);
  const items = drawItems(answer.items, visit, "No answer was found in the transcript.");
  return section(answer.question, head, staleNote(answer, again), items, credit(answer, false));
}

/**
 * @param {string} label
 * @param {...(Node | false)} content
 */
function section(label, ...content) {
  return h("div.notes-section", { role: "group", ariaLabel: label }, ...content);
}

/**
 * @param {Item[]} items
 * @param {Visit} visit
 * @param {string} empty
 */
function drawItems(items, visit, empty) {
  if (!items.length) return h("p.studio-muted", {}, empty);
  const draw = (/** @type {Item} */ { text, quote, start_s: at, speaker, owner, due }) =>
    h(
      "button.notes-item",
      { type: "button", title: quote, onclick: (/** @type {MouseEvent} */ event) => event.detail > 1 || visit(at) },
      h("span", { dir: "auto" }, owner && h("b", {}, `${owner}: `), text, due && ` (${due})`),
      " ",
      h(
        "span.notes-quote",
        { dir: "auto" },
        h("span.found-time", {}, clock(at)),
        " ",
        speaker && `${speaker}: `,
        quote,
      ),
    );
  return h("div.doc-rows", {}, ...items.map(draw));
}

/**
 * @param {Written} written
 * @param {Node | false} again
 */
function staleNote({ stale, caveats }, again) {
  if (!stale) return false;
  const box = note(noteBox(), caveats[0], "warning");
  box.role = "status";
  if (again) box.append(" ", again);
  return box;
}

/** @param {Written} written */
function credit({ model, stale, caveats }, named = true) {
  const text = [named && `Written by ${model}. Check each item against its line.`, ...caveats.slice(stale ? 1 : 0)];
  return text.some(Boolean) && h("p.studio-muted", {}, text.filter(Boolean).join(" "));
}
