// A drop zone for files. It is a file input, so the keyboard and phones can use it too.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { guarded, noteBox } from "./notice.js";

/**
 * @param {{ label: string, hint?: string, multiple?: boolean }} wanted
 * @param {(files: File[]) => unknown} take its failure shows under the zone
 * @returns {HTMLElement & { accept: (files: File[]) => Promise<void> }} `accept` takes files from elsewhere. With none, it
 *   clears the last failure.
 */
export function dropZone({ label, hint = "", multiple = false }, take) {
  const [input, problem] = [h("input", { type: "file", multiple, ariaLabel: label }), noteBox()];
  const zone = h(
    "div.studio-drop",
    {},
    input,
    icon("upload"),
    h("strong", {}, label),
    h("span.studio-muted", {}, hint),
  );
  const accept = guarded(problem, async (/** @type {File[]} */ files) => {
    zone.classList.remove("over");
    if (files.length > 1 && !multiple) throw new Error("Add one file at a time.");
    if (!files.length) return;
    zone.ariaBusy = "true";
    try {
      await take(files);
    } finally {
      zone.ariaBusy = "false";
      input.value = "";
    }
  });
  input.onchange = () => accept([...input.files]);
  zone.ondragover = (/** @type {DragEvent} */ event) => {
    event.preventDefault();
    zone.classList.add("over");
  };
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (/** @type {DragEvent} */ event) => {
    event.preventDefault();
    accept([...(event.dataTransfer?.files ?? [])]);
  };
  return h("div", { accept }, zone, problem);
}
