// Finding words in a transcript, and what to replace them with.

import { button, checkbox, h } from "../kit/dom.js";

const LETTER = String.raw`[\p{L}\p{M}\p{N}]`;

/** @param {{ onChange: () => unknown, onReplaceAll: () => unknown }} handlers */
export function search({ onChange, onReplaceAll }) {
  const query = h("input", { type: "search", placeholder: "Search", ariaLabel: "Search this transcript", dir: "auto" });
  const instead = h("input", { type: "text", placeholder: "Replace with", ariaLabel: "Replace with", dir: "auto" });
  const [exact, whole] = [checkbox("Match case"), checkbox("Whole words", true)];
  const [count, all] = [h("span.studio-muted", { role: "status" }), button("Replace all", replaceAll)];
  const field = (/** @type {HTMLElement} */ input) => h("div.studio-field", {}, input);
  const panel = h("div.transcript-tools", { hidden: true }, field(instead), whole.element, exact.element, all);
  const toggle = (/** @type {string} */ label, /** @type {string} */ title) => {
    const flip = () => {
      one.ariaPressed = String(one.ariaPressed !== "true");
      changed();
    };
    const one = button(label, flip, { title, ariaPressed: "false" });
    return one;
  };
  const replacing = toggle("Replace", "Find and replace");
  const onlyUncertain = toggle("Uncertain words", "Show only the lines with words that the model was unsure of");

  function changed() {
    panel.hidden = replacing.ariaPressed !== "true";
    onChange();
  }

  // Afterwards, search for the replacement to show the changed lines.
  async function replaceAll() {
    await onReplaceAll();
    if (!all.disabled) return;
    query.value = instead.value;
    changed();
  }

  query.oninput = exact.input.onchange = whole.input.onchange = changed;
  return {
    controls: [field(query), count, replacing, onlyUncertain],
    panel,
    /** @returns {import("./lines.js").Filter} */
    filter() {
      const [text, open] = [query.value.trim(), !panel.hidden];
      // Chinese, Japanese and Thai do not mark word boundaries.
      const edged = open && whole.input.checked && !/[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}]/u.test(text);
      const escaped = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/['’]/g, "['’]");
      const source = edged ? `(?<!${LETTER})${escaped}(?!${LETTER})` : escaped;
      const pattern = text ? new RegExp(source, open && exact.input.checked ? "gu" : "giu") : null;
      return { pattern, onlyUncertain: onlyUncertain.ariaPressed === "true", replacing: open };
    },
    replaced(/** @type {string} */ text) {
      return text.replace(/** @type {RegExp} */ (this.filter().pattern), () => instead.value);
    },
    /** @param {import("./lines.js").Lines} lines */
    show({ found, filter, all: every }) {
      const narrowed = filter.pattern || filter.onlyUncertain;
      count.textContent = narrowed ? `${found.length} ${found.length === 1 ? "line" : "lines"}` : "";
      all.disabled = !filter.pattern || !found.length;
      onlyUncertain.hidden = !filter.onlyUncertain && !every.some(({ uncertain }) => uncertain.length);
    },
    clear() {
      query.value = "";
      onlyUncertain.ariaPressed = "false";
    },
  };
}
