// Displaying a stored take or transcript, for the Speak and Library tabs.

import { clock, h } from "./kit/dom.js";
import { Player } from "./kit/player.js";

const AUDIO_FORMATS = { wav: "WAV", mp3: "MP3", flac: "FLAC", opus: "Opus" };
const NAMED_BY_CHARS = 50;

/**
 * @typedef {object} Item
 * @property {"take" | "transcript"} kind
 * @property {string} id
 * @property {string} created
 * @property {string} title
 * @property {number} seconds
 * @property {string[]} facts
 * @property {string} audio
 * @property {string} [text]
 * @property {string[]} [formats] of a transcript
 */

/** @param {Item} item */
export function shortTitle({ title }) {
  return title.length > NAMED_BY_CHARS ? `${title.slice(0, NAMED_BY_CHARS).trimEnd()}…` : title;
}

/** @param {Item} item */
export function about({ facts, seconds, created }) {
  const when = new Date(created).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return [...facts, clock(seconds), when].join(" · ");
}

/** @param {Item} item */
export function playButton(item) {
  return new Player(`“${shortTitle(item)}”`, { compact: true, url: item.audio, seconds: item.seconds }).element;
}

/**
 * @param {Pick<Item, "kind" | "id" | "formats">} item
 * @returns {HTMLElement[]}
 */
export function downloadLinks({ kind, id, formats }) {
  const named = formats?.map((format) => [format, format.toUpperCase()]) ?? Object.entries(AUDIO_FORMATS);
  return named.map(([format, label]) =>
    h("a.studio-button", { href: `/studio/${kind}s/${id}.${format}`, download: "" }, label),
  );
}
