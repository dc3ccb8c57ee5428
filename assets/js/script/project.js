// The open project, in the document view. It polls the server only while a job is running.

import { finder, nextButton } from "../document/find.js";
import { documentFrame } from "../document/frame.js";
import { spansOf } from "../document/ranges.js";
import { DocumentText } from "../document/text.js";
import { counted } from "../document/words.js";
import { originalOf } from "../dubbing/original.js";
import { videoPanel } from "../dubbing/video.js";
import { ask } from "../kit/ask.js";
import { clock } from "../kit/dom.js";
import { isRunning } from "../kit/job.js";
import { recall, remember } from "../kit/memory.js";
import { menu, moreMenu } from "../kit/menu.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { poller } from "../kit/poll.js";
import { callOrReload } from "../kit/saving.js";
import { call, Offline } from "../kit/server.js";
import { dialogueFinder } from "../novels/dialogue.js";
import { openNames } from "../novels/names.js";
import { speakerCheck } from "../novels/speakers.js";
import { castPanel, NARRATOR } from "./cast.js";
import { chapterPanel } from "./chapters.js";
import { openDictionary } from "./dictionary.js";
import { Drafts } from "./drafts.js";
import { exportPanel } from "./export.js";
import { History } from "./history.js";
import { linesOf, MARKUP, Parts } from "./lines.js";
import { mainAction } from "./main-action.js";
import { playback } from "./playback.js";
import { sentenceActions } from "./sentence.js";
import { wholeText } from "./whole-text.js";

// What the browser keeps for each project.
const KEPT = [
  "at",
  "base",
  "dismissed",
  "drafts",
  "exporting",
  "history",
  "text",
  "unsaved",
  "no dialogue",
  "opening",
  "closing",
];
const [POLL_MS, POLLED_LINES_PER_MS] = [700, 4];

export class Project {
  /** @type {any} */
  state;
  parts = new Parts();
  /** @type {Promise<unknown>} */
  polled = Promise.resolve();
  /** @type {Promise<unknown>} */
  stepping = Promise.resolve();
  problem = noteBox();
  /** For notices. */
  told = noteBox();
  /** Offers to bring back a speaker or a draft. */
  dropped = noteBox();

  /**
   * @param {{ id: string, count: number }} listed
   * @param {() => Promise<unknown>} onClose
   */
  constructor({ id, count }, onClose) {
    const { problem } = this;
    this.id = id;
    this.onClose = onClose;
    this.poll = poller({
      ask: async () => {
        const { known, take } = this.parts.ask();
        return { take, state: await call("script/state", { project: this.id, known }) };
      },
      busy: ({ state }) =>
        this.element.isConnected && [state.render, state.export, state.download?.job].some(isRunning),
      show: ({ state, take }) => this.show(state, take(state.parts)),
      onError: (error) => note(this.problem, error),
      // Each answer costs more in a longer project, and takes processor time from its render.
      everyMs: Math.max(POLL_MS, count / POLLED_LINES_PER_MS),
    });
    /** @type {DocumentText} */
    this.text = new DocumentText("Sentences", NARRATOR, {
      onType: (number, previous) => {
        this.drafts.typed(number, previous);
        this.showSteps();
      },
      onKey: (event, selected) => this.speakers.onKey(event) || sentence.onKey(event, selected),
      onPoint: (number) => this.sound.point(number),
      onPlayFrom: (number) => this.sound.play(number),
      speakerItems: (first, last) => this.cast.items(first, last),
    });
    this.text.marks.markup = ({ text }) => spansOf(text, MARKUP);
    this.drafts = new Drafts(this);
    this.history = new History(this);
    this.sound = playback(this);
    this.original = originalOf(this);
    this.chapters = chapterPanel(this);
    this.cast = castPanel(this);
    this.main = mainAction(this);
    this.export = exportPanel(this);
    this.video = videoPanel(this);
    this.whole = wholeText(this);
    this.dialogue = dialogueFinder(this);
    this.speakers = speakerCheck(this);
    const sentence = sentenceActions(this);
    const replace = guarded(problem, async (/** @type {Map<number, string>} */ texts) => {
      await this.reword("the replacement", texts);
      this.say(`Replaced in ${counted(texts.size, "sentence")}.`);
    });
    this.exports = menu("Export", () => this.exportItems(), { icon: "download", problem });
    this.frame = documentFrame({
      kind: "Project",
      text: this.text,
      sound: this.sound,
      find: finder(this.text, "Search this project", replace),
      sideLabel: "Chapters and voices",
      onBack: guarded(problem, onClose),
      onRename: (title, seen) => this.act("rename", { title, seen }),
      onStep: (forward) => this.step(forward),
      onPlaySelection: sentence.playSelection,
      parts: {
        actions: [
          this.main.element,
          this.exports,
          moreMenu("More for this project", () => this.rareActions(), { problem }),
        ],
        tools: [nextButton(this.text, "Needs review", ({ review }) => review), this.speakers.counter],
        messages: [
          ...this.main.messages,
          problem,
          this.told,
          this.dropped,
          this.drafts.element,
          ...this.dialogue.messages,
        ],
        side: [this.chapters.element, this.cast.element],
        foot: [this.speakers.element, sentence.element],
      },
    });
    /** @type {HTMLElement} */
    this.element = this.frame.element;
    this.element.append(this.whole.element, this.original.element);
    // The focus is on its way elsewhere during this event.
    this.text.page.addEventListener("focusout", () => setTimeout(() => this.saveLeft()));
    addEventListener("pagehide", () => this.element.isConnected && this.remember("at", this.text.top));
  }

