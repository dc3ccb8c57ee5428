// The transcript editor: title, player, search and exports above, and the lines below.

import { askForVoiceOver } from "../dubbing/start.js";
import { ask } from "../kit/ask.js";
import { button, clock, h } from "../kit/dom.js";
import { failureOf, jobBar } from "../kit/job.js";
import { recall, remember } from "../kit/memory.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { Saving } from "../kit/saving.js";
import { call } from "../kit/server.js";
import { goTo, openTab } from "../kit/tabs.js";
import { exportButtons } from "../listening/exports.js";
import { changes } from "./changes.js";
import { Lines, NEW_SPEAKER } from "./lines.js";
import { playback } from "./playback.js";
import { search } from "./search.js";
import { speakerBar } from "./speakers.js";
import { termSuggestions } from "./suggestions.js";
import { describe } from "./transcript-list.js";

const KEY = "transcribe open";
const STALE = "stale_edit";
// How many of a line's earliest and latest unconfirmed texts are sent with a correction.
const KEPT_VERSIONS = 40;
const EMPTY = "Drop a file, or choose a transcript. You can then play, search, correct and export it here.";

/** @param {{ onChange: () => unknown, onRunAgain: (opened: any) => unknown, languages: () => any }} handlers */
export function editor({ onChange, onRunAgain, languages }) {
  /** @type {any} */
  let opened = null;
  // Incremented on each load and correction, so that an outdated response is ignored.
  let turn = 0;
  let reloading = false;
  const [title, about] = [h("h2", { dir: "auto", tabIndex: -1 }), h("p.studio-muted")];
  const [notices, problem, unsaved] = [h("div"), noteBox(), noteBox()];
  const status = h("p.studio-muted", { role: "status" });
  const corrections = new Saving("transcribe unsaved", showSaving);
  const suggestions = termSuggestions(problem, status);
  const lines = new Lines({
    onPlay: (number, alone) => sound.play(number, alone),
    onEdit: onTyped,
    onSpeaker: guarded(problem, (_, speaker) => (speaker === NEW_SPEAKER ? speakers.add() : change.assign(speaker))),
    onReplace: (number) => change.replace([number]),
    onSplit: () => change.split(),
    onJoin: () => change.join(),
  });
  const sound = playback(lines);
  const exports = exportButtons(problem, () => lines.text, saveCorrections);
  const finder = search({
    onChange() {
      lines.search(finder.filter());
      finder.show(lines);
    },
    onReplaceAll: () => change.replace(lines.found),
  });
  const change = changes({ lines, suggestions, problem, status, edit, replaced: (text) => finder.replaced(text) });
  const speakers = speakerBar({ problem, edit, start, assign: change.assign });
  const job = jobBar("transcribe/working", async (now, watched) => {
    if (!watched) return;
    await open();
    note(problem, failureOf(now));
    if (now?.result && openTab() === "transcribe") goTo("script", { project: now.result, notices: now.notices });
    else if (now?.result) status.textContent = "The voice-over is on the Script tab.";
  });
  const again = button("Run again", () => onRunAgain(opened));
  const dub = button("Voice-over", () => askForVoiceOver(opened.title, languages(), (values) => voiceOver(values)));
  const panel = h(
    "section.studio-card.studio-stack.transcript",
    { ariaLabel: "Transcript", hidden: true, onkeydown: change.onKey },
    h(
      "div.studio-item",
      {},
      h("div.studio-words", {}, title, about),
      h("div.studio-row", {}, dub, button("Rename", rename), again, button("Delete", remove, { kind: "danger" })),
    ),
    notices,
    sound.element,
    h("div.transcript-tools.transcript-spread", {}, speakers.element, exports.element),
    job.element,
    h("div.transcript-tools", {}, ...finder.controls, change.element),
    finder.panel,
    problem,
    unsaved,
    lines.element,
    suggestions.element,
    status,
  );
  const empty = h("p.studio-empty.transcript-empty", {}, EMPTY);
  addEventListener("pagehide", () => opened && remember(`${KEY} at`, [opened.id, lines.touched]));

  /**
   * A correction names the texts that it may replace, so that it never replaces another window's.
   * Until a save is confirmed, the stored text may be any of those typed since the last one.
   * @param {number} number
   * @param {string} previous the line's text before this keystroke
   */
  function onTyped(number, previous) {
    const pending = unsavedHere().find(({ values }) => values.number === number && values.text === previous);
    const seen = [...(pending?.values.seen ?? []), previous];
    if (seen.length > 2 * KEPT_VERSIONS) seen.splice(KEPT_VERSIONS, 1);
    correct(number, lines.all[number], seen, pending?.field);
    suggestions.show(lines.before, lines.all[number].text);
  }

  function unsavedHere() {
    return corrections.waiting().filter(({ values }) => values.transcript === opened.id);
  }

  /**
   * @param {number} number
   * @param {{ text: string, start: number }} line
   * @param {string[]} seen
   * @param {string} [field] its key in the queue, which all windows share
   */
  function correct(number, { text, start }, seen, field = `${opened.id} ${Math.random()}`) {
    turn += 1;
    const values = { transcript: opened.id, number, start, text, seen };
    corrections.add({ field, name: "transcribe/correct", values });
    change.show({ undo: "typing", redo: "" });
  }

  async function saveCorrections() {
    await corrections.send();
    if (showRefused()) throw new Error("Fix the unsaved correction first.");
  }

  /**
   * Change the stored transcript, and show the result. It is refused if another window changed it first.
   * @param {string} name
   * @param {Record<string, unknown>} values
   */
  async function edit(name, values) {
    const transcript = opened.id;
    const shown = lines.all.map(({ start, speaker, text }) => [start, speaker, text]);
    await saveCorrections();
    const answer = await call(`transcribe/${name}`, { transcript, shown, ...values }).catch(async (error) => {
      if (error.code === STALE) await load();
      throw error;
    });
    // The caller restores the caret. Await nothing after the redraw, or a keystroke could land before that.
    await load();
    return answer;
  }

  /**
   * Start a background job on the transcript.
   * @param {string} name
   * @param {Record<string, unknown>} values
   */
  async function start(name, values) {
    await edit(name, values);
    job.watch({ transcript: opened.id }, true);
  }

  async function voiceOver(/** @type {Record<string, unknown>} */ values) {
    const transcript = opened.id;
    await saveCorrections();
    await call("transcribe/voice_over", { transcript, ...values });
    job.watch({ transcript }, true);
  }

  function rename() {
    const { id, title: value } = opened;
    const act = async (/** @type {string} */ name) => {
      await call("library/rename", { id, title: name });
      await open();
    };
    ask(`Rename “${value}”`, "Rename", act, { label: "Transcript name", value });
  }

  function remove() {
    const { id, title: name, recorded } = opened;
    const detail = `Its corrections${recorded ? " and its recording" : ""} will be deleted too. This cannot be undone.`;
    const act = () => call("library/delete", { kind: "transcript", id }).then(() => open());
    ask(`Delete the transcript “${name}”?`, "Delete", act, { detail });
  }

  /** Mark the open transcript's refused corrections, and say whether it has any. */
  function showRefused() {
    const refused = corrections.refused
      .filter(({ values }) => values.transcript === opened?.id && lines.all[values.number])
      .map(({ values, error }) => ({ number: values.number, error }));
    const reasons = refused.map(
      ({ number, error }) =>
        `The correction at ${clock(Math.floor(lines.all[number].start))} is not saved. ${error.message}`,
    );
    note(unsaved, reasons.join(" "));
    lines.flag(refused.map(({ number }) => number));
    return refused.length > 0;
  }

  function showSaving(/** @type {import("../kit/saving.js").State} */ state) {
    if (state === "saving") status.textContent = "Saving…";
    else if (state instanceof Error) status.textContent = "Kept here, and saved when the studio is back.";
    else status.textContent = !showRefused() && state === "saved" ? "Correction saved." : "";
    const stale = corrections.refused.some(
      ({ values, error }) => error.code === STALE && values.transcript === opened?.id,
    );
    if (!stale || reloading) return;
    reloading = true;
    load()
      .catch((error) => note(problem, error))
      .finally(() => (reloading = false));
  }

  /** With no id, reload the open transcript. */
  async function open(id = recall(KEY, "")) {
    await load(id);
    await onChange();
  }

  async function load(id = recall(KEY, "")) {
    const mine = ++turn;
    remember(KEY, id);
    await corrections.send().catch(() => {});
    const found = id ? await call("transcribe/opened", { transcript: id }) : null;
    if (id !== recall(KEY, "") || (mine !== turn && id === opened?.id)) return;
    const before = opened;
    opened = found;
    panel.hidden = !found;
    empty.hidden = Boolean(found);
    if (found) draw(before);
    else {
      remember(KEY, "");
      corrections.forget(({ values }) => values.transcript === id);
      sound.open({ id: "" });
    }
  }

  function draw(/** @type {any} */ before) {
    const { id, recorded, picture } = opened;
    title.textContent = opened.title;
    about.textContent = describe(opened);
    notices.replaceChildren(...(opened.notices ?? []).map((notice) => note(noteBox(), notice, "warning")));
    again.hidden = !recorded;
    const all = /** @type {import("./lines.js").Line[]} */ (opened.lines);
    const other = id !== before?.id || recorded !== before.recorded;
    if (other) note(problem, "");
    withUnsaved(all);
    if (other || picture !== before.picture) sound.open(opened);
    if (other) {
      const [last, at] = before ? [before.id, lines.touched] : recall(`${KEY} at`, []);
      finder.clear();
      suggestions.clear();
      lines.open(all, recorded, last === id ? at : 0, finder.filter());
      job.watch({ transcript: id });
      const hint = recorded ? "Click a line to hear it, and type to correct it." : "Type in a line to correct it.";
      status.textContent = all.length ? hint : "";
    } else if (JSON.stringify(all) !== JSON.stringify(lines.all)) lines.update(all);
    dub.hidden = !all.length;
    sound.forget();
    showRefused();
    finder.show(lines);
    change.show(opened);
    change.showFillers(opened);
    speakers.show(opened, all);
    exports.show(all.length > 0, id);
  }

  /**
   * Apply the unsaved corrections. One whose line another window has changed is quoted in a message instead.
   * @param {import("./lines.js").Line[]} all
   */
  function withUnsaved(all) {
    const normalised = (/** @type {string} */ text) => text.trim().replace(/\s+/g, " ");
    const conflicts = [];
    for (const { field, values } of unsavedHere()) {
      const { text, start, seen = [] } = values;
      const expected = [...seen, text].map(normalised);
      const fits = (/** @type {import("./lines.js").Line | undefined} */ line) =>
        line !== undefined && line.start === start && expected.includes(normalised(line.text));
      const number = fits(all[values.number]) ? values.number : all.findIndex(fits);
      if (number >= 0) all[number].text = text;
      if (number === values.number) continue;
      corrections.forget((change) => change.field === field);
      if (number >= 0) correct(number, all[number], seen);
      else conflicts.push(`Another window changed the line at ${clock(start)}. Your correction of it was: “${text}”`);
    }
    if (conflicts.length) note(problem, conflicts.join(" "));
  }

  return {
    elements: [panel, empty],
    open,
    id: () => opened?.id,
    /** Whether the focus is in the editor. */
    busy: () => panel.contains(document.activeElement) && document.activeElement !== title,
    focus: () => title.focus(),
  };
}
