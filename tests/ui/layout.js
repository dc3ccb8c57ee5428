// Returns a line for each text on the page that lies on another, or is cut off without an ellipsis.
() => {
  const SLACK = 2;
  const faults = new Set();
  const pieces = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const [node, range] = [walker.currentNode, new Range()];
    const text = node.data.trim().slice(0, 40);
    const shown = node.parentElement.checkVisibility({ opacityProperty: true, visibilityProperty: true });
    if (!text || !shown || node.parentElement.closest(".sr-only, textarea")) continue;
    range.selectNodeContents(node);
    for (const { left, right, top, bottom, width, height } of range.getClientRects()) {
      // The letters do not fill a line's box, which may touch the next.
      const box = { left, right, top: top + height / 5, bottom: bottom - height / 5 };
      const layer = width > SLACK && clip(box, node.parentElement, text);
      if (layer) pieces.push({ ...box, node, text, layer });
    }
  }
  pieces.sort((a, b) => a.top - b.top);
  pieces.forEach((a, at) => {
    for (let next = at + 1; next < pieces.length && pieces[next].top < a.bottom - SLACK; next++) {
      const b = pieces[next];
      const shared = Math.min(a.right, b.right) - Math.max(a.left, b.left);
      if (a.node !== b.node && a.layer === b.layer && shared > SLACK) faults.add(`overlap: ${a.text} | ${b.text}`);
    }
  });
  return [...faults];

  // Trim `box` to what its ancestors show. Returns the layer that it floats in, or null if it is out of view.
  function clip(box, element, text) {
    let layer = null;
    for (let parent = element; parent !== document.body; parent = parent.parentElement) {
      const [style, around] = [getComputedStyle(parent), parent.getBoundingClientRect()];
      if (style.clipPath !== "none") return null;
      const marked = style.textOverflow === "ellipsis" || style.webkitLineClamp !== "none";
      for (const [overflow, from, to] of [[style.overflowX, "left", "right"], [style.overflowY, "top", "bottom"]]) {
        const outside = box[from] < around[from] - SLACK || box[to] > around[to] + SLACK;
        if (!outside || style.display === "contents") continue;
        const hides = overflow === "hidden" || overflow === "clip";
        if (hides && !marked) faults.add(`cut off: ${text}`);
        if (overflow === "visible" && parent.matches("button, .studio-card, .studio-tag")) faults.add(`spills: ${text}`);
        if (overflow === "visible") continue;
        [box[from], box[to]] = [Math.max(box[from], around[from]), Math.min(box[to], around[to])];
        if (box[to] - box[from] <= SLACK) return null;
      }
      if (style.position === "sticky" || style.position === "fixed") layer ??= parent;
      if (style.position === "fixed") break;
    }
    if (box.left < -SLACK || box.right > document.documentElement.clientWidth + SLACK) faults.add(`off the page: ${text}`);
    return layer ?? document.body;
  }
}
