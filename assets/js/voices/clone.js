// Cloning: choose or record a clip, place the window, check its words, consent and name it.
// The browser keeps the draft with the kept part's sound. Only moving the window needs the whole file.

import { dialog, offerUndo } from "../kit/ask.js";
import { button, checkbox, clock, find, h } from "../kit/dom.js";
import { dropZone } from "../kit/drop.js";
import { keepUploads, restoreUpload, uploadForDraft } from "../kit/kept-uploads.js";
import { fill, recall, remember } from "../kit/memory.js";
import { note, noteBox } from "../kit/notice.js";
import { Player } from "../kit/player.js";
import { recorder } from "../kit/recorder.js";
import { call } from "../kit/server.js";
import { keptField, showTime, soundOf, submitter } from "./parts.js";
import { passageRecorder } from "./passage.js";
import { windowPicker } from "./window.js";

const KEY = "voices clone";
const LIKENESS = "The quick clone takes a minute or two, and needs no GPU.";
// With less speech than this, the kept part is most of it already.
const EXTENDED_FROM_S = 15;
const PROMPT =
  "Talk for ten seconds, or read this: “The morning train was late again, so I walked along " +
  "the river and watched the boats go by. By noon the fog had lifted.”";
const UNKEPT = "The browser has no room to keep this draft. After a reload, add the file again.";
const GONE =
  "The studio has restarted since, so add the file again to move the window or to learn from all of it. The kept part can be cloned as it is.";

