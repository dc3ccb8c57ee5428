// The open transcript, in the document view.

import { selectionActions } from "../document/actions.js";
import { finder, nextButton } from "../document/find.js";
import { documentFrame } from "../document/frame.js";
import { DocumentText } from "../document/text.js";
import { askForVoiceOver } from "../dubbing/start.js";
import { soundEditing } from "../editing/sound.js";
import { ask } from "../kit/ask.js";
import { button, h } from "../kit/dom.js";
import { failureOf, jobBar } from "../kit/job.js";
import { recall, remember } from "../kit/memory.js";
import { menu, moreMenu } from "../kit/menu.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { callOrReload } from "../kit/saving.js";
import { call } from "../kit/server.js";
import { goTo, openTab } from "../kit/tabs.js";
import { notesPanel } from "../notes/panel.js";
import { changes } from "./changes.js";
import { typedCorrections } from "./corrections.js";
import { linesOf, speakersOf, uncertainSpans } from "./lines.js";
import { playback } from "./playback.js";
import { speakerPanel } from "./speakers.js";
import { termSuggestions } from "./suggestions.js";
import { describe } from "./transcript-list.js";

const KEY = "transcribe open";

/** @param {{ onChange: () => unknown, onRunAgain: (opened: any) => unknown, languages: () => any }} handlers */
export function editor({ onChange, onRunAgain, languages }) {
  /** @type {any} */
  let opened = null;
  // Incremented on each load and correction, so that an outdated response is ignored.
  let turn = 0;
  // The line being typed in, and its text before that began.
  let typing = { number: -1, before: "" };
  // Whether the latest job was to find the speakers.
  let finding = false;
  const [notices, problem] = [h("div"), noteBox()];
  const say = (/** @type {string} */ message) => (frame.status.textContent = message);
  const lines = () => /** @type {import("./lines.js").Line[]} */ (text.lines);

  /** @type {DocumentText} */
  const text = new DocumentText("Lines", "No speaker", {
    onType,
    onKey: (event, selected) => editing.onKey(event, selected) || change.onKey(event, selected),
    onPoint: (number, offset) => sound.point(number, offset),
    onPlayFrom: (number) => sound.play(number),
    speakerItems: (first, last) => speakers.items(first, last),
  });
  text.marks.uncertain = uncertainSpans;
  const corrections = typedCorrections({ id: () => opened?.id, lines, onStatus, reload: load, problem });
  const suggestions = termSuggestions(problem, say);
  const change = changes({ text, suggestions, problem, say, edit });
  const sound = playback(text, lines);
  const editing = soundEditing({ text, player: sound.player, edit, save: corrections.save, say, problem });
  const find = finder(text, "Search this transcript", change.replace);
  const speakers = speakerPanel({ text, problem, edit, start });
  const notes = notesPanel({
    save: corrections.save,
    visit(seconds) {
      frame.showSide(false);
      playAt(seconds);
    },
  });
  const job = jobBar("transcribe/working", async (now, watched) => {
    if (!watched) return;
    await open();
    const byHand =
      now?.error?.code === "model_unavailable" &&
      finding &&
      "You can still name speakers yourself: select some text, and press Speaker.";
    note(problem, [failureOf(now) ?? [], byHand].flat());
    if (now?.result && openTab() === "transcribe") goTo("script", { project: now.result, notices: now.notices });
    else if (now?.result) say("The voice-over is in Projects.");
  });

  const playSelection = () => text.selected && sound.play(text.selected.first, text.selected.last);
  const play = button("Play", playSelection, { icon: "play", kind: "quiet", title: "Play this (Ctrl+Enter)" });
  const split = button("Split", change.split, { kind: "quiet", title: "Split the line at the cursor (Shift+Enter)" });
  const join = button("Join", change.join, { kind: "quiet", title: "Join it to the line before (Backspace)" });
  const speakerItems = () => (text.selected ? speakers.items(text.selected.first, text.selected.last) : []);
  const speaker = menu("Speaker", speakerItems, { icon: "person", kind: "quiet", problem });
  selectionActions(text, [play, ...editing.buttons, speaker, split, join], (selected) => {
    const { first, from, last, to } = selected;
    const caret = first === last && from === to;
    play.hidden = !opened.recorded;
    split.hidden = !caret;
    join.hidden = !caret || !first;
    editing.update(selected);
  });

  const dub = button("Voice-over", askForDub, { icon: "globe" });
  const exports = menu("Export", editing.exportItems, { icon: "download", kind: "primary", problem });
  const again = button("Run again", () => onRunAgain(opened), { kind: "primary" });
  const frame = documentFrame({
    kind: "Transcript",
    text,
    sound,
    find,
    sideLabel: "Speakers and notes",
    onBack: guarded(problem, () => open("")),
    onRename: (title, seen) => callOrReload("transcribe/rename", { transcript: opened.id, title, seen }, load),
    onStep: change.step,
    onPlaySelection: playSelection,
    parts: {
      actions: [dub, again, exports, moreMenu("More for this transcript", rareActions, { problem })],
      tools: [nextButton(text, "Uncertain words", (line) => uncertainSpans(line).length)],
      messages: [notices, job.element, ...editing.messages, problem, corrections.element],
      side: [editing.panel, speakers.element, notes.element],
      foot: [editing.hint, suggestions.element],
    },
  });
  addEventListener("pagehide", () => opened && remember(`${KEY} at`, [opened.id, text.selected?.first ?? text.top]));

  /** @returns {import("../kit/menu.js").MenuItems} */
  function rareActions() {
    const { recorded, hidden_fillers: hidden, shown_fillers: shown } = opened;
    return [
      { label: "Rename", icon: "edit", act: frame.rename },
      recorded && lines().length > 0 && { label: "Find the speakers", icon: "people", act: speakers.find },
      hidden + shown > 0 && { label: "Show fillers", checked: !hidden, act: () => change.showFillers(hidden > 0) },
      recorded && { label: "Run again", icon: "refresh", act: () => onRunAgain(opened) },
      "-",
      { label: "Delete", icon: "trash", danger: true, act: remove },
    ];
  }

  /**
   * @param {number} number
   * @param {string} previous
   */
  function onType(number, previous) {
    turn += 1;
    if (typing.number !== number) typing = { number, before: previous };
    corrections.typed(number, previous);
    suggestions.show(typing.before, lines()[number].text);
    frame.showSteps({ undo: "typing", redo: "" });
  }

  function onStatus(/** @type {string} */ message) {
    say(message);
    notes.onCorrected();
    sound.forget();
    text.redraw();
  }

  /**
   * Change the stored transcript, and show the result. It is refused if another window changed it first.
   * @param {string} name
   * @param {Record<string, unknown>} values
   */
  async function edit(name, values) {
    const transcript = opened.id;
    const shown = lines().map(({ start, speaker, text }) => [start, speaker, text]);
    await corrections.save();
    // The caller restores the caret. Await nothing after the redraw, or a keystroke could land before that.
    return callOrReload(`transcribe/${name}`, { transcript, shown, ...values }, load);
  }

  /**
   * Start a background job on the transcript.
   * @param {string} name
   * @param {Record<string, unknown>} values
   */
  async function start(name, values) {
    await edit(name, values);
    finding = name === "find_speakers";
    job.watch({ transcript: opened.id }, true);
  }

  async function askForDub() {
    const transcript = opened.id;
    await guarded(problem, async () => {
      await corrections.save();
      askForVoiceOver(opened, languages(), async (values) => {
        await call("transcribe/voice_over", { transcript, ...values });
        finding = false;
        job.watch({ transcript }, true);
      });
    })();
  }

  async function remove() {
    const { id, title, recorded } = opened;
    const dubs = (await call("transcribe/voice_overs", { transcript: id })).map((name) => `“${name}”`).join(", ");
    const detail = [
      `Its corrections${recorded ? " and its recording" : ""} will be deleted too. This cannot be undone.`,
      dubs && `These voice-overs will lose their ${opened.picture ? "video and " : ""}original lines: ${dubs}.`,
    ].join(" ");
    const act = () => call("transcribe/delete", { transcript: id }).then(() => open(""));
    await ask(`Delete the transcript “${title}”?`, "Delete", act, { detail });
  }

  /** With no id, reload the open transcript. An empty one closes it. */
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
    if (before && id !== before.id) remember(`${KEY} at`, [before.id, text.top]);
    if (id !== before?.id || !found) text.clear();
    opened = found;
    editing.show(found);
    frame.element.hidden = !found;
    if (found) return draw(before);
    remember(KEY, "");
    corrections.forget(id);
    sound.open({ id: "" });
  }

  function draw(/** @type {any} */ before) {
    const { id, recorded, picture } = opened;
    const [all, other] = [linesOf(opened.lines), id !== before?.id];
    frame.title.textContent = opened.title;
    frame.about.textContent = describe(opened);
    notices.replaceChildren(...(opened.notices ?? []).map((notice) => note(noteBox(), notice, "warning")));
    if (other) note(problem, "");
    if (other || recorded !== before.recorded || picture !== before.picture) sound.open(opened);
    corrections.applyTo(all);
    // Speakers keep their colours when another is added, or takes over the first line.
    const names = speakersOf(all);
    const kept = text.speakers.map((name) => (names.includes(name) ? name : undefined));
    const added = names.filter((name) => !kept.includes(name));
    text.show(all, [...kept.flatMap((name) => name ?? added.shift() ?? []), ...added]);
    typing = { number: -1, before: "" };
    sound.forget();
    if (corrections.showRefused()) text.redraw();
    dub.hidden = exports.hidden = !all.length;
    again.hidden = all.length > 0 || !recorded;
    frame.showSteps(opened);
    speakers.show(opened);
    notes.show(opened);
    if (!other) return;
    const [last, at] = recall(`${KEY} at`, []);
    find.set("");
    suggestions.clear();
    frame.showSide(false);
    text.reveal(last === id ? at : 0, true);
    job.watch({ transcript: id });
    say(all.length ? "Click anywhere in the text to correct it." : "");
  }

  /**
   * Go to the line at a time, and play from there.
   * @param {number} seconds
   */
  function playAt(seconds) {
    const number = lines().findLastIndex(({ start }) => start <= seconds);
    if (!lines().length) return;
    text.visit(Math.max(0, number));
    sound.play(Math.max(0, number));
  }

  return {
    element: frame.element,
    open,
    askForDub,
    id: () => opened?.id,
    focus: frame.focus,
    playAt,
  };
}
