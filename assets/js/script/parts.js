// Choosing the optional parts of an imported file, such as notes.

import { checkbox, h } from "../kit/dom.js";
import { shared } from "../kit/memory.js";

export const FORMATS = "Text, Markdown, EPUB, DOCX, ODT, RTF, PDF or a saved web page.";
const KEY = "script include";
const PARTS = [
  ["notes", "Notes, after each chapter"],
  ["front-matter", "Front and back matter"],
  ["whole-page", "A web page's menus and the rest"],
];

/** The checkboxes remember their last state. */
export function partChoice() {
  const boxes = PARTS.map(([part, label]) => ({ part, ...checkbox(label, shared.recall(KEY, []).includes(part)) }));
  const chosen = () => boxes.filter(({ input }) => input.checked).map(({ part }) => part);
  const element = h(
    "div.script-parts",
    { role: "group", ariaLabel: "Also read", onchange: () => shared.remember(KEY, chosen()) },
    h("span.studio-muted", {}, "Also read"),
    ...boxes.map((box) => box.element),
  );
  return { element, chosen };
}