/**
 * A draft's `shown` is the text that the page gave the user, and its `edits` are their changes in earlier windows.
 * @typedef {import("./window.js").Clip & Record<string, any>} Draft
 */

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
  /** Whether the latest move of the window succeeded. */
  let moved = Promise.resolve(true);
  const picker = windowPicker((start) => moveTo({ start }));
  const speakers = h("div.studio-row", { role: "group", ariaLabel: "Speaker to clone" });
  const [extended, time] = [checkbox("Learn from the whole recording"), h("span")];
  const [amount, offer] = [h("span"), h("div.voices-offer")];
  offer.append(
    extended.element,
    h("p.studio-muted", { role: "status" }, amount, time, " You can use the quick clone meanwhile."),
  );
  const discard = button("Discard", () => replace(null, `“${draft?.name}” was discarded.`));
  const card = h(
    "section.studio-card.studio-stack",
    { ariaLabel: "Recording" },
    picker.element,
    h("div.studio-item", {}, player.element, h("div.studio-words", {}, title, status), discard),
    speakers,
    problem,
    warnings,
  );
  /** @returns {Draft | null} */
  const current = () => draft && { ...draft, text: transcript.value, extended: extended.input.checked };

  function show(/** @type {Draft | null} */ next) {
    keepUploads([next?.upload], [draft?.upload]);
    draft = next;
    turn++;
    const kept = remember(KEY, next);
    if (!kept) remember(KEY, null);
    card.hidden = find("#voices-clone-details").hidden = !next;
    find("#voices-clip").classList.toggle("has-draft", Boolean(next));
    card.ariaBusy = "false";
    player.open(next ? soundOf({ wav: next.wav, seconds: next.seconds }) : {});
    if (!next) return;
    picker.show(next);
    title.textContent = next.name;
    status.textContent = `Keeping ${next.seconds.toFixed(1)} s from ${clock(next.start)}. Drag the window, or use the arrow keys.`;
    const choice = (/** @type {{ number: number, speech: string }} */ { number, speech }) =>
      button(`Speaker ${number} (${speech})`, () => moveTo({ speaker: number }), {
        ariaPressed: String(number === next.speaker),
      });
    speakers.replaceChildren(...(next.speakers ?? []).map(choice));
    speakers.hidden = speakers.children.length < 2;
    const notices = [...next.warnings, ...(next.notices ?? []), ...(kept ? [] : [UNKEPT])];
    const kind = (/** @type {{ code?: string }} */ { code }) => (code === "speakers_by_pitch" ? "info" : "warning");
    warnings.replaceChildren(...notices.map((notice) => note(noteBox(), notice, kind(notice))));
    offer.hidden = !(next.speech_s >= EXTENDED_FROM_S);
    extended.input.checked = !offer.hidden && Boolean(next.extended);
    amount.textContent = `It has ${next.speech} of this speaker, which gives a closer clone. `;
    if (!offer.hidden) showTime(time, next.speech_s);
  }

  /** Show another draft. With a message, the one before can be had back. */
  function replace(/** @type {Draft | null} */ next, message = "") {
    const old = current();
    if (next?.upload !== old?.upload || next?.speaker !== old?.speaker) fill(consent, false);
    show(next);
    fill(transcript, next?.text ?? "");
    for (const box of [problem, wayBack, create.problem]) note(box, "");
    zone.accept([]);
    if (old && message) offerUndo(wayBack, message, () => replace(old));
  }

  async function add(/** @type {File} */ file, more = {}) {
    const source = { ...(await uploadForDraft(file)), stamp: `${file.size} ${file.lastModified}` };
    const old = draft;
    if (old?.name === source.name && old.stamp === source.stamp) {
      for (const box of [problem, create.problem]) note(box, "");
      return show({ ...old, ...source });
    }
    await start({ ...source, ...more });
  }

  async function start(/** @type {{ upload: string, name: string, spoken?: string }} */ source) {
    const found = await call("voices/window", { upload: source.upload, name: source.name, language: source.spoken });
    replace({ ...found, ...source, shown: found.text }, `“${draft?.name}” was replaced.`);
    passage.close();
    card.scrollIntoView({ block: "nearest" });
  }

  function moveTo(/** @type {{ start?: number, speaker?: number }} */ where) {
    note(problem, "");
    moved = move(where).then(
      () => true,
      (error) => {
        note(problem, error.code === "not_found" ? GONE : error);
        return false;
      },
    );
  }

  async function move(/** @type {{ start?: number, speaker?: number }} */ where) {
    const [old, mine] = [/** @type {Draft} */ (draft), ++turn];
    card.ariaBusy = "true";
    status.textContent = "Finding the words there…";
    try {
      const asked = { upload: old.upload, name: old.name, language: old.spoken, last_start: old.start };
      await restoreUpload(old.upload);
      const found = await call("voices/window", { ...asked, ...where });
      let typed, edits, text;
      // The user may still be typing, so repeat until their text stands still.
      do {
        typed = transcript.value;
        const shown = old.shown ?? old.heard;
        edits = [...(old.edits ?? []), ...(typed === shown ? [] : [[shown, typed]])];
        text = edits.length ? await call("voices/with_edits", { heard: found.heard, edits }) : found.heard;
      } while (mine === turn && typed !== transcript.value);
      if (mine !== turn) return;
      const message = edits.length ? "Your corrections are kept, and apply wherever their words appear." : "";
      replace({ ...current(), ...found, edits, text, shown: text }, message);
    } catch (error) {
      if (mine !== turn) return;
      show(current());
      throw error;
    }
  }

  /** Wait until the draft is the part under the window. False if the window could not move there. */
  async function settled() {
    picker.settle();
    /** @type {Promise<boolean> | null} */
    let latest = null;
    let arrived = true;
    while (card.ariaBusy === "true" && latest !== moved) arrived = await (latest = moved);
    return arrived;
  }

  async function store(/** @type {"typed" | "heard" | null} */ words = null) {
    const asked = { draft: current(), name: name.value, agreed: consent.checked, words };
    if (asked.draft?.extended) await restoreUpload(asked.draft.upload);
    const stored = await call("voices/keep_clone", asked).catch((error) => {
      throw error.code === "not_found" ? new Error(GONE) : error;
    });
    if (!stored) return askWhichWords();
    replace(null);
    fill(name, "");
    await onAdded();
  }

  async function askWhichWords() {
    const choose = (/** @type {string} */ label, /** @type {string} */ value) => button(label, () => box.close(value));
    const box = dialog(
      "Your text does not match the kept part",
      h(
        "div.studio-stack",
        {},
        h("p", { dir: "auto" }, `The studio heard: “${draft?.heard}”`),
        h("p.studio-muted", {}, "The clone is poor unless the text has exactly the words of the kept part."),
        h(
          "div.studio-row.end",
          {},
          choose("Go back", ""),
          choose("Use my text", "typed"),
          choose("Use what was heard", "heard"),
        ),
      ),
    );
    await new Promise((resolve) => box.addEventListener("close", resolve));
    if (box.returnValue) await store(/** @type {"typed" | "heard"} */ (box.returnValue));
  }

  const create = submitter("Clone this voice", async () => (await settled()) && draft && store(), name);
  extended.input.onchange = () => remember(KEY, (draft = current()));
  const hint = "Any audio or video of the person. The cleanest 8 s are kept.";
  const finding = h("p.studio-muted", { role: "status", hidden: true }, "Finding the speech…");
  const recorded = (/** @type {File} */ file, more = {}) => {
    finding.hidden = false;
    return add(file, more).finally(() => (finding.hidden = true));
  };
  const zone = dropZone({ label: "Drop a recording here, or choose one", hint }, ([file]) => add(file));
  const passage = passageRecorder((file, spoken) => recorded(file, { spoken, extended: true }));
  player.onTime = picker.mark;
  find("#voices-clip").append(
    zone,
    recorder(recorded, { tab: "voices", prompt: h("p.voices-prompt", {}, PROMPT) }).element,
    passage.element,
    finding,
    card,
    wayBack,
  );
  find("#voices-clone-end").append(offer, create.element, create.problem, h("p.studio-muted", {}, LIKENESS));
  show(recall(KEY));

  return {
    addFiles: zone.accept,
    /** Begin with a speaker's sample, which the studio has taken from a transcript. */
    async fromSpeaker(/** @type {{ upload: string, name: string, speaker: string }} */ { speaker, ...source }) {
      finding.hidden = false;
      await start(source).finally(() => (finding.hidden = true));
      fill(name, speaker);
    },
  };
}
