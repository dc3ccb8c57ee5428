// Models that are offered for download, with their progress where the button was.

import { button, h } from "../kit/dom.js";
import { isRunning } from "../kit/job.js";
import { list } from "../kit/list.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { poller } from "../kit/poll.js";
import { call } from "../kit/server.js";

/**
 * @typedef {{ id: string, name: string, about: string, size: string, job: import("../kit/job.js").Job | null,
 *   action?: string, doing?: string, failure?: string }} Offer the last three are for checking a downloaded model
 */

/**
 * @param {() => Promise<unknown>} refresh asks the studio again, and calls `show`
 * @param {string} route the function that starts a download
 */
export function downloads(refresh, route = "studio/download") {
  const problem = noteBox();
  let [downloading, following] = [false, false];
  const follow = poller({
    ask: refresh,
    busy: () => (following = downloading),
    show: () => {},
    onError: () => (following = false),
  });
  const start = guarded(problem, (/** @type {string} */ model) => call(route, { model }).then(refresh));
  const rows = list(
    "Models to download",
    (/** @type {Offer} */ { id, name, about, size, job, action, doing, failure }) => {
      const [running, why] = [isRunning(job), failure || job?.error?.message];
      return {
        title: name,
        about: running ? (doing ?? `Downloading ${size}…`) : about,
        working: running,
        actions: [
          !running &&
            button(action ?? (why ? "Try again" : `Download (${size})`), () => start(id), {
              ariaLabel: action ? `${action}: ${name}` : `Download ${name} (${size})`,
            }),
        ],
        below: [!running && why && note(noteBox(), why)],
      };
    },
  );
  const element = h("div.studio-downloads", { hidden: true }, rows.element, problem);
  return {
    element,
    /** @param {Offer[]} offers */
    show(offers) {
      rows.show(offers);
      element.hidden = !offers.length;
      downloading = offers.some(({ job }) => isRunning(job));
      if (!downloading || following) return;
      following = true;
      // After a lost connection the tab refreshes by itself.
      follow().catch(() => (following = false));
    },
  };
}
