// Typing, selecting and moving about in a document's text.

import { composing } from "../kit/dom.js";
import { setEditable } from "./paragraphs.js";
import { offsetIn, textRange } from "./ranges.js";

/** @param {import("./text.js").DocumentText} view */
export function listen(view) {
  const { element, page, handlers } = view;
  const numberAt = (/** @type {any} */ target) =>
    target.role === "textbox" ? view.numberOf(Number(target.dataset.key)) : -1;
  // A browser keeps a selection inside one editable element, so lines are not editable during a drag.
  let locked = false;

  function lock(/** @type {boolean} */ wanted) {
    locked = wanted;
    for (const box of view.boxes.values()) setEditable(box, !wanted);
  }

  function readSelection() {
    const selection = getSelection();
    if (!selection?.rangeCount || !page.contains(selection.anchorNode)) return;
    // The browser's caret stays in a line after the focus has left it.
    if (selection.isCollapsed && !view.typing) return;
    const range = selection.getRangeAt(0);
    const touched = [...view.boxes].filter(([, box]) =>
      selection.isCollapsed ? box === document.activeElement : range.intersectsNode(box),
    );
    const spans = touched.map(([number, box]) => ({
      number,
      from: offsetIn(box, range.startContainer, range.startOffset),
      to: offsetIn(box, range.endContainer, range.endOffset),
    }));
    const held = spans.filter(({ from, to }) => selection.isCollapsed || from < to);
    const [first, last] = [held[0], held.at(-1)];
    if (first && last) view.select({ first: first.number, from: first.from, last: last.number, to: last.to });
  }

  function endDrag() {
    readSelection();
    const { selected } = view;
    if (selected && selected.first !== selected.last) return element.focus({ preventScroll: true });
    lock(false);
    const box = selected && view.boxes.get(selected.first);
    if (!box) return;
    // At a line's edge, the browser may have put the selection just outside it.
    const { startContainer, startOffset, endContainer, endOffset } = textRange(box, selected.from, selected.to);
    box.focus({ preventScroll: true });
    getSelection()?.setBaseAndExtent(startContainer, startOffset, endContainer, endOffset);
  }

  function leave() {
    view.deselect();
    lock(false);
  }

  document.addEventListener("selectionchange", readSelection);
  element.addEventListener("pointerdown", (/** @type {any} */ { target, pointerType, button }) => {
    if (button || target.closest("button, .doc-actions") || target === element) return;
    if (numberAt(target) < 0) view.select(null);
    if (pointerType !== "mouse") return lock(false);
    lock(true);
    addEventListener("pointerup", endDrag, { once: true });
  });
  page.addEventListener("focusin", (/** @type {Event} */ { target }) => {
    const number = numberAt(target);
    if (number >= 0 && !locked && number !== view.selected?.first)
      view.select({ first: number, from: 0, last: number, to: 0 });
  });
  page.addEventListener("click", (/** @type {Event} */ { target }) => {
    readSelection();
    if (numberAt(target) >= 0 && view.selected) handlers.onPoint(view.selected.first, view.selected.from);
  });
  page.addEventListener("input", (/** @type {any} */ { target }) => {
    const number = numberAt(target);
    const line = view.lines[number];
    // Some browsers leave a line break in an emptied element.
    if (target.textContent === "\n") target.textContent = "";
    if (!line || line.text === target.textContent) return;
    const previous = line.text;
    line.text = target.textContent;
    readSelection();
    view.highlight();
    handlers.onType(number, previous);
    view.dispatchEvent(new Event("change"));
  });

  element.addEventListener("keydown", (event) => {
    const { key, target, shiftKey } = event;
    if (composing(event) || (target !== element && numberAt(target) < 0)) return;
    readSelection();
    const { selected } = view;
    const plain = !(shiftKey || event.ctrlKey || event.metaKey || event.altKey);
    if (selected && handlers.onKey?.(event, selected)) return event.preventDefault();
    if (key === "Escape" || (key === "Enter" && plain && target !== element)) leave();
    else if (key === "Enter" && plain) {
      lock(false);
      view.visit(selected?.first ?? view.top, selected?.from ?? 0);
    } else if (key !== "Enter" && !(plain && selected && target !== element && move(key, selected))) return;
    event.preventDefault();
  });

  /**
   * Up and Down go to the next line, and so do Left and Right at a line's edge.
   * @param {string} key
   * @param {import("./text.js").Selected} selected
   */
  function move(key, { first, from, to }) {
    const box = view.boxes.get(first);
    const reversed = box && getComputedStyle(box).direction === "rtl";
    const [back, on] = reversed ? ["ArrowRight", "ArrowLeft"] : ["ArrowLeft", "ArrowRight"];
    if (key === "ArrowUp") view.visit(first - 1, 0);
    else if (key === back && to === 0) view.visit(first - 1, Infinity);
    else if (key === "ArrowDown" || (key === on && from === view.lines[first].text.length)) view.visit(first + 1, 0);
    else return false;
    return true;
  }
}
