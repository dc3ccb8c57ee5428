// Sending a file that is dropped anywhere on the page to the job that suits it.

import { dialog } from "./kit/ask.js";
import { button, find, h } from "./kit/dom.js";
import { kindOf } from "./kit/file-kinds.js";
import { toast } from "./kit/notice.js";
import { goTo, openTab } from "./kit/tabs.js";
import { tile } from "./kit/tiles.js";

const SOUND = ["audio", "video", "unknown"];

/**
 * `several` is true if it takes more than one file. With `direct`, a drop on its own tab needs no question.
 * @type {({ tab: string, kinds: string[], given?: object, several?: boolean, direct?: boolean }
 *   & Parameters<typeof tile>[0])[]}
 */
const JOBS = [
  {
    label: "Transcribe",
    about: "Get its words, to correct and export.",
    icon: "document",
    tab: "transcribe",
    kinds: SOUND,
    several: true,
    direct: true,
  },
  {
    label: "Read it aloud",
    about: "Make an audiobook or a voice-over from it.",
    icon: "book",
    tab: "script",
    kinds: ["document", "unknown"],
    direct: true,
  },
  {
    label: "Dub it",
    about: "Give it new voices, in any language.",
    icon: "video",
    tab: "transcribe",
    kinds: ["audio", "video"],
    given: { dub: true },
  },
  {
    label: "Clone the voice",
    about: "Speak any text in the voice of its speaker.",
    icon: "people",
    tab: "voices",
    kinds: SOUND,
    direct: true,
  },
  {
    label: "Perform it",
    about: "Another voice says it with the same timing and melody.",
    icon: "waveform",
    tab: "speak",
    kinds: ["audio", "video"],
  },
  {
    label: "Ask about it",
    about: "Attach it to a question in Chat.",
    icon: "chat",
    tab: "converse",
    kinds: ["audio", "video", "image"],
    several: true,
    direct: true,
  },
  { label: "Import the voice", about: "", icon: "people", tab: "voices", kinds: ["voice"] },
];

/** Start the job that these files suit, or ask which if there are several. */
export function routeFiles(/** @type {File[]} */ files) {
  const suited = JOBS.filter(
    ({ kinds, several }) => (several || files.length === 1) && files.every((file) => kinds.includes(kindOf(file))),
  );
  const start = (/** @type {(typeof JOBS)[0]} */ { tab, given }) => goTo(tab, { files, ...given });
  const obvious = suited.length === 1 ? suited[0] : suited.find(({ tab, direct }) => direct && tab === openTab());
  if (obvious) return start(obvious);
  if (!suited.length) return toast("Only recordings can be added together. Add other files one at a time.");
  const choices = suited.map((job) =>
    tile(job, () => {
      box.close();
      start(job);
    }),
  );
  const cancel = button("Cancel", () => box.close());
  const box = dialog(
    `What would you like to do with ${files.length > 1 ? `these ${files.length} files` : `“${files[0].name}”`}?`,
    h("div.studio-stack", {}, ...choices, h("div.studio-row.end", {}, cancel)),
  );
}

export function catchDrops() {
  const hint = h("div.studio-drop-hint", { hidden: true }, h("span", {}, "Drop it anywhere"));
  const hasFiles = (/** @type {DragEvent} */ event) => event.dataTransfer?.types.includes("Files");
  /** Whether a drop zone or a file field is under the pointer, which takes the files itself. */
  const taken = (/** @type {DragEvent} */ { defaultPrevented, target }) =>
    defaultPrevented || (target instanceof HTMLInputElement && target.type === "file");
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    hint.hidden = taken(event) || Boolean(find("dialog[open]"));
    // Otherwise the browser would leave the page to show the file.
    if (!taken(event)) event.preventDefault();
  });
  addEventListener("dragleave", ({ relatedTarget }) => (hint.hidden ||= !relatedTarget));
  addEventListener("drop", (event) => {
    hint.hidden = true;
    if (!hasFiles(event) || taken(event)) return;
    event.preventDefault();
    const files = [...(event.dataTransfer?.files ?? [])];
    if (files.length && !find("dialog[open]")) routeFiles(files);
  });
  find(".gradio-container").append(hint);
}
