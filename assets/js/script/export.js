// Exporting a project's audio.

import { dialog } from "../kit/ask.js";
import { button, h, select } from "../kit/dom.js";
import { encodingFields } from "../kit/encoding.js";
import { errorOf, isRunning, progressText, stopJob } from "../kit/job.js";
import { keep } from "../kit/memory.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { chapterChoice, extrasChoice } from "../novels/shops.js";
import { creditsPanel } from "./credits.js";

const LEVELS = "-16 LUFS suits podcasts, and -20 suits audiobooks. Nearer to zero is louder.";
const SHOPS = "An MP3 for each chapter at 44.1 kHz and 192 kbps, with the levels and room tone that shops ask for.";
const INTERRUPTED = "The studio was restarted before the export finished. Export it again.";

/** @param {import("./project.js").Project} project */
export function exportPanel(project) {
  let [awaited, interrupted] = [false, false];
  const [problem, outcome, last] = [noteBox(), noteBox(), h("p.studio-muted", { role: "status" })];
  const format = select("Format", [
    ["MP3", "mp3"],
    ["M4B audiobook", "m4b"],
    ["Audiobook shops (ZIP)", "zip"],
    ["WAV", "wav"],
    ["FLAC", "flac"],
    ["Opus", "opus"],
  ]);
  const { loudness, rate, kbps, read } = encodingFields("script");
  const [hint, checks, credits] = [h("p.studio-muted"), h("div.script-checks"), creditsPanel(project)];
  const [chapters, extras] = [chapterChoice(project), extrasChoice(project)];
  chapters.input.onchange = () => show(project.state);
  const fit = () => {
    const forShops = format.input.value === "zip";
    loudness.element.hidden = rate.element.hidden = forShops;
    kbps.element.hidden = ["zip", "wav", "flac"].includes(format.input.value);
    hint.textContent = forShops ? SHOPS : LEVELS;
    extras.element.hidden = !forShops;
    if (project.state) extras.show();
  };
  format.input.addEventListener("change", fit);
  keep(format.input, "script format");
  const link = (/** @type {string} */ file, label = "") =>
    h("a", { href: `/studio/projects/${project.id}/${file}`, download: "" }, label);

  async function toggle() {
    if (isRunning(project.state.export)) return stopJob(project.state.export).then(() => project.refresh());
    const contents = { chapters: chapters.read(), extras: extras.read() };
    await project.act("export", { format: format.input.value, ...read(), ...contents });
    awaited = true;
    show(project.state);
  }

  const start = button("", guarded(problem, toggle), { kind: "primary" });
  const progress = h("progress", { ariaLabel: "Export" });
  const content = h(
    "div.studio-stack.script-export",
    {},
    credits.element,
    h("div.studio-filters", {}, format.element, chapters.element, loudness.element, rate.element, kbps.element),
    hint,
    extras.element,
    h("div.studio-row", {}, start),
    progress,
    last,
    problem,
    outcome,
    checks,
  );

  /** @param {number} [chapter] by default, all */
  async function open(chapter) {
    await project.settle();
    chapters.input.value = `${chapter ?? ""}`;
    fit();
    show(project.state);
    const close = button("Close", () => element.close());
    const element = dialog(`Export “${project.state.title}”`, content, h("div.studio-row.end", {}, close));
  }

  /** @param {any} state */
  function show(state) {
    for (const part of [credits, chapters, extras]) part.show(state);
    const [job, toDo] = [state.export, chapters.lacksAudio()];
    const [running, done] = [isRunning(job), Boolean(job?.result)];
    start.textContent = running ? "Stop the export" : "Export audio";
    start.disabled = !running && toDo;
    Object.assign(progress, { hidden: !running, value: job?.fraction ?? 0 });
    const stale = job?.state === "done" && !done && "The project has changed since the last export.";
    const words = running ? [progressText(job)] : [stale, toDo && "Make the audio first."];
    last.replaceChildren(
      ...(done ? ["Last export: ", link("export", job.result.name)] : [words.filter(Boolean).join(" ")]),
    );
    if (!job && project.recall("exporting")) {
      interrupted = true;
      note(project.told, INTERRUPTED, "warning");
    }
    project.remember("exporting", running);
    if (job?.error) note(outcome, errorOf(job));
    else if (!job && interrupted) note(outcome, INTERRUPTED, "warning");
    else note(outcome, done && job.notices, "warning");
    checks.replaceChildren(done && job.result.checks.length ? table(job.result.checks) : "");
    if (awaited && done) link("export").click();
    awaited &&= running;
  }

  return { open, show };
}

/** @param {string[][]} rows the first row holds the headings */
function table([headings, ...rows]) {
  const row = (/** @type {string} */ tag, /** @type {string[]} */ cells) =>
    h("tr", {}, ...cells.map((cell) => h(tag, {}, cell)));
  const body = h("tbody", {}, ...rows.map((cells) => row("td", cells)));
  return h(
    "table",
    { ariaLabel: "Checks for audiobook shops", tabIndex: 0 },
    h("thead", {}, row("th", headings)),
    body,
  );
}
