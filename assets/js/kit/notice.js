// The one widget for messages: errors, notices and plain text, with a button for a download action.

import { button, h, prose } from "./dom.js";
import { poller } from "./poll.js";
import { call, Offline, onReconnect } from "./server.js";

/** @typedef {{ code?: string, message: string, action?: { kind: string, target: string } | null }} Notice */
/** @typedef {string | Notice | Error | null | undefined | false} Message */

const TOAST_MS = 6000;
const INCLUDE = "To hear more, tick it under Also read in Edit the whole text, and add the file again.";

/** @type {WeakMap<HTMLElement, { content: string, last: Node | null }>} */
const drawn = new WeakMap();

/** @type {Set<HTMLElement>} the boxes that say that the studio is not answering */
const offline = new Set();

onReconnect(() => {
  // A box that has gained a button, such as Try again, is left as it is.
  for (const box of offline)
    if (drawn.get(box)?.last === box.lastChild) note(box, "The studio is back. Try that again.", "info");
  offline.clear();
});

/** A place for a message, beside the control that it will be about. */
export function noteBox() {
  return h("p.studio-note", { role: "alert", hidden: true });
}

/**
 * Messages as plain data. An error is followed by the notices that its request had gathered.
 * @param {Message | Message[]} messages
 * @returns {Notice[]}
 */
export function noticesOf(messages) {
  return [messages].flat().flatMap((/** @type {any} */ one) => {
    if (!one) return [];
    return typeof one === "string"
      ? { message: one }
      : [{ message: one.message, action: one.action }, ...(one.notices ?? [])];
  });
}

/**
 * Show messages in `box`, or hide it if there are none.
 * @param {HTMLElement} box
 * @param {Message | Message[]} messages
 * @param {"error" | "warning" | "info"} [kind]
 */
export function note(box, messages, kind = "error") {
  const notices = noticesOf(messages);
  if (messages instanceof Offline) offline.add(box);
  else offline.delete(box);
  const [content, before] = [JSON.stringify(notices), drawn.get(box)];
  // Redrawing the same content would make a screen reader repeat it, and reset a download's progress.
  if (before?.content !== content || before.last !== box.lastChild) {
    box.replaceChildren(...notices.flatMap((notice, index) => [...(index ? [" "] : []), ...partsOf(notice)]));
    drawn.set(box, { content, last: box.lastChild });
  }
  box.className = `studio-note ${kind}`;
  box.hidden = !notices.length;
  return box;
}

/**
 * Wrap a handler so that its failure shows in `box`, and its next start clears that.
 * @template {unknown[]} A
 * @param {HTMLElement} box
 * @param {(...given: A) => unknown} handler
 */
export function guarded(box, handler) {
  return async (/** @type {A} */ ...given) => {
    note(box, "");
    try {
      await handler(...given);
    } catch (error) {
      if (error.name !== "AbortError") note(box, error);
    }
  };
}

/**
 * Show a message over the page, for an action that has no place of its own. It replaces the last one.
 * An error stays until it is dismissed, and anything else goes by itself.
 * @param {Message | Message[]} messages
 * @param {"error" | "warning" | "info"} [kind]
 */
export function toast(messages, kind = "error") {
  document.querySelector(".studio-toast")?.remove();
  const dismiss = button("Dismiss", () => element.remove(), { icon: "close", iconOnly: true, kind: "quiet" });
  const element = h("div.studio-toast", {}, note(noteBox(), messages, kind), dismiss);
  (document.querySelector("dialog[open]") ?? document.querySelector(".gradio-container"))?.append(element);
  if (kind === "info") setTimeout(() => element.remove(), TOAST_MS);
}

/** @param {Notice} notice */
function partsOf({ message, action }) {
  if (action?.kind === "download") return [...prose(message), " ", downloadButton(action.target)];
  return prose(action?.kind === "include" ? `${message} ${INCLUDE}` : message);
}

/** @param {string} model */
function downloadButton(model) {
  const status = h("span");
  const fail = (/** @type {{ message: string }} */ { message }) => {
    status.textContent = ` ${message}`;
    start.hidden = false;
  };
  const follow = poller({
    ask: () => call("studio/downloading", { model }),
    busy: (job) => job?.state === "running",
    onError: fail,
    show(job) {
      if (job?.state === "running")
        status.textContent = `Downloading: ${Math.round(100 * job.fraction)}%${job.left && `, ${job.left}`}`;
      else if (job?.state === "done") status.textContent = "It is downloaded now. Try again.";
      else fail(job?.error ?? { message: "The download was stopped." });
    },
  });
  const start = button("Download", () => {
    start.hidden = true;
    call("studio/download", { model }).then(follow).catch(fail);
  });
  return h("span", {}, start, status);
}
