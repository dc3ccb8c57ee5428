// Checking who speaks: stepping through the unsure speeches, and giving one to a speaker by a click or a digit.

import { nextButton } from "../document/find.js";
import { tinted } from "../document/speakers.js";
import { button, h, once } from "../kit/dom.js";
import { guarded } from "../kit/notice.js";
import { NARRATOR } from "../script/cast.js";

const OFFERED = 5;
// How many sentences on each side are searched for other speakers.
const REACH = 300;

/** @typedef {import("../script/lines.js").Line} Line */

/**
 * The sentences of a paragraph that have the same speaker as this one, by number.
 * @param {Line[]} lines
 * @param {number} number
 */
function speechAt(lines, number) {
  let [first, end] = [number, number + 1];
  while (!lines[first].opens) first--;
  while (end < lines.length && !lines[end].opens) end++;
  const numbers = Array.from({ length: end - first }, (_, at) => first + at);
  return numbers.filter((at) => lines[at].speaker === lines[number].speaker);
}

/**
 * A line's speaker, then those who speak nearest to it.
 * @param {Line[]} lines
 * @param {number} number
 */
function nearest(lines, number) {
  const found = new Set([lines[number].speaker]);
  for (let step = 1; step < REACH && found.size < OFFERED; step++) {
    for (const line of [lines[number - step], lines[number + step]]) if (line?.speaker) found.add(line.speaker);
  }
  return [...found].slice(0, OFFERED);
}

/** @param {import("../script/project.js").Project} project */
export function speakerCheck(project) {
  const { text } = project;
  const element = h("div.novel-speakers", { role: "group", ariaLabel: "Who says this" });
  const counter = nextButton(text, "Unsure speakers", ({ asks }) => asks);
  /** @type {Map<string, string>} The speakers on offer, by their digit. */
  let offered = new Map();
  let drawn = "";

  // With the focus on the text and no caret in it, digits choose a speaker.
  function leaveCaret() {
    text.element.focus({ preventScroll: true });
    getSelection()?.removeAllRanges();
  }

  function next() {
    leaveCaret();
    const after = text.selected?.last ?? -1;
    const later = project.lines.findIndex(({ asks }, at) => asks && at > after);
    const number = later < 0 ? project.lines.findIndex(({ asks }) => asks) : later;
    if (number >= 0) return text.visit(number);
    text.deselect();
    project.say("No unsure speakers are left.");
  }

  const choose = once(
    element,
    guarded(project.problem, async (/** @type {string} */ speaker) => {
      await project.settle();
      if (!text.selected) return;
      const speech = speechAt(project.lines, text.selected.first).map((at) => project.lines[at]);
      const wasUnsure = speech.some(({ unsure }) => unsure);
      if (!wasUnsure && speaker === speech[0].speaker) return;
      const seen = Object.fromEntries(speech.map((line) => [line.key, line.speaker]));
      await project.change("the change of speaker", "assign", { seen, speaker });
      project.say(`Given to ${speaker || "the narrator"}.`);
      if (wasUnsure) next();
      else leaveCaret();
    }),
  );

  function show() {
    const { selected } = text;
    const line = selected && selected.first === selected.last ? project.lines[selected.first] : null;
    const speakers = selected && line?.speaker && !project.state.timed ? nearest(project.lines, selected.first) : [];
    const contents = JSON.stringify([speakers, line?.unsure, text.speakers]);
    if (contents === drawn) return;
    drawn = contents;
    offered = new Map(speakers.map((speaker, at) => [`${at + 1}`, speaker]));
    if (!speakers.length) return element.replaceChildren();
    offered.set("0", "");
    const choices = [...offered].map(([digit, speaker]) => {
      const name = speaker || NARRATOR;
      const about = { ariaLabel: `Give to ${name}`, ariaPressed: String(digit === "1"), ariaKeyShortcuts: digit };
      const choice = button("", () => choose(speaker), about);
      choice.append(h("kbd", {}, digit), h("span", { dir: "auto" }, name));
      return tinted(choice, text.speakers.indexOf(speaker));
    });
    element.replaceChildren(h("span.studio-muted", {}, line?.unsure ? "Who says this?" : "Said by"), ...choices);
  }

  // A click on a button would otherwise take the caret from the text, and redraw this before the click ends.
  element.onmousedown = (/** @type {Event} */ event) => event.preventDefault();
  counter.addEventListener("click", leaveCaret);
  for (const kind of ["select", "change"]) text.addEventListener(kind, show);

  return {
    element,
    counter,
    next,
    /** @param {KeyboardEvent} event */
    onKey({ key, repeat, ctrlKey, metaKey, altKey }) {
      const speaker = offered.get(key);
      if (speaker === undefined || text.typing || ctrlKey || metaKey || altKey) return false;
      if (!repeat) choose(speaker);
      return true;
    },
  };
}
