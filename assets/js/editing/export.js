// Exporting the edited recording as audio or video.

import { form } from "../kit/ask.js";
import { clock, h, select } from "../kit/dom.js";
import { encodingFields } from "../kit/encoding.js";
import { failureOf, isRunning, jobBar } from "../kit/job.js";
import { keep, own } from "../kit/memory.js";
import { note, noteBox } from "../kit/notice.js";
import { call } from "../kit/server.js";

/** @type {[string, string][]} */
const AUDIO = [
  ["MP3", "mp3"],
  ["M4A", "m4a"],
  ["WAV", "wav"],
  ["FLAC", "flac"],
  ["Opus", "opus"],
];
/** @type {[string, string][]} */
const VIDEO = [
  ["MP4 video", "mp4"],
  ["MKV video", "mkv"],
  ["WebM video", "webm"],
];
// The transcript whose export this browser tab started, and will download.
const AWAITED = "editing export";

export function soundExport() {
  let transcript = "";
  const [outcome, latest] = [noteBox(), h("p.editing-export.studio-muted", { hidden: true })];
  const bar = jobBar("editing/exported", (job, watched) => {
    const href = `/studio/recordings/${encodeURIComponent(transcript)}/export`;
    const link = h("a", { href, download: "", dir: "auto" }, job?.result);
    latest.hidden = !job?.result;
    latest.replaceChildren("Last export: ", link);
    const awaited = own.recall(AWAITED) === transcript;
    if (isRunning(job) || !(watched || awaited)) return;
    own.remember(AWAITED, null);
    if (job?.state !== "done") note(outcome, failureOf(job));
    else if (!job.result) note(outcome, "The recording was edited during the export. Export it again.", "warning");
    else note(outcome, job.notices, "warning");
    if (awaited && job?.result) link.click();
  });

  /** @param {any} state */
  function ask(state) {
    const format = select("Format", state.has_picture ? [...VIDEO, ...AUDIO] : AUDIO);
    const fields = encodingFields("editing");
    const fit = () => {
      const video = VIDEO.some(([, suffix]) => suffix === format.input.value);
      fields.loudness.element.hidden = !state.level;
      fields.rate.element.hidden = video;
      fields.kbps.element.hidden = video || ["wav", "flac"].includes(format.input.value);
    };
    format.input.addEventListener("change", fit);
    keep(format.input, state.has_picture ? "editing video format" : "editing format");
    fit();
    const done = [state.denoise && "with less noise", state.level && "levelled"].filter(Boolean);
    const about = `The export is ${[`${clock(state.seconds)} long`, ...done].join(", ")}.`;
    async function start() {
      await call("editing/export", { transcript, format: format.input.value, ...fields.read() });
      own.remember(AWAITED, transcript);
      note(outcome, "");
      await bar.watch({ transcript }, true);
    }
    form(
      state.has_picture ? "Export video or audio" : "Export audio",
      "Export",
      start,
      h("div.studio-filters", {}, format.element, ...fields.elements),
      h("p.studio-muted", {}, about, " The subtitles and text in the Export menu match it."),
      note(noteBox(), state.notices, "warning"),
    );
  }

  return {
    messages: [bar.element, outcome],
    latest,
    ask,
    /** @param {string} id */
    show(id) {
      if (id !== transcript) note(outcome, "");
      transcript = id;
      return bar.watch({ transcript });
    },
  };
}