  /** @returns {import("./lines.js").Line[]} */
  get lines() {
    return /** @type {any} */ (this.text.lines);
  }

  /** @param {string} what */
  recall(what) {
    return recall(`script ${this.id} ${what}`);
  }

  /**
   * @param {string} what
   * @param {unknown} value
   */
  remember(what, value) {
    return remember(`script ${this.id} ${what}`, value);
  }

  /** @param {string} message */
  say(message) {
    this.frame.status.textContent = message;
  }

  /** @returns {import("../kit/menu.js").MenuItems} */
  exportItems() {
    const { timed, toDo } = this.state;
    const subtitles = ["srt", "vtt"].map((kind) => ({
      label: `Subtitles (${kind.toUpperCase()})`,
      url: `/studio/projects/${this.id}/subtitles.${kind}`,
      disabled: toDo > 0,
    }));
    return [
      timed && { label: "Video…", icon: "video", act: this.video.open },
      { label: "Audio…", icon: "waveform", hint: "MP3, M4B and more", act: () => this.export.open() },
      "-",
      ...subtitles,
    ];
  }

  /** @returns {import("../kit/menu.js").MenuItems} */
  rareActions() {
    const { proof, cast, download, toDo, title } = this.state;
    const detail = "Its text and all its audio will be deleted permanently.";
    return [
      { label: "Edit the whole text", icon: "document", act: this.whole.open },
      {
        label: "Pronunciation",
        icon: "speaker",
        act: () => openDictionary(cast[0].voice, () => this.refresh(), this.id),
      },
      { label: "Names in this book", icon: "list", act: () => openNames(this) },
      ...this.dialogue.items(),
      { label: "Rename", icon: "edit", act: this.frame.rename },
      {
        label: "Check each sentence automatically",
        checked: proof,
        act: () => this.act("set_proof", { proof: !proof }),
      },
      download &&
        toDo > 0 && { label: "Make the audio without that voice", icon: "sparkle", act: () => this.act("render") },
      "-",
      {
        label: "Delete project",
        icon: "trash",
        danger: true,
        act: () => ask(`Delete “${title}”?`, "Delete", () => this.delete(), { detail }),
      },
    ];
  }

  /** Store everything that has been typed. */
  settle() {
    return this.drafts.save();
  }

