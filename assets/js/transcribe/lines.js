// A transcript's lines, shown a page at a time, to search, play and correct.

import { button, clock, composing, h, offer, select } from "../kit/dom.js";
import { speakersOf, tinted } from "./speakers.js";

const PAGE = 200;
// A sentinel for the speaker list. No real name contains a line break.
export const NEW_SPEAKER = "\n";

/**
 * @typedef {object} Line
 * @property {string} text
 * @property {number} start
 * @property {number} end
 * @property {string} speaker
 * @property {string} language its name, where it is not the transcript's main one
 * @property {boolean} hesitates whether it has hidden fillers
 * @property {[string, number][]} uncertain each low-confidence word, and its count earlier in the line
 */
/** @typedef {{ pattern: RegExp | null, onlyUncertain: boolean, replacing: boolean }} Filter */
/**
 * @typedef {object} Handlers
 * @property {(number: number, alone: boolean) => unknown} onPlay
 * @property {(number: number, previous: string) => unknown} onEdit
 * @property {(number: number, speaker: string) => unknown} onSpeaker
 * @property {(number: number) => unknown} onReplace
 * @property {() => unknown} onSplit
 * @property {() => unknown} onJoin
 */

export class Lines {
  /** @type {Line[]} */
  all = [];
  /** @type {number[]} The numbers of the lines that match the search. */
  found = [];
  /** @type {Filter} */
  filter = { pattern: null, onlyUncertain: false, replacing: false };
  /** @type {string[]} */
  speakers = [];
  /** @type {Map<number, HTMLElement>} */
  rows = new Map();
  /** @type {number[]} The numbers of the lines whose correction is not saved. */
  flagged = [];
  playable = false;
  // The line last played or edited, which stays in view when a search ends.
  touched = 0;
  // The line's text when it received focus, which Escape restores.
  before = "";
  // The text before the caret, in the line last touched.
  left = "";

  /** @param {Handlers} handlers */
  constructor(handlers) {
    this.handlers = handlers;
    document.addEventListener("selectionchange", () => this.noteCaret());
    this.list = h("ol.transcript-lines", { ariaLabel: "Lines" });
    this.empty = h("p.studio-empty");
    this.parts = select("Part");
    this.parts.input.onchange = () => this.draw(this.page);
    this.earlier = button("Earlier", () => this.draw(this.page - 1));
    this.later = button("Later", () => this.draw(this.page + 1));
    this.pager = h("div.studio-row.transcript-pager", {}, this.earlier, this.parts.element, this.later);
    this.element = h("div", {}, this.list, this.empty, this.pager);
  }

  get page() {
    return Number(this.parts.input.value);
  }

  get text() {
    const said = this.all.filter(({ text }) => text.trim());
    return said.map(({ speaker, text }) => (speaker ? `${speaker}: ` : "") + text.trim()).join("\n");
  }

  /**
   * @param {Line[]} lines
   * @param {boolean} playable
   * @param {number} at the line to show
   * @param {Filter} filter
   */
  open(lines, playable, at, filter) {
    const touched = Math.max(0, Math.min(at, lines.length - 1));
    Object.assign(this, { all: lines, playable, touched, left: "", speakers: speakersOf(lines) });
    this.search(filter);
  }

  /**
   * The same transcript after an edit. The view stays where it is.
   * @param {Line[]} lines
   */
  update(lines) {
    const [{ page }, { scrollTop }] = [this, this.list];
    this.open(lines, this.playable, this.touched, this.filter);
    if (page !== this.page) this.draw(page);
    this.list.scrollTop = scrollTop;
  }

  /** @param {Filter} filter */
  search(filter) {
    const { pattern, onlyUncertain } = (this.filter = filter);
    const wanted = (/** @type {Line} */ line) =>
      (!pattern || line.text.search(pattern) >= 0) && (!onlyUncertain || uncertainSpans(line).length > 0);
    this.found = [...this.all.keys()].filter((number) => wanted(this.all[number]));
    /** @type {[string, string][]} */
    const parts = [];
    for (let first = 0; first < this.found.length; first += PAGE) {
      const last = this.found[Math.min(first + PAGE, this.found.length) - 1];
      parts.push([`${clock(this.all[this.found[first]].start)} to ${clock(this.all[last].end)}`, `${parts.length}`]);
    }
    offer(this.parts.input, parts, "0");
    this.pager.hidden = parts.length < 2;
    this.empty.hidden = this.found.length > 0;
    this.list.hidden = !this.found.length;
    this.empty.textContent = this.all.length ? "No matching lines." : "No speech was found.";
    this.draw(0);
    if (!pattern && !onlyUncertain) this.reveal(this.touched);
  }

