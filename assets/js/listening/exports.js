// Copying a transcript, and downloading it in each format.

import { button, copied, h } from "../kit/dom.js";
import { guarded, toast } from "../kit/notice.js";
import { download } from "../kit/server.js";

const FORMATS = {
  txt: "Plain text",
  docx: "Word document",
  srt: "Subtitles",
  vtt: "Subtitles for the web",
  json: "Text with word times",
};
const COPIED_MS = 1500;

/** @param {string} text */
async function copyText(text) {
  if (!(await copied(text))) throw new Error("The browser would not copy. Download the text instead.");
}

/**
 * @param {string} id
 * @param {string} format
 */
function urlOf(id, format) {
  return `/studio/transcripts/${encodeURIComponent(id)}.${format}`;
}

/**
 * The items of an Export menu.
 * @param {string} id
 * @param {() => string} text what Copy takes
 * @param {() => unknown} [beforeExport] is waited for, so that no export overtakes a correction
 * @returns {import("../kit/menu.js").MenuItems}
 */
export function exportItems(id, text, beforeExport = () => {}) {
  const files = Object.entries(FORMATS).map(([format, name]) => ({
    label: `${name} (${format.toUpperCase()})`,
    async act() {
      await beforeExport();
      await download(urlOf(id, format));
    },
  }));
  return [{ label: "Copy the text", act: () => copyText(text()).then(() => toast("Copied.", "info")) }, "-", ...files];
}

/**
 * @param {HTMLElement} problem where a failure shows
 * @param {() => string} text what Copy takes
 */
export function exportButtons(problem, text) {
  let id = "";
  const copy = button(
    "Copy",
    guarded(problem, async () => {
      await copyText(text());
      copy.textContent = "Copied";
      setTimeout(() => (copy.textContent = "Copy"), COPIED_MS);
    }),
  );
  const save = guarded(problem, (/** @type {string} */ format) => download(urlOf(id, format)));
  const files = Object.entries(FORMATS).map(([format, title]) =>
    button(format.toUpperCase(), () => save(format), { title, ariaLabel: `Download ${format.toUpperCase()}` }),
  );
  const element = h("div.studio-row", { hidden: true }, copy, ...files);
  return {
    element,
    /**
     * @param {boolean} hasText
     * @param {string} [stored] the transcript's id, once it is in the library
     */
    show(hasText, stored = "") {
      id = stored;
      element.hidden = !hasText;
      for (const file of files) file.hidden = !id;
    },
  };
}
