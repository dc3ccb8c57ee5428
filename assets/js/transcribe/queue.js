// The queue: waiting files, the one being transcribed, and failed ones with their errors.

import { ask } from "../kit/ask.js";
import { button, h } from "../kit/dom.js";
import { list } from "../kit/list.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { poller } from "../kit/poll.js";
import { call } from "../kit/server.js";

/**
 * @typedef {object} Queued
 * @property {string} id
 * @property {string} name
 * @property {import("../kit/job.js").Job | null} job while it is being transcribed
 * @property {import("../kit/notice.js").Notice | null} failure
 */

/**
 * @param {() => Promise<object>} options reads the current settings
 * @param {(ids: string[]) => unknown} onLeft gets the files that have gone from the queue
 */
export function queue(options, onLeft) {
  /** @type {Queued[]} */
  let files = [];
  /** @type {Set<string>} */
  const watched = new Set();
  const refresh = poller({
    ask: () => call("transcribe/queue"),
    busy: (/** @type {Queued[]} */ now) => now.some(({ failure }) => !failure),
    show,
    onError: (error) => note(problem, error),
  });
  const problem = noteBox();
  const remove = (/** @type {Queued[]} */ some) =>
    call("transcribe/remove", { files: some.map(({ id }) => id) }).then(refresh);
  const retry = guarded(problem, async (/** @type {string} */ file) => {
    await call("transcribe/retry", { file, options: await options() });
    await refresh();
  });
  const rows = list("Files", (/** @type {Queued} */ file) => ({
    title: file.name,
    about: file.failure ? "Failed" : (file.job?.message ?? "Waiting"),
    working: Boolean(file.job),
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

  async function show(/** @type {Queued[]} */ now) {
    files = now;
    // Work under way comes before old failures.
    rows.show([...waiting(), ...files.filter(({ failure }) => failure)]);
    element.hidden = !files.length;
    cancelAll.hidden = waiting().length < 2;

    const left = [...watched].filter((id) => !files.some((file) => file.id === id));
    watched.clear();
    for (const { id } of files) watched.add(id);
    if (left.length) await onLeft(left);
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
