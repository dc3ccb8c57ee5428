// A document's text, in flowing paragraphs. Only the blocks near the window are drawn, so its length hardly matters.

import { h } from "../kit/dom.js";
import { listen } from "./input.js";
import { drawParagraph, layoutOf, paint, paragraphsOf } from "./paragraphs.js";
import { Highlights, offsetIn, textRange } from "./ranges.js";

const BLOCK_LINES = 30;
const DRAWN_BEYOND = "900px";
// For estimating the height of a block that has not been drawn.
const [ROW_PX, CHARACTER_PX, PARAGRAPH_PX] = [28, 8, 36];
// After the user scrolls, playback leaves the view alone for this long.
const SCROLLED_MS = 4000;

/** @typedef {import("./paragraphs.js").Line} Line */
/** @typedef {{ first: number, from: number, last: number, to: number }} Selected lines, and offsets in them */
/**
 * @typedef {object} Block
 * @property {HTMLElement} element
 * @property {import("./paragraphs.js").Paragraph[]} paragraphs
 * @property {Map<string, ReturnType<typeof drawParagraph>> | null} drawn by layout
 */
/**
 * @typedef {object} Handlers
 * @property {(number: number, previous: string) => unknown} onType the line's `text` has been changed
 * @property {(event: KeyboardEvent, selected: Selected) => boolean} [onKey] returns whether it used the key
 * @property {(number: number, offset: number) => unknown} onPoint a click in a line
 * @property {(number: number) => unknown} onPlayFrom
 * @property {(first: number, last: number) => import("../kit/menu.js").MenuItems} speakerItems
 */

/** It fires `select` when the selection changes, and `change` when the lines do. */
export class DocumentText extends EventTarget {
  /** @type {Line[]} */
  lines = [];
  /** @type {string[]} In the order of their colours. */
  speakers = [];
  /** @type {Selected | null} */
  selected = null;
  /** @type {Record<string, (line: any, number: number) => number[][]>} By kind, the characters to highlight. */
  marks = {};
  /** @type {Block[]} */
  blocks = [];
  /** @type {Map<number, HTMLElement>} The lines that are drawn, by number. */
  boxes = new Map();
  /** @type {Map<number, number>} */
  numbers = new Map();
  highlights = new Highlights();
  lit = { number: -1, span: "" };
  scrolledAt = -Infinity;

  /**
   * @param {string} label
   * @param {string} nobody what to call the speaker who has no name
   * @param {Handlers} handlers
   */
  constructor(label, nobody, handlers) {
    super();
    this.nobody = nobody;
    this.handlers = handlers;
    this.page = h("div.doc-page");
    this.empty = h("p.studio-empty", { hidden: true }, "No speech was found.");
    /** @type {HTMLElement} */
    this.element = h("div.doc-text", { role: "group", ariaLabel: label, tabIndex: 0 }, this.empty, this.page);
    const options = { root: this.element, rootMargin: DRAWN_BEYOND };
    this.observer = new IntersectionObserver((entries) => this.onNear(entries), options);
    for (const kind of ["wheel", "touchmove"])
      this.element.addEventListener(kind, () => (this.scrolledAt = performance.now()), { passive: true });
    listen(this);
  }

  /** Forget the document, before showing another. */
  clear() {
    this.show([], []);
    this.empty.hidden = true;
  }

  /**
   * Show the lines, keeping the scroll position and the caret.
   * @param {Line[]} lines
   * @param {string[]} speakers
   */
  show(lines, speakers) {
    const [{ selected, typing }, before] = [this, this.lines];
    Object.assign(this, { lines, speakers, numbers: new Map(lines.map(({ key }, number) => [key, number])) });
    this.empty.hidden = lines.length > 0;
    this.arrange();
    this.redraw();
    if (selected) {
      const moved = (/** @type {number} */ number) =>
        this.numbers.get(before[number].key) ?? Math.min(number, lines.length - 1);
      const now = lines.length ? { ...selected, first: moved(selected.first), last: moved(selected.last) } : null;
      this.select(now);
      // Redrawing a line takes away its focus or its caret.
      if (now && typing && !this.hasCaret(now)) this.visit(now.last, now.to);
    }
    this.dispatchEvent(new Event("change"));
  }