  /** @param {number} page */
  draw(page) {
    const last = this.parts.input.length - 1;
    this.parts.input.value = String(Math.max(0, Math.min(page, last)));
    this.earlier.disabled = this.page === 0;
    this.later.disabled = this.page >= last;
    const numbers = this.found.slice(this.page * PAGE, (this.page + 1) * PAGE);
    this.rows = new Map(numbers.map((number) => [number, this.row(number)]));
    this.list.replaceChildren(...this.rows.values());
    this.list.scrollTop = 0;
    this.flag(this.flagged);
    this.highlight();
  }

  highlight() {
    const { pattern } = this.filter;
    const ranges = (/** @type {(line: Line) => number[][]} */ spans) =>
      [...this.rows.keys()].flatMap((number) =>
        spans(this.all[number]).map(([a, b]) => textRange(this.box(number), a, b)),
      );
    const matches = (/** @type {Line} */ { text }) =>
      pattern ? [...text.matchAll(pattern)].map(({ index, 0: match }) => [index, index + match.length]) : [];
    setHighlight("transcript-match", ranges(matches));
    setHighlight("transcript-uncertain", ranges(uncertainSpans));
  }

  /**
   * @param {number} number
   * @returns {any}
   */
  box(number) {
    return this.rows.get(number)?.querySelector("[role=textbox]");
  }

  noteCaret() {
    const [box, selection] = [this.box(this.touched), getSelection()];
    if (!selection?.focusNode || !box?.contains(selection.focusNode)) return;
    const range = new Range();
    range.setStart(box, 0);
    range.setEnd(selection.focusNode, selection.focusOffset);
    this.left = range.toString();
  }

  /**
   * Go to a line, and with `offset`, put the caret there.
   * @param {number} number
   * @param {number} [offset]
   */
  visit(number, offset) {
    this.touched = number;
    if (!this.rows.has(number)) this.reveal(number);
    const box = this.box(number);
    box?.scrollIntoView({ block: "nearest" });
    if (!box || offset === undefined) return;
    box.focus();
    const { startContainer, startOffset } = textRange(box, offset, offset);
    getSelection()?.collapse(startContainer, startOffset);
  }

  /** @param {number[]} numbers */
  flag(numbers) {
    this.flagged = numbers;
    for (const number of this.rows.keys()) this.box(number).setAttribute("aria-invalid", `${numbers.includes(number)}`);
  }

  /** @param {number} number */
  reveal(number) {
    const index = this.found.indexOf(number);
    if (index >= 0 && !this.rows.has(number)) this.draw(Math.floor(index / PAGE));
    const row = this.rows.get(number);
    if (row) this.list.scrollTop = row.offsetTop - this.list.clientHeight / 3;
  }

