// Grouping a document's lines into paragraphs, and drawing one.

import { clock, h } from "../kit/dom.js";
import { menu } from "../kit/menu.js";
import { tinted } from "./speakers.js";

// A longer paragraph is broken, so that no part of a document is slow to draw.
const MOST_LINES = 60;

/**
 * A sentence or a subtitle: the unit that is edited, played and given to a speaker.
 * @typedef {object} Line
 * @property {number} key stays the same for as long as it is the same line
 * @property {string} text
 * @property {string} label its name for screen readers
 * @property {string} speaker
 * @property {boolean} opens whether a paragraph starts with it
 * @property {number} [heading] 1 for a chapter's title, and 2 for a subheading
 * @property {string} [section] a title that is shown above it, and is not part of the text
 * @property {number | null} [start] in seconds, if the document has a clock
 * @property {string} [beside] text for a second column, such as the line that it translates
 * @property {string} [state] a word for CSS: `todo`, `flagged` or `invalid`
 * @property {string} [tag] a few words after it, such as its language
 * @property {string} [hint] shown while it is empty
 */
/** @typedef {{ first: number, lines: Line[] }} Paragraph */

/** @param {Line[]} lines */
export function paragraphsOf(lines) {
  /** @type {Paragraph[]} */
  const paragraphs = [];
  lines.forEach((line, first) => {
    const last = paragraphs.at(-1);
    if (!last || line.opens || last.lines.length >= MOST_LINES) paragraphs.push({ first, lines: [line] });
    else last.lines.push(line);
  });
  return paragraphs;
}

/**
 * What a paragraph's elements depend on. Everything else is changed in place by `paint`, which keeps the caret.
 * @param {import("./text.js").DocumentText} view
 * @param {Paragraph} paragraph
 */
export function layoutOf(view, { first, lines }) {
  const shapes = lines.map(({ key, speaker, tag }) => [key, speaker, view.speakers.indexOf(speaker), tag]);
  const { heading, section, start, beside } = lines[0];
  return JSON.stringify([shapes, heading, section, start, beside, nameAt(view, first)]);
}

/**
 * The name to show before a line. The narrator is named only after someone else.
 * @param {import("./text.js").DocumentText} view
 * @param {number} number
 */
function nameAt({ lines, nobody }, number) {
  const { speaker, heading } = lines[number];
  return speaker || (!heading && lines[number - 1]?.speaker ? nobody : "");
}

/**
 * @param {import("./text.js").DocumentText} view
 * @param {Paragraph} paragraph
 * @returns {{ element: HTMLElement, boxes: HTMLElement[] }}
 */
export function drawParagraph(view, { first, lines }) {
  const { heading, section, start, beside, key, speaker } = lines[0];
  const mixed = lines.some((line) => line.speaker !== speaker);
  const boxes = lines.map(drawLine);
  const tint = (/** @type {HTMLElement} */ element, /** @type {string} */ name) =>
    tinted(element, view.speakers.indexOf(name));

  /** The menu on a name, which applies to that speaker's lines from here on in the paragraph. */
  function nameButton(/** @type {number} */ at) {
    const name = nameAt(view, first + at);
    const end = lines.findIndex((line, index) => index > at && line.speaker !== lines[at].speaker);
    const keys = [lines[at].key, lines[(end < 0 ? lines.length : end) - 1].key];
    const items = () => view.handlers.speakerItems(view.numberOf(keys[0]), view.numberOf(keys[1]));
    const options = { className: "doc-speaker", tabIndex: -1, dir: "auto", title: "Change the speaker" };
    return name && tint(menu(name, items, options), lines[at].speaker);
  }

  const flow = lines.flatMap((line, at) => [
    at > 0 && line.speaker !== "" && line.speaker !== lines[at - 1].speaker && nameButton(at),
    tint(boxes[at], line.speaker),
    line.tag && h("span.studio-tag.doc-tag", {}, line.tag),
    at + 1 < lines.length && " ",
  ]);
  const time = typeof start === "number" && clock(Math.floor(start));
  const onclick = () => view.handlers.onPlayFrom(view.numberOf(key));
  const head = [
    nameButton(0),
    time && h("button.doc-time", { type: "button", tabIndex: -1, ariaLabel: `Play from ${time}`, onclick }, time),
  ];
  const element = h(
    "div.doc-paragraph",
    { dataset: { heading: heading ?? 0, named: Boolean(speaker) && !mixed, mixed } },
    section && h("h3.doc-section", { dir: "auto" }, section),
    head.some(Boolean) && h("div.doc-byline", {}, ...head),
    beside !== undefined && h("p.doc-beside", { dir: "auto" }, beside),
    h("p.doc-words", { dir: "auto" }, ...flow),
  );
  return { element: tint(element, speaker), boxes };
}

/** @param {Line} line */
function drawLine({ key, speaker }) {
  return setEditable(
    h("span.doc-line", { role: "textbox", tabIndex: -1, spellcheck: false, dataset: { key, named: Boolean(speaker) } }),
    true,
  );
}

/**
 * @param {HTMLElement} box
 * @param {boolean} editable
 */
export function setEditable(box, editable) {
  try {
    box.contentEditable = editable ? "plaintext-only" : "false";
  } catch {
    // Firefox before 136 lacks that mode. This is safe, since only `textContent` is read.
    box.contentEditable = "true";
  }
  return box;
}

/**
 * @param {HTMLElement} box
 * @param {Line} line
 */
export function paint(box, { text, label, state = "", hint = "Empty" }) {
  if (box.textContent !== text) box.textContent = text;
  if (box.ariaLabel === label && box.dataset.state === state && box.dataset.hint === hint) return;
  Object.assign(box, { ariaLabel: label, ariaInvalid: String(state === "invalid") });
  Object.assign(box.dataset, { state, hint });
}
