// Converting between character offsets in a line and DOM ranges, and highlighting ranges.

/**
 * Typing may split a line's text over several nodes.
 * @param {Node} box
 * @param {number} start
 * @param {number} end
 */
export function textRange(box, start, end) {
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
 * How many of the box's characters come before a point, which may be outside the box.
 * @param {Node} box
 * @param {Node} node
 * @param {number} offset
 */
export function offsetIn(box, node, offset) {
  const range = new Range();
  range.selectNodeContents(box);
  if (range.comparePoint(node, offset) <= 0) range.setEnd(node, offset);
  return range.toString().length;
}

/**
 * The start and end of each match in a text.
 * @param {string} text
 * @param {RegExp | null} pattern with the global flag
 */
export function spansOf(text, pattern) {
  return pattern ? [...text.matchAll(pattern)].map(({ index, 0: match }) => [index, index + match.length]) : [];
}

/** One document's share of the page's highlights. CSS styles each kind as `::highlight(doc-KIND)`. */
export class Highlights {
  /** @type {Map<string, Range[]>} */
  own = new Map();

  /**
   * @param {string} kind
   * @param {Range[]} ranges
   */
  set(kind, ranges) {
    if (!CSS.highlights) return;
    const highlight = CSS.highlights.get(`doc-${kind}`) ?? new Highlight();
    CSS.highlights.set(`doc-${kind}`, highlight);
    for (const range of this.own.get(kind) ?? []) highlight.delete(range);
    for (const range of ranges) highlight.add(range);
    this.own.set(kind, ranges);
  }
}
