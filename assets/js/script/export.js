// Exporting a project's audio and subtitles.

import { dialog } from "../kit/ask.js";
import { button, guarded, h, note, noteBox, number, select } from "../kit/dom.js";
import { keep } from "../kit/memory.js";

const USUAL_LOUDNESS = -16;
const INTERRUPTED = "The studio was restarted before the export reached you. Export it again.";

/** @param {import("./project.js").Project} project */
export function exportPanel(project) {
  let [awaited, interrupted] = [false, false];
  const [problem, outcome, last] = [noteBox(), noteBox(), h("p.studio-muted", { role: "status" })];
  const format = select("Format", [
    ["MP3", "mp3"],
    ["M4B audiobook", "m4b"],
    ["WAV", "wav"],
    ["FLAC", "flac"],
    ["Opus", "opus"],
  ]);
  const loudness = number("Loudness", { min: -36, max: -12, placeholder: String(USUAL_LOUDNESS) });
  keep(format.input, "script format");
  keep(loudness.input, "script loudness");
  const link = (/** @type {string} */ file, label = "") =>
    h("a", { href: `/studio/projects/${project.id}/${file}`, download: "" }, label);

  async function toggle() {
    if (project.state.export?.state === "running") return project.act("stop_export");
    await project.act("export", { format: format.input.value, loudness: loudness.read() ?? USUAL_LOUDNESS });
    awaited = true;
    show(project.state);
  }

  const start = button("", guarded(problem, toggle), { kind: "primary" });
  const subtitles = ["srt", "vtt"].map((kind) =>
    button(`Subtitles (${kind.toUpperCase()})`, () => link(`subtitles.${kind}`).click()),
  );
  const progress = h("progress", { ariaLabel: "Export" });
  const content = h(
    "div.studio-stack.script-export",
    {},
    h("div.studio-filters", {}, format.element, loudness.element),
    h("p.studio-muted", {}, "A loudness of -16 suits podcasts, and -20 audiobooks. Nearer to zero is louder."),
    h("div.studio-row", {}, start, ...subtitles),
    progress,
    last,
    problem,
    outcome,
  );
  const opener = button(
    "Export",
    guarded(project.problem, async () => {
      await project.lines.editor.settle();
      const close = button("Close", () => element.close());
      const element = dialog(`Export “${project.state.title}”`, content, h("div.studio-row.end", {}, close));
    }),
  );

  /** @param {{ export: any, toDo: number }} state */
  function show({ export: job, toDo }) {
    const [running, done] = [job?.state === "running", job?.state === "done"];
    opener.textContent = running ? "Exporting…" : "Export";
    start.textContent = running ? "Stop the export" : "Export audio";
    start.disabled = !running && toDo > 0;
    for (const one of subtitles) one.disabled = toDo > 0;
    Object.assign(progress, { hidden: !running, value: job?.fraction ?? 0 });
    const stale = job?.state === "stale" && "The project has changed since the last export.";
    const words = running ? [job.message] : [stale, toDo && "Make the audio first."];
    last.replaceChildren(...(done ? ["Last export: ", link("export", job.name)] : [words.filter(Boolean).join(" ")]));
    if (!job && project.recall("exporting")) {
      interrupted = true;
      note(project.told, INTERRUPTED, "warning");
    }
    project.remember("exporting", running);
    if (job?.state === "failed") note(outcome, job.message);
    else if (!job && interrupted) note(outcome, INTERRUPTED, "warning");
    else note(outcome, done ? job.notices.join(" ") : "", "warning");
    if (awaited && done) link("export").click();
    awaited &&= running;
  }

  return { opener, show };
}
