// Finding words in a document, and replacing them. Every line stays in view.

import { button, checkbox, composing, h } from "../kit/dom.js";
import { spansOf } from "./ranges.js";

const LETTER = String.raw`[\p{L}\p{M}\p{N}]`;

/**
 * @param {import("./text.js").DocumentText} text
 * @param {string} label
 * @param {(texts: Map<number, string>) => Promise<unknown>} [onReplace] gets the lines' new texts, by number
 */
export function finder(text, label, onReplace) {
  /** @type {RegExp | null} */
  let pattern = null;
  /** @type {{ number: number, span: number[] }[]} */
  let matches = [];
  let current = 0;
  const query = h("input", { type: "search", placeholder: "Search", ariaLabel: label, dir: "auto" });
  const instead = h("input", { type: "text", placeholder: "Replace with", ariaLabel: "Replace with", dir: "auto" });
  const [exact, whole] = [checkbox("Match case"), checkbox("Whole words", true)];
  const count = h("span.studio-muted.doc-count", { role: "status" });
  const arrow = { iconOnly: true, kind: "quiet", repeats: true, hidden: true };
  const steps = [
    button("Previous match", () => step(-1), { icon: "up", ...arrow }),
    button("Next match", () => step(1), { icon: "down", ...arrow }),
  ];
  const [one, all] = [button("Replace", replaceOne), button("Replace all", replaceAll)];
  const field = (/** @type {HTMLElement} */ input) => h("div.studio-field.doc-find", {}, input);
  const panel = h("div.doc-tools", { hidden: true }, field(instead), one, all, whole.element, exact.element);
  const toggle = button("Find and replace", () => showPanel(panel.hidden), {
    icon: "edit",
    iconOnly: true,
    kind: "quiet",
    ariaExpanded: "false",
    hidden: !onReplace,
  });

  function showPanel(/** @type {boolean} */ open) {
    panel.hidden = !open;
    toggle.ariaExpanded = String(open);
    if (open) (query.value ? instead : query).focus();
    search();
  }

  function search() {
    const [wanted, replacing] = [query.value.trim(), !panel.hidden];
    // Chinese, Japanese and Thai do not mark word boundaries.
    const edged = replacing && whole.input.checked && !/[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}]/u.test(wanted);
    const escaped = wanted
      .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
      .replace(/['‘’]/g, "['‘’]")
      .replace(/["“”„]/g, '["“”„]');
    const source = edged ? `(?<!${LETTER})${escaped}(?!${LETTER})` : escaped;
    pattern = wanted ? new RegExp(source, replacing && exact.input.checked ? "gu" : "giu") : null;
    recount();
    goFrom(text.top, 0);
  }

  function recount() {
    const found = (/** @type {{ text: string }} */ line, /** @type {number} */ number) =>
      spansOf(line.text, pattern).map((span) => ({ number, span }));
    matches = pattern ? text.lines.flatMap(found) : [];
    current = Math.max(0, Math.min(current, matches.length - 1));
    draw();
  }

  function draw() {
    const [at, total] = [current + 1, matches.length].map((n) => n.toLocaleString("en"));
    const words = !pattern ? "" : matches.length ? `${at} of ${total}` : "No matches";
    if (count.textContent !== words) count.textContent = words;
    for (const each of steps) each.hidden = !matches.length;
    one.disabled = all.disabled = !matches.length;
    text.highlight();
  }

  /** Go to the first match at or after a place, or else to the first of all. */
  function goFrom(/** @type {number} */ line, /** @type {number} */ offset) {
    const next = matches.findIndex(({ number, span }) => number > line || (number === line && span[0] >= offset));
    current = Math.max(0, next);
    step(0);
  }

  function step(/** @type {number} */ by) {
    if (!matches.length) return;
    current = (current + by + matches.length) % matches.length;
    text.reveal(matches[current].number);
    draw();
  }

  async function replaceOne() {
    const { number, span } = matches[current];
    const [old, put] = [text.lines[number].text, instead.value];
    await onReplace?.(new Map([[number, old.slice(0, span[0]) + put + old.slice(span[1])]]));
    goFrom(number, span[0] + put.length);
  }

  async function replaceAll() {
    const numbers = new Set(matches.map(({ number }) => number));
    const replaced = (/** @type {number} */ number) =>
      text.lines[number].text.replace(/** @type {RegExp} */ (pattern), () => instead.value);
    await onReplace?.(new Map([...numbers].map((number) => [number, replaced(number)])));
    // The button is disabled once nothing matches, and would lose the focus.
    if (all.disabled) text.element.focus({ preventScroll: true });
  }

  const onEnter = (/** @type {(event: KeyboardEvent) => unknown} */ act) => (/** @type {KeyboardEvent} */ event) => {
    if (event.key === "Enter" && !composing(event)) act(event);
  };
  query.oninput = exact.input.onchange = whole.input.onchange = search;
  query.onkeydown = onEnter(({ shiftKey }) => step(shiftKey ? -1 : 1));
  instead.onkeydown = onEnter(() => one.click());
  text.marks.match = (line, number) =>
    spansOf(line.text, pattern).filter(
      ([at]) => number !== matches[current]?.number || at !== matches[current].span[0],
    );
  text.marks.found = (_, number) => (matches[current]?.number === number ? [matches[current].span] : []);
  text.addEventListener("change", () => pattern && recount());

  return {
    controls: [field(query), count, ...steps, toggle],
    panel,
    focus: () => query.select(),
    /** @param {string} words empty to end the search */
    set(words) {
      query.value = words;
      search();
    },
  };
}

/**
 * A button that goes to the next line of some kind, and says how many there are. It is hidden if there are none.
 * @param {import("./text.js").DocumentText} text
 * @param {string} label
 * @param {(line: any) => unknown} wanted
 */
export function nextButton(text, label, wanted) {
  const count = h("span.doc-badge");
  function next() {
    const after = text.selected?.last ?? text.top - 1;
    const number = text.lines.findIndex((line, at) => at > after && wanted(line));
    text.visit(number < 0 ? text.lines.findIndex(wanted) : number);
  }
  const element = button(label, next, { kind: "quiet", repeats: true, hidden: true, title: "Go to the next one" });
  element.classList.add("doc-next");
  element.append(" ", count);
  text.addEventListener("change", () => {
    const found = text.lines.filter(wanted).length;
    count.textContent = found.toLocaleString("en");
    element.hidden = !found;
  });
  return element;
}
