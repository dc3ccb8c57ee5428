// Exporting a timed project as a video with its voice.

import { dialog } from "../kit/ask.js";
import { button, checkbox, h, select } from "../kit/dom.js";
import { dropZone } from "../kit/drop.js";
import { failureOf, jobBar } from "../kit/job.js";
import { keep } from "../kit/memory.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { call, upload } from "../kit/server.js";

/** @param {import("../script/project.js").Project} project */
export function videoPanel(project) {
  const whose = { project: project.id };
  /** @type {{ upload: string, name: string } | undefined} */
  let chosen;
  let [running, looked] = [false, false];
  const [problem, outcome, last, source] = [noteBox(), noteBox(), h("p.studio-muted"), h("p", { dir: "auto" })];
  const format = select("Format", [
    ["MP4", "mp4"],
    ["MKV", "mkv"],
    ["WebM", "webm"],
  ]);
  const original = select("The video’s own sound", [
    ["Lowered under the new voice", "duck"],
    ["Removed", "drop"],
  ]);
  const track = checkbox("Add subtitles as a track");
  keep(original.input, "video original");
  keep(track.input, "video subtitles");

  const job = jobBar("dubbing/exporting", (now, watched) => {
    const file = now?.result;
    const link = file && h("a", { href: `/studio/projects/${project.id}/video`, download: "" }, file.name);
    running = now?.state === "running";
    last.replaceChildren(...(link ? ["Last video: ", link] : []));
    if (watched && failureOf(now)) note(outcome, failureOf(now));
    else note(outcome, file && now?.notices, "warning");
    if (watched) link?.click();
    show(project.state);
  });

  function use(/** @type {string | null} */ name) {
    source.textContent = name ? `The picture is copied unchanged from “${name}”.` : "Add the video to dub.";
    format.input.value = name?.match(/\.(mkv|webm)$/i)?.[1].toLowerCase() ?? "mp4";
  }

  async function begin() {
    const mix = { original: original.input.value, subtitle_track: track.input.checked };
    await call("dubbing/export", { ...whose, ...chosen, format: format.input.value, mix });
    await job.watch(whose, true);
  }

  const start = button("Export the video", guarded(problem, begin), { kind: "primary" });
  const unmade = h("span.studio-muted", {}, "Make the audio first.");
  const content = h(
    "div.studio-stack",
    {},
    source,
    dropZone({ label: "Drop a video here, or choose one" }, async ([file]) => use((chosen = await upload(file)).name)),
    h("div.studio-filters", {}, original.element, format.element),
    track.element,
    h("div.studio-row", {}, start, unmade),
    ...[job.element, last, problem, outcome],
  );
  const open = guarded(project.problem, async () => {
    await project.settle();
    if (!chosen) use(await call("dubbing/video", whose));
    await job.watch(whose);
    const close = button("Close", () => element.close());
    const element = dialog(`“${project.state.title}” as a video`, content, h("div.studio-row.end", {}, close));
  });

  /** @param {{ timed: boolean, toDo: number }} state */
  function show({ timed, toDo }) {
    start.disabled = running || toDo > 0;
    unmade.hidden = !toDo;
    if (timed && !looked) job.watch(whose);
    looked ||= timed;
  }

  return { open, show };
}