  /** @param {number} number */
  row(number) {
    const line = this.all[number];
    const time = clock(Math.floor(line.start));
    const play = (/** @type {boolean} */ alone) => {
      this.touched = number;
      if (this.playable) this.handlers.onPlay(number, alone);
    };
    const box = h("div", { role: "textbox", ariaLabel: `Line at ${time}`, dir: "auto" }, line.text);
    if (line.hesitates) box.dataset.hint = "Only a filler";
    try {
      box.contentEditable = "plaintext-only";
    } catch {
      // Firefox before 136 lacks that mode. This is safe, since only `textContent` is read.
      box.contentEditable = "true";
    }
    const start = h("button", { type: "button", ariaLabel: `Play from ${time}`, ariaDisabled: !this.playable }, time);
    start.onclick = () => play(false);
    // Play only on the click that focuses the line, not on later clicks or a touch scroll.
    let fresh = false;
    box.onpointerdown = () => (fresh = box !== document.activeElement);
    box.onclick = () => fresh && play(true);
    box.onfocus = () => Object.assign(this, { before: line.text, touched: number });
    box.oninput = () => {
      if (line.text === box.textContent) return;
      const previous = line.text;
      line.text = box.textContent;
      this.touched = number;
      this.highlight();
      this.handlers.onEdit(number, previous);
    };
    box.onkeydown = (/** @type {KeyboardEvent} */ event) => {
      if (composing(event)) return;
      this.noteCaret();
      const joins = event.key === "Backspace" && !event.repeat && number && !this.left && getSelection()?.isCollapsed;
      if (!joins && !["Enter", "Escape"].includes(event.key)) return;
      event.preventDefault();
      if (joins) return this.handlers.onJoin();
      if (event.key === "Enter" && (event.shiftKey || event.ctrlKey || event.metaKey)) return this.handlers.onSplit();
      if (event.key === "Escape") box.textContent = this.before;
      box.oninput();
      start.focus();
    };
    const { pattern, replacing } = this.filter;
    return h(
      "li",
      {},
      start,
      this.speakers.length > 0 && this.chooser(number, time),
      box,
      line.language && h("span.studio-tag", {}, line.language),
      pattern &&
        replacing &&
        button("Replace", () => this.handlers.onReplace(number), { ariaLabel: `Replace at ${time}` }),
    );
  }

  /**
   * @param {number} number
   * @param {string} time
   */
  chooser(number, time) {
    const { speaker } = this.all[number];
    const options = this.speakers.map((name) => new Option(name, name));
    const ends = [new Option("Nobody", ""), new Option("Someone new…", NEW_SPEAKER)];
    const list = h("select", { ariaLabel: `Speaker at ${time}` }, ...options, ...ends);
    list.value = speaker;
    list.onchange = () => {
      const wanted = list.value;
      list.value = speaker;
      this.touched = number;
      this.handlers.onSpeaker(number, wanted);
    };
    list.classList.toggle("same", this.all[number - 1]?.speaker === speaker);
    return tinted(list, this.speakers.indexOf(speaker));
  }

  /**
   * Highlight the line and the word that are playing.
   * @param {number} number -1 for none
   * @param {string[]} begun its words so far
   * @param {boolean} follow whether to bring a new line into view
   */
  mark(number, begun, follow) {
    const [marked, typing] = [this.list.querySelector(".playing"), document.activeElement?.role === "textbox"];
    if (this.rows.get(number) !== marked) {
      marked?.classList.remove("playing");
      if (number >= 0 && follow && !typing) this.reveal(number);
      this.rows.get(number)?.classList.add("playing");
    }
    const [text, said] = [this.box(number), begun.join("").trim()];
    // Word times belong to the stored text, so skip the highlight if the line has been edited.
    const fits = text && said && text.textContent?.startsWith(said);
    const first = said.length - (begun.at(-1)?.trim().length ?? 0);
    setHighlight("transcript-word", fits ? [textRange(text, first, said.length)] : []);
  }
}

/**
 * The character ranges of low-confidence words. A corrected word no longer matches.
 * @param {Line} line
 */
function uncertainSpans({ text, uncertain }) {
  return uncertain.flatMap(([word, before]) => {
    const parts = text.split(word);
    const start = parts.slice(0, before + 1).join(word).length;
    return parts.length > before + 1 ? [[start, start + word.length]] : [];
  });
}

/**
 * A DOM range for character offsets. Typing may split a line's text over several nodes.
 * @param {Node} box
 * @param {number} start
 * @param {number} end
 */
function textRange(box, start, end) {
  const [range, walker] = [new Range(), document.createTreeWalker(box, NodeFilter.SHOW_TEXT)];
  range.selectNodeContents(box);
  for (let [node, at] = [walker.nextNode(), 0]; node; node = walker.nextNode()) {
    const after = at + (node.nodeValue?.length ?? 0);
    if (at <= start && start <= after) range.setStart(node, start - at);
    if (at <= end && end <= after) range.setEnd(node, end - at);
    at = after;
  }
  return range;
}

/**
 * @param {string} name
 * @param {Range[]} ranges
 */
function setHighlight(name, ranges) {
  CSS.highlights?.set(name, new Highlight(...ranges));
}
