// The question box: its text, which survives a reload, and its attachments.

import { button, composing, h } from "../kit/dom.js";
import { fill, keep } from "../kit/memory.js";

/** @param {{ onSend: () => unknown, onBegin: () => unknown, onChange: () => unknown }} handlers */
export function composer({ onSend, onBegin, onChange }) {
  /** @type {File[]} */
  let files = [];
  const text = h("textarea", { rows: 1, ariaLabel: "Question", placeholder: "Ask something", dir: "auto" });
  const picker = h("input", { type: "file", accept: "audio/*,video/*,image/*", multiple: true, hidden: true });
  const chips = h("div.studio-row.converse-files");
  keep(text, "converse draft");
  text.addEventListener("input", () => {
    if (text.value.length === 1) onBegin();
    onChange();
  });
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
      ...files.map((file) =>
        button(file.name, () => without(file), { icon: "close", ariaLabel: `Remove ${file.name}` }),
      ),
    );
    onChange();
  }

  return {
    text,
    chips: h("div", {}, chips, picker),
    attachButton: button("Attach", () => picker.click(), { icon: "attach", iconOnly: true, kind: "quiet" }),
    add: (/** @type {File[]} */ more) => attach([...files, ...more]),
    focus: () => text.focus(),
    read: () => ({ text: text.value.trim(), files }),
    /** @param {{ text: string, files: File[] }} draft */
    write(draft) {
      fill(text, draft.text);
      attach(draft.files);
    },
  };
}
