// Selecting several of the Library's items, to export or delete them together.

import { ask } from "../kit/ask.js";
import { button, h } from "../kit/dom.js";
import { menu } from "../kit/menu.js";
import { call } from "../kit/server.js";
import { exportAs, exportItems, shortTitle } from "../takes.js";

/** @typedef {import("../takes.js").Item} Item */

/**
 * @param {Item[]} items
 * @param {() => unknown} onDeleted
 */
export function askToDelete(items, onDeleted) {
  const counts = [...new Set(items.map(({ kind }) => kind))].map((kind) => {
    const { length } = items.filter((item) => item.kind === kind);
    return `${length} ${kind}${length > 1 ? "s" : ""}`;
  });
  const what =
    items.length > 1 ? new Intl.ListFormat("en-GB").format(counts) : `the ${items[0].kind} “${shortTitle(items[0])}”`;
  const act = () => call("library/delete", { items: items.map(({ kind, id }) => [kind, id]) }).finally(onDeleted);
  return ask(`Delete ${what}?`, "Delete", act, { detail: "This cannot be undone." });
}

/** @param {() => unknown} onDeleted */
export function selection(onDeleted) {
  /** @type {Item[]} */
  let shown = [];
  /** @type {Set<string>} */
  let ids = new Set();
  let last = "";
  const chosen = () => shown.filter(({ id }) => ids.has(id));
  const count = h("strong", { role: "status" });
  const exports = menu("Export", exportChoices, { icon: "download" });
  const element = h(
    "div.library-selection.studio-row",
    { role: "group", ariaLabel: "Selection", hidden: true },
    count,
    button("Select all", () => select(shown), { kind: "quiet" }),
    exports,
    button("Delete", () => askToDelete(chosen(), onDeleted), { icon: "trash", kind: "danger" }),
    button("Select none", () => select([]), { icon: "close", iconOnly: true, kind: "quiet" }),
  );

  /** For each kind that is selected, its formats. Each item becomes a file of its own. */
  function exportChoices() {
    const mixed = new Set(chosen().map(({ kind }) => kind)).size > 1;
    return ["take", "transcript"].flatMap((kind) => {
      const items = chosen().filter((item) => item.kind === kind);
      const all = async (/** @type {string} */ label) => {
        for (const item of items) await exportAs(item, label.toLowerCase());
      };
      const formats = items.length ? exportItems(items[0]) : [];
      return formats.map(({ label, hint }) => ({ label, hint: mixed ? `The ${kind}s` : hint, act: () => all(label) }));
    });
  }

  function select(/** @type {Item[]} */ items) {
    ids = new Set(items.map(({ id }) => id));
    for (const box of document.querySelectorAll(".library-lead input[type=checkbox]")) {
      Object.assign(box, { checked: ids.has(box.getAttribute("value") ?? "") });
    }
    count.textContent = `${ids.size} selected`;
    element.hidden = !ids.size;
    exports.hidden = items.every(({ kind }) => kind === "project");
  }

  return {
    element,
    /** A click with Shift reaches back to the last one that was clicked. */
    checkbox(/** @type {Item} */ item) {
      const onclick = (/** @type {MouseEvent} */ { shiftKey }) => {
        const ends = [item.id, shiftKey ? last : item.id].map((one) => shown.findIndex(({ id }) => id === one));
        const [from, to] = ends[1] < 0 ? [ends[0], ends[0]] : ends.sort((a, b) => a - b);
        select(shown.filter(({ id }, at) => (at >= from && at <= to ? input.checked : ids.has(id))));
        last = item.id;
      };
      const input = h("input", {
        type: "checkbox",
        value: item.id,
        ariaLabel: `Select “${shortTitle(item)}”`,
        onclick,
      });
      return h("label.studio-check", {}, input);
    },
    /** Only what is in view stays selected, so that nothing hidden is deleted. */
    among(/** @type {Item[]} */ items) {
      shown = items;
      select(chosen());
    },
  };
}
