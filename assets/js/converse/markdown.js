// The Markdown that chat models write, as elements. Nothing in it becomes HTML, a link or an image.

import { h } from "../kit/dom.js";

const INLINE =
  /`([^`]+)`|\*\*(\S(?:.*?\S)?)\*\*|(?<![\w*])\*([^\s*](?:[^*]*[^\s*])?)\*(?![\w*])|\[([^\][]+)\]\((\S+?)\)/g;

/** @returns {(Node | string)[]} */
function inline(/** @type {string} */ text) {
  const parts = [];
  let from = 0;
  for (const { 0: whole, 1: code, 2: bold, 3: italic, 4: label, 5: address, index } of text.matchAll(INLINE)) {
    parts.push(text.slice(from, index));
    if (label) parts.push(`${label} (${address})`);
    else parts.push(code ? h("code", {}, code) : h(bold ? "strong" : "em", {}, ...inline(bold ?? italic)));
    from = index + whole.length;
  }
  return [...parts, text.slice(from)];
}

/** @returns {HTMLElement[]} */
export function markdown(/** @type {string} */ text) {
  /** @type {HTMLElement[]} */
  const blocks = [];
  /** @type {HTMLElement | null} */
  let open = null;
  const within = (/** @type {string} */ tag, properties = {}) => {
    if (open?.localName !== tag) blocks.push((open = h(tag, { dir: "auto", ...properties })));
    return /** @type {HTMLElement} */ (open);
  };
  for (const line of text.split(/\r?\n/)) {
    const inCode = /** @type {HTMLElement | null} */ (open)?.localName === "pre";
    const [heading, item] = [/^#{1,6}\s+(.*)/.exec(line), /^\s*(?:[-*+]|(\d{1,9})[.)])\s+(.*)/.exec(line)];
    if (line.trimStart().startsWith("```")) open = inCode ? null : within("pre");
    else if (inCode) within("pre").append(`${line}\n`);
    else if (heading || /^\s*([-*_]{3,}\s*)?$/.test(line)) {
      if (heading) blocks.push(h("p", { dir: "auto" }, h("strong", {}, ...inline(heading[1]))));
      open = null;
    } else if (item)
      (item[1] ? within("ol", { start: item[1] }) : within("ul")).append(h("li", {}, ...inline(item[2])));
    else {
      const paragraph = within("p");
      paragraph.append(paragraph.firstChild ? "\n" : "", ...inline(line));
    }
  }
  return blocks;
}
