// The Transcribe tab: files and transcripts at the side, and the open one beside them.

import { find, fold, h } from "../kit/dom.js";
import { dropZone } from "../kit/drop.js";
import { recall, remember } from "../kit/memory.js";
import { call, upload } from "../kit/server.js";
import { onShow } from "../kit/tabs.js";
import { listeningSettings } from "../listening/settings.js";
import { askToRunAgain } from "./again.js";
import { editor } from "./editor.js";
import { queue } from "./queue.js";
import { transcriptList } from "./transcript-list.js";

// The ids of the files last added. The first to finish is opened.
const AWAITED = "transcribe awaited";

export function mount() {
  const summary = h("span.studio-muted");
  const settings = listeningSettings("transcribe", () => (summary.textContent = settings.summary()));
  const shown = editor({
    onChange: () => transcripts.refresh(),
    languages: () => settings.choices().languages,
    onRunAgain: (opened) =>
      askToRunAgain(opened, settings.choices(), (id) => {
        remember(AWAITED, [id]);
        shown.focus();
        return files.watch(id);
      }),
  });
  const transcripts = transcriptList(shown.id, choose);
  const files = queue(settings.read, onLeft);
  let unsent = 0;

  async function choose(/** @type {string} */ id) {
    remember(AWAITED, []);
    await shown.open(id);
    shown.focus();
  }

  async function onLeft(/** @type {string[]} */ ids) {
    // A cancelled file has no transcript to open. Never switch away from one that is being edited.
    const stored = (await call("transcribe/listed", { query: "", limit: ids.length + 5 })).map(({ id }) => id);
    const done = ids.find((id) => stored.includes(id) && recall(AWAITED, []).includes(id));
    if (done) remember(AWAITED, []);
    if (done && !shown.busy()) await shown.open(done);
    else await (ids.includes(shown.id()) ? shown.open() : transcripts.refresh());
  }

  async function add(/** @type {File[]} */ dropped) {
    const [options, problems] = [await settings.read(), /** @type {string[]} */ ([])];
    let first = true;
    unsent += 1;
    for (const file of dropped) {
      try {
        const id = await call("transcribe/add", { ...(await upload(file)), options });
        const awaited = first ? [] : recall(AWAITED, []);
        if (first || awaited.length) remember(AWAITED, [...awaited, id]);
        first = false;
        // This would be a lost connection, which the page header reports.
        await files.watch(id).catch(() => {});
      } catch (error) {
        problems.push(`${file.name} was left out. ${error.message}`);
      }
    }
    unsent -= 1;
    if (problems.length) throw new Error(problems.join(" "));
  }

  const options = fold("Settings for new files", ...settings.main, ...settings.more);
  options.querySelector("summary")?.append(summary);
  const hint = "or click to choose. They start at once, with the settings below.";
  find("#transcribe-files").append(
    dropZone({ label: "Drop audio or video files", hint, multiple: true }, add),
    options,
    settings.vocabulary,
    files.element,
    settings.download,
    transcripts.element,
  );
  find("#transcribe-open").append(...shown.elements);
  // Warn before leaving while an upload is in progress.
  addEventListener("beforeunload", (event) => unsent && event.preventDefault());
  onShow("transcribe", async (given) => {
    await Promise.all([settings.refresh(), given?.transcript ? choose(given.transcript) : shown.open()]);
    await files.watch(...recall(AWAITED, []));
  });
}
