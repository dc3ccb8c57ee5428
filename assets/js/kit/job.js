// Background jobs, which go on in the studio and are still there after a reload. studio/ui/jobs.py is the other side.

import { button, h } from "./dom.js";
import { poller } from "./poll.js";
import { call, Offline } from "./server.js";

/**
 * @typedef {object} Job
 * @property {string} id
 * @property {"running" | "done" | "failed" | "cancelled"} state
 * @property {string} message what it is doing
 * @property {number} fraction
 * @property {string} left the time left, such as "about 3 min left", or "" until it is known
 * @property {import("./notice.js").Notice[]} notices
 * @property {import("./notice.js").Notice | null} error
 * @property {any} result
 */

/** @param {Job | null | undefined} job */
export function isRunning(job) {
  return job?.state === "running";
}

/** What a running job is doing, and how long it has left. */
export function progressText(/** @type {{ message: string, left?: string }} */ { message, left }) {
  return [message, left].filter(Boolean).join(" · ");
}

/** @param {Job} job */
export function stopJob({ id }) {
  return call("studio/stop", { job: id });
}

/**
 * A failed job's error, followed by the notices that it had gathered.
 * @param {Job | null | undefined} job
 */
export function errorOf(job) {
  return job?.error ? [job.error, ...job.notices] : null;
}

/** @param {Job | null} job one that was watched to its end, or null if the studio no longer knows it */
export function failureOf(job) {
  return job ? errorOf(job) : "The studio was restarted before it had finished. Start it again.";
}

/**
 * A progress bar with a Stop button.
 * @param {string} name a function that returns the latest job
 * @param {(job: Job | null, watched: boolean) => unknown} onState `watched` is true if it has just ended
 */
export function jobBar(name, onState) {
  let [values, running] = [{}, false];
  /** @type {Job | null} */
  let latest = null;
  const [bar, doing] = [h("progress", { ariaLabel: "Work done" }), h("span.studio-muted", { role: "status" })];
  const element = h("div.studio-stack", { hidden: true }, bar, h("div.studio-row", {}, button("Stop", stop), doing));

  const refresh = poller({
    // `undefined` means that the studio is offline, and null that it has no such job.
    ask: () => call(name, values).catch((error) => (error instanceof Offline ? undefined : null)),
    busy: (job) => (job === undefined ? running : isRunning(job)),
    async show(job) {
      if (job === undefined) return;
      const before = running;
      [latest, running] = [job, isRunning(job)];
      element.hidden = !running;
      bar.value = job?.fraction ?? 0;
      const text = job ? progressText(job) : "";
      if (doing.textContent !== text) doing.textContent = text;
      await onState(job, before && !running);
    },
  });

  async function stop() {
    // The header reports a lost connection.
    if (latest) await stopJob(latest).catch(() => {});
    await refresh();
  }

  return {
    element,
    stop,
    /**
     * @param {Record<string, unknown>} whose the function's arguments
     * @param {boolean} [started] whether the caller has just started the job
     */
    watch(whose, started = false) {
      running = started || (running && JSON.stringify(whose) === JSON.stringify(values));
      values = whose;
      return refresh();
    },
  };
}
