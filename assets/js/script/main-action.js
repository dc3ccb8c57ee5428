// A project's main button, which follows its state: download a voice, make the audio, or pause. Then Export takes over.

import { button, h, relabel } from "../kit/dom.js";
import { errorOf, isRunning, progressText } from "../kit/job.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { call } from "../kit/server.js";

/** @param {import("./project.js").Project} project */
export function mainAction(project) {
  const [voices, outcome] = [noteBox(), noteBox()];
  const [bar, doing] = [h("progress", { ariaLabel: "Work done" }), h("p.studio-muted", { role: "status" })];
  const progress = h("div.script-progress", { hidden: true }, bar, doing);
  let downloading = false;

  async function act() {
    const { render, download } = project.state;
    if (isRunning(render) || !download) return project.act(isRunning(render) ? "pause" : "render");
    await call("studio/download", { model: download.model });
    downloading = true;
    await project.refresh();
  }

  const element = button("", guarded(project.problem, act), { kind: "primary" });

  /** @returns {boolean} whether the button shows */
  function show() {
    const { count, toDo, render, download, warnings } = project.state;
    if (downloading && !isRunning(download?.job)) project.cast.forgetVoices();
    downloading = isRunning(download?.job);
    const job = [render, download?.job].find(isRunning);
    if (isRunning(render)) relabel(element, "Pause", "pause");
    else if (download) relabel(element, "Download the voice", "download");
    else relabel(element, toDo < count ? "Make the rest" : "Make the audio", "sparkle");
    element.hidden = !job && !download && !toDo;
    element.disabled = downloading && !isRunning(render);
    progress.hidden = !job;
    bar.value = job?.fraction ?? 0;
    const words = job ? progressText(job) : "";
    if (doing.textContent !== words) doing.textContent = words;

    const own = warnings.map((/** @type {any} */ { message }) => message);
    note(voices, [...own, !downloading && download?.job?.error?.message], "warning");
    // The warnings follow the present voices, so a render's own about languages would only repeat or contradict them.
    const repeats = (/** @type {any} */ { code, message }) =>
      code === "language_unsupported" || own.some((/** @type {string} */ warning) => message.startsWith(warning));
    const ended = render?.id === project.recall("dismissed") ? null : render;
    if (ended?.error && toDo)
      note(
        outcome,
        errorOf(ended)?.filter((one, at) => !at || !repeats(one)),
      );
    else
      note(
        outcome,
        ended?.notices.filter((/** @type {any} */ one) => !repeats(one)),
        "warning",
      );
    return !element.hidden;
  }

  return { element, messages: [progress, voices, outcome], show };
}
