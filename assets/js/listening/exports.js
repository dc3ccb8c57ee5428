// Copying a transcript, and downloading it in each format.

import { copied } from "../kit/dom.js";
import { toast } from "../kit/notice.js";
import { download } from "../kit/server.js";

const FORMATS = {
  txt: "Plain text",
  docx: "Word document",
  srt: "Subtitles",
  vtt: "Subtitles for the web",
  json: "Text with word times",
};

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
 * @param {boolean} [edited] whether the files are to match the edited recording
 * @returns {import("../kit/menu.js").MenuItems}
 */
export function exportItems(id, text, beforeExport = () => {}, edited = false) {
  const files = Object.entries(FORMATS).map(([format, name]) => ({
    label: `${name} (${format.toUpperCase()})`,
    async act() {
      await beforeExport();
      await download(urlOf(id, format) + (edited ? "?edited=true" : ""));
    },
  }));
  return [{ label: "Copy the text", act: () => copyText(text()).then(() => toast("Copied.", "info")) }, "-", ...files];
}