  /** Divide the paragraphs among the blocks. */
  arrange() {
    /** @type {Block["paragraphs"][]} */
    const groups = [];
    for (const paragraph of paragraphsOf(this.lines)) {
      const last = groups.at(-1);
      if (last && paragraph.first - last[0].first < BLOCK_LINES) last.push(paragraph);
      else groups.push([paragraph]);
    }
    for (const { element } of this.blocks.splice(groups.length)) {
      this.observer.unobserve(element);
      element.remove();
    }
    const perRow = (this.page.clientWidth || 700) / CHARACTER_PX;
    groups.forEach((paragraphs, index) => {
      if (this.blocks[index]) {
        this.blocks[index].paragraphs = paragraphs;
        return;
      }
      const rows = paragraphs.map(({ lines }) => Math.ceil(lines.map(({ text }) => text).join(" ").length / perRow));
      const element = h("div", { dataset: { index } });
      element.style.height = `${rows.reduce((sum, count) => sum + count * ROW_PX + PARAGRAPH_PX, 0)}px`;
      this.blocks.push({ element, paragraphs, drawn: index ? null : new Map() });
      this.page.append(element);
      this.observer.observe(element);
    });
  }

  /** @param {IntersectionObserverEntry[]} entries */
  onNear(entries) {
    if (!this.element.clientHeight) return;
    for (const { target, isIntersecting, boundingClientRect } of entries) {
      const block = this.blocks[Number(/** @type {HTMLElement} */ (target).dataset.index)];
      if (block?.element !== target) continue;
      if (isIntersecting) block.drawn ??= new Map();
      else if (block.drawn && !this.holdsSelection(block)) {
        block.element.style.height = `${boundingClientRect.height}px`;
        block.element.replaceChildren();
        block.drawn = null;
      }
    }
    this.redraw();
  }

  /** @param {Block} block */
  holdsSelection({ paragraphs }) {
    const [{ selected }, last] = [this, paragraphs[paragraphs.length - 1]];
    return selected && selected.last >= paragraphs[0].first && selected.first < last.first + last.lines.length;
  }

  /** Bring the drawn blocks up to date. A paragraph whose layout is unchanged keeps its elements. */
  redraw() {
    this.boxes.clear();
    for (const block of this.blocks) {
      const { element, drawn: before } = block;
      if (!before) continue;
      const drawn = (block.drawn = new Map());
      for (const paragraph of block.paragraphs) {
        const layout = layoutOf(this, paragraph);
        const made = before.get(layout) ?? drawParagraph(this, paragraph);
        drawn.set(layout, made);
        made.boxes.forEach((box, at) => {
          paint(box, paragraph.lines[at]);
          this.boxes.set(paragraph.first + at, box);
        });
      }
      for (const [layout, old] of before) if (!drawn.has(layout)) old.element.remove();
      [...drawn.values()].forEach((made, at) => {
        if (element.children[at] !== made.element) element.insertBefore(made.element, element.children[at] ?? null);
      });
      element.style.height = "";
    }
    this.lit.span = "?";
    this.highlight();
  }

  highlight() {
    for (const [kind, spans] of Object.entries(this.marks)) {
      const ranges = [...this.boxes].flatMap(([number, box]) =>
        spans(this.lines[number], number).map(([start, end]) => textRange(box, start, end)),
      );
      this.highlights.set(kind, ranges);
    }
    const { first = -1, last = -1 } = this.selected ?? {};
    for (const [number, box] of this.boxes) {
      box.classList.toggle("selected", first <= number && number <= last);
      box.classList.toggle("playing", number === this.lit.number);
    }
  }

