// The queue: waiting files, the one being transcribed, and failed ones with their errors.

import { ask } from "../kit/ask.js";
import { button, guarded, h, note, noteBox } from "../kit/dom.js";
import { list } from "../kit/list.js";
import { call, Offline } from "../kit/server.js";

const EVERY_MS = 600;

/** @typedef {{ id: string, name: string, doing: string, fraction: number, failure: string }} Queued */

/**
 * @param {() => Promise<object>} options reads the current settings
 * @param {(ids: string[]) => unknown} onLeft gets the files that have gone from the queue
 */
export function queue(options, onLeft) {
  /** @type {Queued[]} */
  let files = [];
  /** @type {Set<string>} */
  const watched = new Set();
  let [timer, turn] = [0, 0];
  const problem = noteBox();
  const remove = (/** @type {Queued[]} */ some) =>
    call("transcribe/remove", { files: some.map(({ id }) => id) }).then(refresh);
  const retry = guarded(problem, async (/** @type {string} */ file) => {
    await call("transcribe/retry", { file, options: await options() });
    await refresh();
  });
  const rows = list("Files", (/** @type {Queued} */ file) => ({
    title: file.name,
    about: file.failure ? "Failed" : file.doing || "Waiting",
    working: Boolean(file.doing),
    actions: [
      file.failure && button("Try again", () => retry(file.id), { ariaLabel: `Try again with ${file.name}` }),
      file.failure
        ? button(
            "Dismiss",
            guarded(problem, () => remove([file])),
            { ariaLabel: `Dismiss ${file.name}` },
          )
        : button("Cancel", () => cancel(`“${file.name}”`, [file]), { ariaLabel: `Cancel ${file.name}` }),
    ],
    below: [file.failure && note(noteBox(), file.failure)],
  }));
  const waiting = () => files.filter(({ failure }) => !failure);
  const cancelAll = button("Cancel all", () => cancel(`${waiting().length} files`, waiting()));
  const element = h("div.studio-stack.transcribe-queue", { hidden: true }, rows.element, cancelAll, problem);

  /**
   * @param {string} what
   * @param {Queued[]} some
   */
  function cancel(what, some) {
    ask(`Stop transcribing ${what}?`, "Stop", () => remove(some));
  }

  async function refresh() {
    const mine = ++turn;
    clearTimeout(timer);
    const now = await call("transcribe/queue");
    if (mine !== turn) return;
    files = now;
    rows.show(files);
    element.hidden = !files.length;
    cancelAll.hidden = waiting().length < 2;
    if (waiting().length) timer = setTimeout(poll, EVERY_MS);
    const left = [...watched].filter((id) => !files.some((file) => file.id === id));
    watched.clear();
    for (const { id } of files) watched.add(id);
    if (left.length) await onLeft(left);
  }

  // After a lost connection the tab refreshes by itself.
  function poll() {
    refresh().catch((error) => error instanceof Offline || note(problem, error.message));
  }

  return {
    element,
    /** Refresh, and track these files too: they may finish before a poll sees them in the queue. */
    watch(/** @type {string[]} */ ...ids) {
      for (const id of ids) watched.add(id);
      return refresh();
    },
  };
}
