// Showing, opening and exporting what the Library holds, on any tab.

import { ask } from "./kit/ask.js";
import { clock, h } from "./kit/dom.js";
import { icon } from "./kit/icons.js";
import { Player } from "./kit/player.js";
import { call, download } from "./kit/server.js";
import { goTo } from "./kit/tabs.js";

const AUDIO_FORMATS = ["mp3", "wav", "flac", "opus"];
/** @type {Record<string, string>} */
const FORMAT_HINTS = {
  mp3: "Plays anywhere",
  wav: "For editing",
  flac: "Lossless",
  opus: "Smallest",
  txt: "Plain text",
  docx: "Word document",
  srt: "Subtitles",
  vtt: "Subtitles for the web",
  json: "With word times",
};
const NAMED_BY_CHARS = 50;

/**
 * @typedef {object} Item
 * @property {"take" | "project" | "transcript"} kind
 * @property {string} id
 * @property {string} created
 * @property {string} title
 * @property {number} seconds
 * @property {string[]} facts
 * @property {string} [audio]
 * @property {string} [text] its opening words, if they are not its title
 * @property {string} [name] the name that the user gave a take
 * @property {string[]} [formats] of a transcript
 */

/** @param {{ title: string }} item */
export function shortTitle({ title }) {
  return title.length > NAMED_BY_CHARS ? `${title.slice(0, NAMED_BY_CHARS).trimEnd()}…` : title;
}

/** "Today", "Yesterday" or the date. */
export function dayOf(/** @type {string} */ created) {
  const [date, yesterday] = [new Date(created), new Date()];
  if (date.toDateString() === yesterday.toDateString()) return "Today";
  yesterday.setDate(yesterday.getDate() - 1);
  if (date.toDateString() === yesterday.toDateString()) return "Yesterday";
  return date.toLocaleDateString(undefined, { dateStyle: "medium" });
}

/** @param {Item} item */
export function about({ facts, seconds, created }, when = dayOf(created)) {
  return [...facts, seconds > 0 && clock(seconds), when].filter(Boolean).join(" · ");
}

/** A button that plays the item, or else its icon. */
export function leadOf(/** @type {Item} */ item) {
  const { audio: url, seconds } = item;
  if (url) return new Player(`“${shortTitle(item)}”`, { compact: true, url, seconds }).element;
  return h("span.studio-badge", {}, icon(item.kind === "project" ? "book" : "document"));
}

export function openItem(/** @type {Item} */ { kind, id }) {
  goTo({ take: "speak", project: "script", transcript: "transcribe" }[kind], { [kind]: id });
}

/** Put a take's text, and the settings that were chosen for it, on the Speak tab. */
export async function reuse(/** @type {string} */ id) {
  const take = await call("speak/take", { id });
  if (!take) throw new Error("That take is no longer in the library.");
  goTo("speak", { text: take.text, settings: take.settings });
}

/**
 * @param {Item} item
 * @param {() => unknown} onRenamed
 */
export function askToRename(item, onRenamed) {
  const { kind, id, name = item.title } = item;
  const act = (/** @type {string} */ title) => call("library/rename", { kind, id, title }).then(onRenamed);
  return ask(`Rename “${shortTitle(item)}”`, "Rename", act, { label: "Name", value: name });
}

/** @typedef {Pick<Item, "kind" | "id" | "formats" | "name">} Exported */

export function exportAs(/** @type {Exported} */ { kind, id, name }, /** @type {string} */ format) {
  return download(`/studio/${kind}s/${id}.${format}`, name && `${name}.${format}`);
}

/**
 * The items of a take's or a transcript's Export menu.
 * @param {Exported} item
 * @returns {import("./kit/menu.js").MenuItem[]}
 */
export function exportItems(item) {
  return (item.formats ?? AUDIO_FORMATS).map((format) => ({
    label: format === "opus" ? "Opus" : format.toUpperCase(),
    hint: FORMAT_HINTS[format],
    act: () => exportAs(item, format),
  }));
}