  /** @param {number} key */
  numberOf(key) {
    return this.numbers.get(key) ?? -1;
  }

  /** Whether the focus is in a line. */
  get typing() {
    return this.page.contains(document.activeElement) && document.activeElement?.role === "textbox";
  }

  /** The first line in view. */
  get top() {
    const edge = this.element.getBoundingClientRect().top;
    return [...this.boxes].find(([, box]) => box.getBoundingClientRect().bottom > edge)?.[0] ?? 0;
  }

  /** @param {Selected} selected */
  hasCaret({ last, to }) {
    const [box, selection] = [this.boxes.get(last), getSelection()];
    if (!box || box !== document.activeElement || !selection?.rangeCount) return false;
    const { endContainer, endOffset } = selection.getRangeAt(0);
    return offsetIn(box, endContainer, endOffset) === to;
  }

  /** @param {Selected | null} selected */
  select(selected) {
    if (JSON.stringify(selected) === JSON.stringify(this.selected)) return;
    this.selected = selected;
    this.highlight();
    this.dispatchEvent(new Event("select"));
  }

  /** End the selection and any typing. The focus stays in the text. */
  deselect() {
    this.element.focus({ preventScroll: true });
    getSelection()?.removeAllRanges();
    this.select(null);
  }

  /**
   * Scroll to a line, unless it is in view.
   * @param {number} number
   * @param {boolean} [toTop] put it at the top, even if it is in view
   */
  reveal(number, toTop = false) {
    if (!this.lines[number]) return;
    const index = this.blocks.findLastIndex(({ paragraphs }) => paragraphs[0].first <= number);
    // With its neighbours drawn too, nothing moves after the scroll.
    const missing = this.blocks.slice(Math.max(0, index - 1), index + 2).filter(({ drawn }) => !drawn);
    for (const block of missing) block.drawn = new Map();
    if (missing.length) this.redraw();
    const box = /** @type {HTMLElement} */ (this.boxes.get(number));
    const target = toTop && this.lines[number].opens ? (box.closest(".doc-paragraph") ?? box) : box;
    const [at, view] = [target.getBoundingClientRect(), this.element.getBoundingClientRect()];
    if (toTop) this.element.scrollTop += number ? at.top - view.top - 12 : -this.element.scrollTop;
    else if (at.top < view.top || at.bottom > view.bottom - ROW_PX)
      this.element.scrollTop += at.top - view.top - view.height / 3;
    // A block that was drawn here, but is not near the window, is released when it is observed afresh.
    for (const { element } of missing) {
      this.observer.unobserve(element);
      this.observer.observe(element);
    }
  }

  /**
   * Go to a line and select it. With `offset`, put the caret there.
   * @param {number} number
   * @param {number} [offset]
   */
  visit(number, offset) {
    this.reveal(number);
    const box = this.boxes.get(number);
    if (!box) return;
    const at = Math.min(offset ?? 0, this.lines[number].text.length);
    if (offset !== undefined) {
      box.focus({ preventScroll: true });
      const { startContainer, startOffset } = textRange(box, at, at);
      getSelection()?.collapse(startContainer, startOffset);
    }
    this.select({ first: number, from: at, last: number, to: at });
  }

  /**
   * Light the line and the word that are playing.
   * @param {number} number -1 for none
   * @param {number[] | undefined} span the word's start and end in the line
   * @param {boolean} follow whether to bring a new line into view
   */
  light(number, span, follow) {
    const before = this.lit;
    if (before.number === number && before.span === String(span)) return;
    const free = !this.typing && performance.now() - this.scrolledAt > SCROLLED_MS;
    if (number !== before.number && follow && free) this.reveal(number);
    this.lit = { number, span: String(span) };
    const box = this.boxes.get(number);
    this.boxes.get(before.number)?.classList.remove("playing");
    box?.classList.add("playing");
    this.highlights.set("word", box && span ? [textRange(box, span[0], span[1])] : []);
  }
}
