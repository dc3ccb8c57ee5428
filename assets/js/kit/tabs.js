// Which tab is open. It is in the URL's hash, so reloading and going back both work.

import { recall, remember } from "./memory.js";
import { note, noteBox } from "./notice.js";
import { Offline, onReconnect } from "./server.js";

const events = new EventTarget();
/** @type {{ tab: string, given: Record<string, any> }[]} Values from `goTo`, which wait here if their tab is still loading. */
let waiting = [];

/** @returns {HTMLElement[]} */
function buttons() {
  return [...document.querySelectorAll("#studio-tabs button")].map((one) => /** @type {HTMLElement} */ (one));
}

export function openTab() {
  return document.body.dataset.tab;
}

/**
 * Go to a tab, optionally passing it values: `goTo("speak", { text })`.
 * @param {string} tab
 * @param {Record<string, any>} [given]
 */
export function goTo(tab, given) {
  if (tab !== openTab()) {
    history.pushState(null, "", `#${tab}`);
    scrollTo(0, 0);
  }
  if (given) waiting.push({ tab, given });
  show(tab);
}

/**
 * Run `refresh` whenever the tab comes into view, and when the studio reconnects while it is in view.
 * Each tab calls this once, and `refresh` is given the values of each `goTo`.
 * @param {string} tab
 * @param {(given?: Record<string, any>) => unknown} refresh
 */
export function onShow(tab, refresh) {
  const problem = noteBox();
  const run = async (/** @type {Record<string, any> | undefined} */ given) => {
    problem.remove();
    try {
      if (given || openTab() === tab) await refresh(given);
    } catch (error) {
      if (error instanceof Offline) return;
      console.error(error);
      document.getElementById(`tab-${tab}`)?.prepend(note(problem, error));
    }
  };
  const update = () => {
    const mine = waiting.filter((sent) => sent.tab === tab);
    waiting = waiting.filter((sent) => sent.tab !== tab);
    for (const { given } of mine) run(given);
    if (!mine.length) run(undefined);
  };
  events.addEventListener("show", update);
  onReconnect(update);
  update();
}

export function mountTabs() {
  const all = buttons();
  all.forEach((button, index) => {
    const panel = /** @type {HTMLElement} */ (document.getElementById(`tab-${button.dataset.tab}`));
    Object.assign(panel, { role: "tabpanel", ariaLabel: button.textContent });
    button.addEventListener("click", () => goTo(button.dataset.tab ?? ""));
    button.addEventListener("keydown", (event) => {
      const [before, after] = [index - 1, (index + 1) % all.length];
      const next = all.at(
        { ArrowLeft: before, ArrowUp: before, ArrowRight: after, ArrowDown: after, Home: 0, End: -1 }[event.key] ??
          all.length,
      );
      if (!next) return;
      event.preventDefault();
      // On a phone, a tab under More can take the focus only once it is open.
      next.click();
      next.focus();
    });
  });
  addEventListener("popstate", () => show(location.hash.slice(1)));
  // A tab that was clicked while the page was still loading has the focus.
  const early = all.find((button) => button === document.activeElement)?.dataset.tab;
  show(early || location.hash.slice(1) || new URLSearchParams(location.search).get("tab") || recall("tab"));
  history.replaceState(null, "", `#${openTab()}`);
}

/** @param {string} wanted */
function show(wanted) {
  const all = buttons();
  const chosen = all.find(({ dataset }) => dataset.tab === wanted) ?? all[0];
  for (const button of all) {
    Object.assign(button, { ariaSelected: String(button === chosen), tabIndex: button === chosen ? 0 : -1 });
    document.getElementById(`tab-${button.dataset.tab}`)?.toggleAttribute("data-open", button === chosen);
  }
  remember("tab", (document.body.dataset.tab = chosen?.dataset.tab));
  events.dispatchEvent(new Event("show"));
}
