// The bar of actions that appears over the selected lines.

import { h } from "../kit/dom.js";

const GAP_PX = 6;
// In a narrower view the bar goes below the selection, clear of a phone's own menu and of the line's byline.
const NARROW_PX = 480;

/**
 * @param {import("./text.js").DocumentText} text
 * @param {HTMLElement[]} buttons
 * @param {(selected: import("./text.js").Selected) => unknown} update fits the buttons to the selection
 */
export function selectionActions(text, buttons, update) {
  const bar = h("div.doc-actions", { role: "group", ariaLabel: "Actions on the selection", hidden: true }, ...buttons);
  // A click on a button would otherwise clear the selection.
  bar.onmousedown = (/** @type {Event} */ event) => event.preventDefault();
  text.element.append(bar);
  // It fades while the user types, so that it hides no words.
  text.page.addEventListener("input", () => bar.classList.add("faded"));
  for (const kind of ["pointermove", "pointerdown", "focusin"])
    text.element.addEventListener(kind, () => bar.classList.remove("faded"));

  function show() {
    const { selected, element, boxes } = text;
    const [first, last] = selected ? [boxes.get(selected.first), boxes.get(selected.last)] : [];
    bar.hidden = !first;
    if (!selected || !first) return;
    update(selected);
    const [view, at] = [element.getBoundingClientRect(), first.getClientRects()[0]];
    if (!at) return;
    const above = at.top - view.top - bar.offsetHeight - GAP_PX;
    const below = (last ?? first).getBoundingClientRect().bottom - view.top + GAP_PX;
    const fitsBelow = below + bar.offsetHeight <= view.height;
    const top = above < 0 || (view.width < NARROW_PX && fitsBelow) ? below : above;
    // It stays clear of the speaker's name, at the paragraph's left.
    const right = Math.min(text.page.getBoundingClientRect().right - view.left, element.clientWidth - GAP_PX);
    const left = Math.max(GAP_PX, Math.min(Math.max(at.left - view.left, view.width / 3), right - bar.offsetWidth));
    Object.assign(bar.style, { top: `${top + element.scrollTop}px`, left: `${left}px` });
  }

  for (const kind of ["select", "change"]) text.addEventListener(kind, show);
  new ResizeObserver(show).observe(text.page);
  // A panel that opens for the selection, or a phone's keyboard, must not hide it.
  let edge = 0;
  new ResizeObserver(() => {
    const [before, box] = [edge, text.selected && text.boxes.get(text.selected.last)?.getBoundingClientRect()];
    edge = text.element.getBoundingClientRect().bottom;
    const room = text.element.clientWidth < NARROW_PX ? bar.offsetHeight + 2 * GAP_PX : GAP_PX;
    if (box && edge < before && box.top < before) text.element.scrollTop += Math.max(0, box.bottom + room - edge);
    show();
  }).observe(text.element);
  return show;
}