  /** Store what has been typed in the sentences that the caret has left. */
  async saveLeft() {
    const { typing, selected } = this.text;
    try {
      await this.drafts.save(typing && selected ? this.lines[selected.first].key : undefined);
    } catch (error) {
      if (error instanceof Offline) this.say("Kept here, and saved when the studio is back.");
      else note(this.problem, error);
      if (!["invalid_request", "too_large"].includes(error.code)) return;
      this.drafts.setAside();
      await this.refresh();
    }
  }

  /**
   * Change the project, after storing what has been typed, and show the result.
   * @param {string} action
   * @param {Record<string, unknown>} [values]
   */
  async act(action, values = {}) {
    if (action !== "pause") await this.settle();
    note(this.told, "");
    return callOrReload(`script/${action}`, { project: this.id, ...values }, () => this.refresh());
  }

  /**
   * `act`, for a change to the text, which can be undone.
   * @param {string} label
   * @param {string} action
   * @param {Record<string, unknown>} values
   */
  async change(label, action, values) {
    this.history.add(label, await this.act(action, values));
    this.showSteps();
  }

  /**
   * @param {string} label for Undo
   * @param {Map<number, string>} texts the sentences' new texts, by number
   */
  reword(label, texts) {
    const byKey = [...texts].map(([number, text]) => [this.lines[number].key, text]);
    return this.change(label, "edit", { texts: Object.fromEntries(byKey) });
  }

  /** @param {boolean} forward */
  step(forward) {
    const work = guarded(this.problem, () => this.settle().then(() => this.history.step(forward)));
    this.stepping = this.stepping.then(work);
  }

  /** Stop showing how the last render ended, since its voices are no longer the project's. */
  dismissRender() {
    if (!isRunning(this.state.render)) this.remember("dismissed", this.state.render?.id);
  }

  async delete() {
    await call("script/delete", { project: this.id });
    this.drafts.keep([]);
    await this.onClose();
    for (const what of KEPT) this.remember(what, null);
  }

  /** Show the project, as when its tab comes into view. */
  async open() {
    const fresh = !this.lines.length;
    this.cast.forgetVoices();
    this.sound.forget();
    await this.original.load();
    await this.refresh();
    if (fresh) this.text.reveal(Math.min(this.recall("at") ?? 0, this.lines.length - 1), true);
    if (fresh) this.say("Click any sentence to change it.");
    await this.saveLeft();
    await this.dialogue.open();
  }

  close() {
    this.remember("at", this.text.top);
    this.sound.player.pause();
    note(this.dropped, "");
    this.element.remove();
    this.parts = new Parts();
    this.text.clear();
  }

  /** If the server cannot be reached this does nothing. The tab calls it again on reconnecting. */
  async refresh() {
    if (!this.element.isConnected) return;
    this.polled = this.poll().catch((/** @type {Error} */ error) => {
      if (error instanceof Offline) return;
      note(this.problem, error);
      this.element.hidden = false;
    });
    // An answer is dropped if a later request has begun, so wait for the last one.
    let awaited;
    while (awaited !== this.polled) await (awaited = this.polled);
  }

  showSteps() {
    this.frame.showSteps(this.drafts.all.length ? { undo: "typing", redo: "" } : this.history.labels);
  }

  /**
   * @param {any} state
   * @param {import("./lines.js").Sentence[]} sentences
   */
  show(state, sentences) {
    if (!this.element.isConnected) return;
    const [{ count, toDo, cast }, lines] = [(this.state = state), linesOf(sentences, state)];
    this.element.hidden = false;
    this.drafts.applyTo(lines);
    this.original.applyTo(lines);
    this.text.show(lines, cast.map((/** @type {any} */ { speaker }) => speaker).filter(Boolean));
    const left = toDo ? `${toDo.toLocaleString("en")} to make` : `all made · about ${clock(state.seconds)}`;
    this.frame.title.textContent = state.title;
    this.frame.about.textContent = [state.language, counted(count, "sentence"), left].filter(Boolean).join(" · ");
    this.exports.classList.toggle("primary", !this.main.show());
    this.showSteps();
    for (const part of [this.chapters, this.cast, this.whole]) part.show();
    for (const part of [this.export, this.video]) part.show(state);
    this.sound.refresh();
  }
}
