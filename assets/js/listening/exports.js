// Copy and download buttons for a transcript.

import { button, copied, h } from "../kit/dom.js";
import { guarded } from "../kit/notice.js";
import { request } from "../kit/server.js";

const FORMATS = {
  txt: "Plain text",
  docx: "A Word document",
  srt: "Subtitles",
  vtt: "Subtitles for the web",
  json: "Text with word times",
};
const COPIED_MS = 1500;
const LINK_LASTS_MS = 60_000;

/**
 * @param {HTMLElement} problem where a failure shows
 * @param {() => string} text what Copy takes
 * @param {() => unknown} [beforeExport] is waited for, so that no export overtakes a correction
 */
export function exportButtons(problem, text, beforeExport = () => {}) {
  let id = "";
  const copy = button(
    "Copy",
    guarded(problem, async () => {
      if (!(await copied(text()))) throw new Error("The browser would not copy. Download the text instead.");
      copy.textContent = "Copied";
      setTimeout(() => (copy.textContent = "Copy"), COPIED_MS);
    }),
  );
  const save = guarded(problem, async (/** @type {string} */ format) => {
    const url = `/studio/transcripts/${encodeURIComponent(id)}.${format}`;
    await beforeExport();
    const response = await request(url);
    const download = decodeURIComponent(response.headers.get("Content-Disposition")?.split("''")[1] ?? "");
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), LINK_LASTS_MS);
  });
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
