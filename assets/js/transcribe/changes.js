// Edits other than typing: split, join, replace, set a line's speaker, undo and redo.

import { button, checkbox, h } from "../kit/dom.js";
import { guarded } from "../kit/notice.js";

/**
 * @param {object} given
 * @param {import("./lines.js").Lines} given.lines
 * @param {{ show: (before: string, after: string) => void }} given.suggestions
 * @param {HTMLElement} given.problem
 * @param {HTMLElement} given.status
 * @param {(name: string, values: Record<string, unknown>) => Promise<any>} given.edit
 * @param {(text: string) => string} given.replaced
 */
export function changes({ lines, suggestions, problem, status, edit, replaced }) {
  /** @type {Promise<unknown>} Edits run in sequence, since each may renumber the lines. */
  let last = Promise.resolve();
  const inTurn =
    (/** @type {(given?: any) => Promise<unknown>} */ work) =>
    (/** @type {any} */ given = null) =>
      (last = last.then(() => guarded(problem, work)(given)));
  const current = () => ({ number: lines.touched });

  const split = inTurn(async () => {
    const line = current();
    await edit("split", { ...line, before: lines.left });
    lines.visit(line.number + 1, 0);
  });
  const join = inTurn(async () => {
    const line = current();
    const above = lines.all[line.number - 1]?.text.trim();
    await edit("join", line);
    lines.visit(line.number - 1, above.length);
  });
  const replace = inTurn(async (/** @type {number[]} */ numbers) => {
    const texts = numbers.map((number) => [number, replaced(lines.all[number].text)]);
    const first = lines.all[numbers[0]]?.text ?? "";
    await edit("reword", { texts: Object.fromEntries(texts) });
    suggestions.show(first, replaced(first));
    status.textContent = `Replaced in ${numbers.length} ${numbers.length === 1 ? "line" : "lines"}.`;
  });
  const step = inTurn(async (/** @type {boolean} */ forward) => {
    const typing = document.activeElement?.role === "textbox";
    const first = await edit("step", { forward });
    if (first !== null) lines.visit(first, typing ? lines.all[first].text.length : undefined);
  });

  const toggleFillers = inTurn((/** @type {boolean} */ wanted) => edit("show_fillers", { wanted }));
  const fillers = checkbox("Show fillers");
  fillers.element.title = "Words such as “um”. Copies and exports follow this.";
  fillers.input.onchange = () => toggleFillers(fillers.input.checked);

  async function assign(/** @type {string} */ speaker) {
    const line = current();
    await edit("assign", { ...line, speaker });
    lines.rows.get(line.number)?.querySelector("select")?.focus();
  }

  const [undo, redo] = [button("Undo", () => step(false)), button("Redo", () => step(true))];
  const element = h(
    "div.studio-row",
    {},
    button("Split", () => split(), { title: "Split the line at the cursor (Shift+Enter)" }),
    button("Join", () => join(), { title: "Join the line to the one above (Backspace at its start)" }),
    undo,
    redo,
    fillers.element,
  );

  return {
    element,
    split,
    join,
    replace,
    assign,
    /** @param {{ undo: string, redo: string }} steps what each would do, if anything */
    show(steps) {
      element.hidden = !lines.all.length;
      Object.assign(undo, { disabled: !steps.undo, title: steps.undo && `Undo ${steps.undo} (Ctrl+Z)` });
      Object.assign(redo, { disabled: !steps.redo, title: steps.redo && `Redo ${steps.redo} (Ctrl+Shift+Z)` });
    },
    /** @param {{ hidden_fillers: number, shown_fillers: number }} counts */
    showFillers({ hidden_fillers, shown_fillers }) {
      fillers.element.hidden = !hidden_fillers && !shown_fillers;
      fillers.input.checked = !hidden_fillers;
    },
    /** @param {KeyboardEvent} event */
    onKey(event) {
      const key = event.key.toLowerCase();
      if (!(event.ctrlKey || event.metaKey) || event.altKey || !["z", "y"].includes(key)) return;
      if (event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      step(key === "y" || event.shiftKey);
    },
  };
}
