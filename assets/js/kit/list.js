// A list of rows. Unchanged rows are not redrawn, so they keep their focus and go on playing.

import { h } from "./dom.js";

/**
 * @typedef {object} Row
 * @property {string} title
 * @property {string} [about] a line below the title
 * @property {() => unknown} [open] makes the title a button
 * @property {boolean} [current]
 * @property {Node | null | false} [lead] before the title, such as a player
 * @property {(Node | null | false | "")[]} [actions]
 * @property {(Node | null | undefined | false | "")[]} [below]
 * @property {boolean} [working] shows a bar, which follows the item's `job`
 */

/**
 * @template {{ id: string | number, job?: any }} Item
 * @param {string} label
 * @param {(item: Item) => Row} describe
 * @returns {{ element: HTMLElement, show: (items: Item[], empty?: string) => void }}
 */
export function list(label, describe) {
  const [rows, nothing] = [h("ul.studio-list", { ariaLabel: label }), h("p.studio-empty", { hidden: true })];
  /** @type {Map<Item["id"], { content: string, element: HTMLElement }>} */
  let shown = new Map();

  function show(/** @type {Item[]} */ items, empty = "") {
    const before = shown;
    const focused = [...before].find(([, row]) => row.element.contains(document.activeElement))?.[0];
    shown = new Map();
    for (const item of items) {
      const content = JSON.stringify(item, (key, value) => (key === "fraction" ? 0 : value));
      const old = before.get(item.id);
      const row = old?.content === content ? old : { content, element: draw(item.id, describe(item)) };
      const bar = row.element.querySelector("progress");
      if (bar && item.job?.fraction) bar.value = item.job.fraction;
      shown.set(item.id, row);
    }
    for (const [id, row] of before) if (shown.get(id) !== row) row.element.remove();
    [...shown.values()].forEach(({ element }, index) => {
      if (rows.children[index] !== element) rows.insertBefore(element, rows.children[index] ?? null);
    });
    if (focused !== undefined && !rows.contains(document.activeElement)) {
      (shown.get(focused)?.element ?? rows).querySelector("button")?.focus({ preventScroll: true });
    }
    Object.assign(nothing, { textContent: empty, hidden: items.length > 0 || !empty });
  }

  return { element: h("div", {}, rows, nothing), show };
}

/**
 * @param {string | number} id
 * @param {Row} row
 */
function draw(id, { title, about, open, current, lead, actions = [], below = [], working }) {
  const name = h(open ? "button.studio-title" : "span.studio-title", { dir: "auto", onclick: open }, title);
  return h(
    "li",
    { dataset: { id }, ariaCurrent: current ? "true" : null },
    h(
      "div.studio-item",
      {},
      lead,
      h("div.studio-words", {}, name, about && h("span.studio-muted", { dir: "auto" }, about)),
      actions.some(Boolean) && h("div.studio-row", {}, ...actions),
    ),
    working && h("progress", { ariaLabel: title }),
    ...below,
  );
}
