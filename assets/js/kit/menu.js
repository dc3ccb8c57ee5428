// A button that opens a menu: of exports, or of the actions that are rarely needed.

import { button, h, once } from "./dom.js";
import { icon } from "./icons.js";
import { guarded, toast } from "./notice.js";
import { download } from "./server.js";

const MARGIN = 8;

/**
 * @typedef {object} MenuItem
 * @property {string} label
 * @property {() => unknown} [act]
 * @property {string} [url] a file to download, in place of `act`
 * @property {import("./icons.js").IconName} [icon]
 * @property {string} [hint] quiet text after the label, such as a shortcut
 * @property {boolean} [danger]
 * @property {boolean} [disabled]
 * @property {boolean} [checked] makes it an item that is on or off
 */
/** @typedef {(MenuItem | "-" | false | null | undefined | "")[]} MenuItems "-" is a separator */

/**
 * @param {string} label
 * @param {MenuItems | (() => MenuItems)} items a function is called at each opening
 * @param {Record<string, any>} [options] those of `button`, and `problem`: the note box for an item's failure
 * @returns {HTMLButtonElement}
 */
export function menu(label, items, { problem, ...options } = {}) {
  /** @type {HTMLElement | null} */
  let popup = null;
  const toggle = () => (popup ? close() : open());
  const opener = button(label, toggle, { ariaHasPopup: "menu", ariaExpanded: "false", ...options });
  if (!options.iconOnly) opener.append(icon("down"));
  opener.addEventListener("keydown", (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
    event.preventDefault();
    if (!popup) open(event.key === "ArrowUp" ? -1 : 0);
  });
  const run = once(opener, async (/** @type {MenuItem} */ { act, url = "" }) => {
    const work = async () => (act ? act() : download(url));
    await (problem ? guarded(problem, work)() : work().catch(toast));
  });
  const closeFromOutside = (/** @type {any} */ { target }) => {
    if (!(target instanceof Node && (popup?.contains(target) || opener.contains(target)))) close();
  };

  function open(focused = 0) {
    const rows = (typeof items === "function" ? items() : items).flatMap((item) => (item ? draw(item) : []));
    const made = h("div.studio-menu", { role: "menu", ariaLabel: opener.ariaLabel ?? label, onkeydown }, ...rows);
    popup = Object.assign(made, { popover: "manual" });
    // Outside a modal dialog, the menu would be inert.
    (opener.closest("dialog") ?? document.querySelector(".gradio-container")).append(made);
    made.showPopover();
    place();
    opener.ariaExpanded = "true";
    enabled().at(focused)?.focus({ preventScroll: true });
    addEventListener("pointerdown", closeFromOutside, true);
    addEventListener("popstate", close);
    addEventListener("scroll", place, true);
    addEventListener("resize", place);
  }

  function close() {
    if (popup?.contains(document.activeElement)) opener.focus({ preventScroll: true });
    popup?.remove();
    popup = null;
    opener.ariaExpanded = "false";
    removeEventListener("pointerdown", closeFromOutside, true);
    removeEventListener("popstate", close);
    removeEventListener("scroll", place, true);
    removeEventListener("resize", place);
  }

  /** Below the button if there is room, and otherwise above it. */
  function place() {
    if (!popup || !opener.isConnected) return;
    const [at, { width, height }] = [opener.getBoundingClientRect(), popup.getBoundingClientRect()];
    const top = at.bottom + height + MARGIN < innerHeight ? at.bottom + 4 : at.top - height - 4;
    const left = Math.min(at.left < innerWidth / 2 ? at.left : at.right - width, innerWidth - width - MARGIN);
    Object.assign(popup.style, { top: `${Math.max(MARGIN, top)}px`, left: `${Math.max(MARGIN, left)}px` });
  }

  /** @returns {HTMLElement[]} */
  function enabled() {
    return [...(popup?.querySelectorAll("button:enabled") ?? [])].map((one) => /** @type {HTMLElement} */ (one));
  }

  function onkeydown(/** @type {KeyboardEvent} */ event) {
    const [all, { key }] = [enabled(), event];
    event.stopPropagation();
    if (key === "Tab") return close();
    if (key === "Enter" || key === " " || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (key === "Escape") return close();
    const at = all.indexOf(/** @type {HTMLElement} */ (document.activeElement));
    const following = [...all.slice(at + 1), ...all.slice(0, at + 1)];
    const byKey = { ArrowDown: following[0], ArrowUp: all.at(at - 1), Home: all[0], End: all.at(-1) }[key];
    (byKey ?? following.find((one) => one.textContent?.[0].toLowerCase() === key.toLowerCase()))?.focus();
  }

  function draw(/** @type {MenuItem | "-"} */ item) {
    if (item === "-") return h("hr");
    const { checked, disabled = false } = item;
    const state =
      checked === undefined ? { role: "menuitem" } : { role: "menuitemcheckbox", ariaChecked: `${checked}` };
    const onclick = () => {
      close();
      run(item);
    };
    const picture = checked === undefined ? item.icon : "check";
    return h(
      item.danger ? "button.danger" : "button",
      { type: "button", tabIndex: -1, disabled, onclick, ...state },
      picture && icon(picture),
      h("span", { dir: "auto" }, item.label),
      item.hint && h("span.studio-muted", { ariaHidden: "true" }, item.hint),
    );
  }

  return opener;
}

/**
 * The "…" menu of rare actions.
 * @param {string} label for screen readers, such as "More for this take"
 * @param {MenuItems | (() => MenuItems)} items
 * @param {Record<string, any>} [options]
 */
export function moreMenu(label, items, options = {}) {
  return menu(label, items, { icon: "more", iconOnly: true, kind: "quiet", ...options });
}
