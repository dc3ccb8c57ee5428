// The Transcribe tab: new files and stored transcripts, or the one that is open.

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
// The id of the file that was added in order to be dubbed.
const TO_DUB = "transcribe to dub";

export function mount() {
  const summary = h("span.studio-muted");
  const settings = listeningSettings("transcribe", () => (summary.textContent = settings.summary()));
  const shown = editor({
    onChange: () => transcripts.refresh(),
    languages: () => settings.choices().languages,
    onRunAgain: (opened) =>
      askToRunAgain(opened, settings.choices(), async (id) => {
        remember(AWAITED, [id]);
        await shown.open("");
        await files.watch(id);
      }),
  });
  const transcripts = transcriptList(choose);
  const files = queue(settings.read, onLeft);
  let unsent = 0;
  /** @type {File | null} */
  let toDub = null;

  async function choose(/** @type {string} */ id) {
    remember(AWAITED, []);
    await shown.open(id);
    shown.focus();
    if (id !== recall(TO_DUB) || id !== shown.id()) return;
    remember(TO_DUB, null);
    await shown.askForDub();
  }

  async function onLeft(/** @type {string[]} */ ids) {
    // A cancelled file has no transcript to open. Never switch away from one that is open.
    const stored = (await call("transcribe/listed", { query: "", limit: ids.length + 5 })).map(({ id }) => id);
    const done = ids.find((id) => stored.includes(id) && recall(AWAITED, []).includes(id));
    if (done && !shown.id()) await choose(done);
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
        if (file === toDub) remember(TO_DUB, id);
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
  const hint = "or click to choose them. Each becomes text that you can play, correct and export.";
  const zone = dropZone({ label: "Drop audio or video files", hint, multiple: true }, add);
  find("#transcribe-root").append(
    shown.element,
    h(
      "div.doc-home",
      {},
      h("div.studio-stack.doc-start", {}, zone, files.element),
      h("div.studio-stack.doc-options", {}, options, settings.vocabulary, settings.download),
      transcripts.element,
    ),
  );
  // Warn before leaving while an upload is in progress.
  addEventListener("beforeunload", (event) => unsent && event.preventDefault());
  onShow("transcribe", async (given) => {
    const opening = given?.transcript ? choose(given.transcript) : shown.open(given?.files ? "" : undefined);
    await Promise.all([settings.refresh(), opening]);
    if (given?.at !== undefined) shown.playAt(given.at);
    if (given?.files) {
      toDub = given.dub ? given.files[0] : null;
      await zone.accept(given.files);
    }
    await files.watch(...recall(AWAITED, []));
  });
}
