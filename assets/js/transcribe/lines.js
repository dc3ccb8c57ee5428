// A stored transcript's lines, as the document view shows them.

import { clock } from "../kit/dom.js";

// A paragraph ends at a pause this long, or at the first full stop after it has lasted this long.
const [PAUSE_S, PARAGRAPH_S] = [2, 30];

/**
 * @typedef {object} Stored
 * @property {string} text
 * @property {number} start
 * @property {number} end
 * @property {string} speaker
 * @property {string} language its name, where it is not the transcript's main one
 * @property {boolean} hesitates whether it has hidden fillers
 * @property {[string, number][]} uncertain each low-confidence word, and its count earlier in the line
 */
/** @typedef {Stored & import("../document/paragraphs.js").Line} Line */

/**
 * @param {Stored[]} stored
 * @returns {Line[]}
 */
export function linesOf(stored) {
  let began = 0;
  return stored.map((line, key) => {
    const before = stored[key - 1];
    const long = line.start - began > PARAGRAPH_S * (/[.!?…。！？]\W*$/.test(before?.text) ? 1 : 2);
    const opens = !before || before.speaker !== line.speaker || line.start - before.end >= PAUSE_S || long;
    if (opens) began = line.start;
    const hint = line.hesitates ? "Only a filler" : undefined;
    return { ...line, key, opens, hint, tag: line.language, label: `Line at ${clock(Math.floor(line.start))}` };
  });
}

/** @param {{ speaker: string }[]} lines */
export function speakersOf(lines) {
  return [...new Set(lines.map(({ speaker }) => speaker))].filter(Boolean);
}

/** @param {{ speaker: string, text: string }[]} lines */
export function plainText(lines) {
  const said = lines.filter(({ text }) => text.trim());
  return said.map(({ speaker, text }) => (speaker ? `${speaker}: ` : "") + text.trim()).join("\n");
}

/**
 * The character ranges of low-confidence words. A corrected word no longer matches.
 * @param {Stored} line
 */
export function uncertainSpans({ text, uncertain }) {
  return uncertain.flatMap(([word, before]) => {
    const parts = text.split(word);
    const start = parts.slice(0, before + 1).join(word).length;
    return parts.length > before + 1 ? [[start, start + word.length]] : [];
  });
}
