// A transcript's lines, a page at a time: to search, to hear and to correct.

import { button, clock, composing, h, offer, select } from "../kit/dom.js";

const PAGE = 200;

/** @typedef {{ text: string, start: number, end: number }} Line */

export class Lines {
  /** @type {Line[]} */
  all = [];
  /** @type {number[]} Those that match the search. */
  found = [];
  /** @type {RegExp | null} */
  sought = null;
  /** @type {Map<number, HTMLElement>} */
  rows = new Map();
  /** @type {number[]} Those whose correction is not saved. */
  flagged = [];
  playable = false;
  // The line last heard or corrected, which stays in view when a search ends.
  touched = 0;
  // What a line said when it got the caret.
  before = "";

  /** @param {{ onPlay: (number: number, alone: boolean) => unknown, onEdit: (number: number) => unknown }} handlers */
  constructor({ onPlay, onEdit }) {
    this.onPlay = onPlay;
    this.onEdit = onEdit;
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
    return this.all.flatMap(({ text }) => text.trim() || []).join("\n");
  }

  /**
   * @param {Line[]} lines
   * @param {boolean} playable
   * @param {number} at the line to show
   */
  open(lines, playable, at) {
    Object.assign(this, { all: lines, playable, touched: at });
    this.search("");
  }

  /** @param {string} query */
  search(query) {
    const escaped = query.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    this.sought = escaped ? new RegExp(escaped, "giu") : null;
    this.found = [...this.all.keys()].filter(
      (number) => !this.sought || this.all[number].text.search(this.sought) >= 0,
    );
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
    this.empty.textContent = this.all.length ? "No line has that." : "No speech was found.";
    this.draw(0);
    if (!this.sought) this.reveal(this.touched);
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
    const boxes = this.sought ? [...this.rows.values()].map((row) => row.lastChild) : [];
    const matches = boxes.flatMap((box) =>
      [...(box?.textContent ?? "").matchAll(/** @type {RegExp} */ (this.sought))].map(({ index, 0: match }) =>
        stretch(/** @type {Node} */ (box?.firstChild), index, index + match.length),
      ),
    );
    light("transcript-match", matches);
  }

  /** @param {number[]} numbers */
  flag(numbers) {
    this.flagged = numbers;
    for (const [number, row] of this.rows)
      row.lastElementChild?.setAttribute("aria-invalid", `${numbers.includes(number)}`);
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
      if (this.playable) this.onPlay(number, alone);
    };
    const box = h("div", { role: "textbox", ariaLabel: `Line at ${time}`, dir: "auto" }, line.text);
    try {
      box.contentEditable = "plaintext-only";
    } catch {
      // Firefox before 136. Only the text is ever read from it.
      box.contentEditable = "true";
    }
    const start = h("button", { type: "button", ariaLabel: `Play from ${time}`, ariaDisabled: !this.playable }, time);
    start.onclick = () => play(false);
    // Moving the caret inside a line does not play it again. Nor does a finger that scrolls.
    let fresh = false;
    box.onpointerdown = () => (fresh = box !== document.activeElement);
    box.onclick = () => fresh && play(true);
    box.onfocus = () => (this.before = line.text);
    box.oninput = () => {
      if (line.text === box.textContent) return;
      line.text = box.textContent;
      this.touched = number;
      this.onEdit(number);
    };
    box.onkeydown = (/** @type {KeyboardEvent} */ event) => {
      if (composing(event) || !["Enter", "Escape"].includes(event.key)) return;
      event.preventDefault();
      if (event.key === "Escape") box.textContent = this.before;
      box.oninput();
      start.focus();
    };
    return h("li", {}, start, box);
  }

  /**
   * Mark the line and the word that are being heard.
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
    const [text, said] = [this.rows.get(number)?.lastChild?.firstChild, begun.join("").trim()];
    // The times are those of the stored words, which a line being corrected no longer has.
    const fits = text && said && text.textContent?.startsWith(said);
    const first = said.length - (begun.at(-1)?.trim().length ?? 0);
    light("transcript-word", fits ? [stretch(text, first, said.length)] : []);
  }
}

/**
 * @param {Node} text
 * @param {number} start
 * @param {number} end
 */
function stretch(text, start, end) {
  const range = new Range();
  range.setStart(text, start);
  range.setEnd(text, end);
  return range;
}

/**
 * @param {string} name
 * @param {Range[]} ranges
 */
function light(name, ranges) {
  CSS.highlights?.set(name, new Highlight(...ranges));
}
