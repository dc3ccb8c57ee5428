// Cloning: choose or record a clip, place the window, check its words, consent and name it.
// The browser keeps the draft with the kept part's sound. Only moving the window needs the whole file.

import { offerUndo } from "../kit/ask.js";
import { button, clock, find, h } from "../kit/dom.js";
import { dropZone } from "../kit/drop.js";
import { fill, recall, remember } from "../kit/memory.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { Player } from "../kit/player.js";
import { recorder } from "../kit/recorder.js";
import { call, upload } from "../kit/server.js";
import { keptField, soundOf, submitter } from "./parts.js";
import { windowPicker } from "./window.js";

const KEY = "voices clone";
const LIKENESS = "Kokoro learns a close likeness in a minute or two, on any computer.";
const PROMPT =
  "Talk for ten seconds, or read this: “The morning train was late again, so I walked along " +
  "the river and watched the boats go by. By noon the fog had lifted.”";
const UNKEPT = "The browser has no room to keep this draft. After a reload, add the file again.";
const GONE =
  "The studio has restarted since, so add the file again to move the window. The kept part can be cloned as it is.";

/** @typedef {import("./window.js").Clip & Record<string, any>} Draft */

/** @param {() => unknown} onAdded */
export function mountClone(onAdded) {
  /** @type {Draft | null} */
  let draft = null;
  let turn = 0;
  const [transcript, name, consent] = [keptField("transcript"), keptField("clone-name"), find("#voices-consent input")];
  const [title, status, warnings] = [
    h("h3", { dir: "auto" }),
    h("p.studio-muted", { role: "status" }),
    h("div.voices-warnings"),
  ];
  const [problem, wayBack, player] = [noteBox(), noteBox(), new Player("the kept part", { compact: true })];
  const picker = windowPicker(guarded(problem, move));
  const discard = button("Discard", () => replace(null, `“${draft?.name}” was discarded.`));
  const card = h(
    "section.studio-card.studio-stack",
    { ariaLabel: "Recording" },
    picker.element,
    h("div.studio-item", {}, player.element, h("div.studio-words", {}, title, status), discard),
    problem,
    warnings,
  );
  /** @returns {Draft | null} */
  const current = () => draft && { ...draft, text: transcript.value };

  function show(/** @type {Draft | null} */ next) {
    draft = next;
    turn++;
    const kept = remember(KEY, next);
    if (!kept) remember(KEY, null);
    card.hidden = find("#voices-clone-details").hidden = !next;
    card.ariaBusy = "false";
    player.open(next ? soundOf({ wav: next.wav, seconds: next.seconds }) : {});
    if (!next) return;
    picker.show(next);
    title.textContent = next.name;
    status.textContent = `Keeping ${next.seconds.toFixed(1)} s from ${clock(next.start)}. Drag the window, or use the arrow keys.`;
    const messages = [...next.warnings, ...(kept ? [] : [UNKEPT])];
    warnings.replaceChildren(...messages.map((message) => note(noteBox(), message, "warning")));
  }

  /** Show another draft. With a message, the one before can be had back. */
  function replace(/** @type {Draft | null} */ next, message = "") {
    const old = current();
    if (next?.upload !== old?.upload) fill(consent, false);
    show(next);
    fill(transcript, next?.text ?? "");
    for (const box of [problem, wayBack, create.problem]) note(box, "");
    if (old && message) offerUndo(wayBack, message, () => replace(old));
  }

  async function add(/** @type {File} */ file) {
    const source = { ...(await upload(file)), stamp: `${file.size} ${file.lastModified}` };
    const old = draft;
    if (old?.name === source.name && old.stamp === source.stamp) {
      note(problem, "");
      return show({ ...old, ...source });
    }
    await start(source);
  }

  async function start(/** @type {{ upload: string, name: string }} */ source) {
    const found = await call("voices/window", { upload: source.upload, name: source.name });
    replace({ ...found, ...source }, `“${draft?.name}” was replaced.`);
  }

  async function move(/** @type {number} */ start) {
    const [old, mine] = [/** @type {Draft} */ (current()), ++turn];
    card.ariaBusy = "true";
    status.textContent = "Finding the words there…";
    const last = { start: old.start, heard: old.heard, text: old.text };
    try {
      const found = await call("voices/window", { upload: old.upload, name: old.name, start, last });
      const mended = transcript.value !== old.heard;
      if (mine === turn) replace({ ...old, ...found }, mended ? "Your corrections stay where the parts overlap." : "");
    } catch (error) {
      if (mine !== turn) return;
      show(old);
      throw error.code === "not_found" ? new Error(GONE) : error;
    }
  }

  const create = submitter(
    "Clone this voice",
    async () => {
      await call("voices/keep_clone", { draft: current(), name: name.value, agreed: consent.checked });
      replace(null);
      fill(name, "");
      await onAdded();
    },
    name,
  );
  const hint = "Any audio or video of one person talking. The cleanest 8 seconds are kept.";
  const finding = h("p.studio-muted", { role: "status", hidden: true }, "Finding the speech…");
  const recorded = (/** @type {File} */ file) => {
    finding.hidden = false;
    return add(file).finally(() => (finding.hidden = true));
  };
  player.onTime = picker.mark;
  find("#voices-clip").append(
    dropZone({ label: "Drop a recording here, or choose one", hint }, ([file]) => add(file)),
    recorder(recorded, { tab: "voices", prompt: h("p.voices-prompt", {}, PROMPT) }).element,
    finding,
    card,
    wayBack,
  );
  find("#voices-clone-end").append(create.element, create.problem, h("p.studio-muted", {}, LIKENESS));
  show(recall(KEY));

  /** Begin with a speaker's sample, which the studio has taken from a transcript. */
  return async (/** @type {{ upload: string, name: string, speaker: string }} */ { speaker, ...source }) => {
    finding.hidden = false;
    await start(source).finally(() => (finding.hidden = true));
    fill(name, speaker);
  };
}
