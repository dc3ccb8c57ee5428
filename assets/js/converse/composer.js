// The question box: its text, which survives a reload, and its attachments.

import { button, composing, h } from "../kit/dom.js";
import { fill, keep } from "../kit/memory.js";

/** @param {{ onSend: () => unknown, onBegin: () => unknown }} handlers */
export function composer({ onSend, onBegin }) {
  /** @type {File[]} */
  let files = [];
  const text = h("textarea", { rows: 2, ariaLabel: "Question", placeholder: "Ask something", dir: "auto" });
  const picker = h("input", { type: "file", accept: "audio/*,video/*,image/*", multiple: true, hidden: true });
  const chips = h("div.studio-row.converse-files");
  const element = h("div.studio-stack", {}, chips, h("label.studio-field", {}, text), picker);
  keep(text, "converse draft");
  text.addEventListener("input", () => text.value.length === 1 && onBegin());
  text.onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Enter" || event.shiftKey || composing(event)) return;
    event.preventDefault();
    onSend();
  };
  picker.onchange = () => {
    attach([...files, ...picker.files]);
    picker.value = "";
  };

  function attach(/** @type {File[]} */ chosen) {
    files = chosen;
    const without = (/** @type {File} */ file) => attach(files.filter((other) => other !== file));
    chips.replaceChildren(
      ...files.map((file) => button(`${file.name} ✕`, () => without(file), { ariaLabel: `Remove ${file.name}` })),
    );
  }

  return {
    element,
    attachButton: button("Attach", () => picker.click()),
    focus: () => text.focus(),
    read: () => ({ text: text.value.trim(), files }),
    /** @param {{ text: string, files: File[] }} draft */
    write(draft) {
      fill(text, draft.text);
      attach(draft.files);
    },
  };
}
