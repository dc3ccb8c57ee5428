// One page of a project's sentences: finding, playing and redoing them.

import { button, checkbox, clock, h } from "../kit/dom.js";
import { list } from "../kit/list.js";
import { keep } from "../kit/memory.js";
import { guarded, note, noteBox, noticesOf } from "../kit/notice.js";
import { Player } from "../kit/player.js";
import { LineEditor } from "./line-editor.js";
import { askForPerformance } from "./perform.js";
import { nameOf } from "./words.js";

const TYPING_MS = 250;
// With Keep playing on, pauses between sentences are shortened to this.
const LONGEST_PAUSE_S = 2;

export class Lines {
  /** @type {Map<number, Player>} */
  players = new Map();
  /** @type {Set<number>} */
  making = new Set();
  /** @type {Map<number, import("../kit/notice.js").Notice[]>} */
  failures = new Map();
  problem = noteBox();
  typing = 0;

  /** @param {import("./project.js").Project} project */
  constructor(project) {
    this.project = project;
    this.editor = new LineEditor(project);
    this.rows = list("Sentences", (/** @type {any} */ line) => this.describe(line));
    this.query = h("input", { type: "search", ariaLabel: "Find words", placeholder: "Find words" });
    this.toCheck = checkbox("Needs review");
    this.playOn = checkbox("Keep playing");
    keep(this.playOn.input, "script play on");
    const search = guarded(this.problem, () => {
      project.filter = { query: this.query.value.trim(), to_check: this.toCheck.input.checked };
      return project.goTo(project.searching ? 0 : (project.recall("offset") ?? 0));
    });
    this.toCheck.input.onchange = search;
    this.query.oninput = () => {
      clearTimeout(this.typing);
      this.typing = setTimeout(search, TYPING_MS);
    };
    const turn = guarded(this.problem, (/** @type {string} */ way) => this.turnTo(project.state[way]));
    this.earlier = button("Previous", () => turn("earlier"));
    this.later = button("Next", () => turn("later"));
    this.range = h("span.studio-muted");
    this.pager = h("div.studio-row.script-spread", {}, this.earlier, this.range, this.later);
    const tools = [h("div.studio-field.script-find", {}, this.query), this.toCheck.element, this.playOn.element];
    this.element = h(
      "div.studio-stack.script-lines",
      {},
      h("div.studio-row.script-tools", {}, ...tools),
      this.problem,
      this.editor.unsaved,
      this.rows.element,
      this.pager,
    );
  }

  show(state = this.project.state) {
    const { lines, offset, total, cast, earlier, later } = state;
    const { draft, saving } = this.editor;
    if (draft && !saving && !lines.some((/** @type {any} */ line) => line.id === draft.id)) this.editor.setAside();
    const speakers = cast.map((/** @type {any} */ part) => part.speaker);
    const items = lines.map((/** @type {any} */ line) =>
      line.id === this.editor.draft?.id
        ? { id: line.id, number: line.number, editing: speakers }
        : {
            ...line,
            named: speakers.length > 1,
            making: this.making.has(line.id),
            failure: this.failures.get(line.id),
          },
    );
    this.rows.show(items, "No sentence matches.");
    for (const [id, player] of this.players) if (!player.element.isConnected) this.players.delete(id);
    this.earlier.disabled = earlier === null;
    this.later.disabled = later === null;
    this.pager.hidden = earlier === null && later === null;
    const [first, last, all] = [offset + 1, offset + lines.length, total].map((n) => n.toLocaleString("en"));
    this.range.textContent = `${first} to ${last} of ${all}`;
  }

  /** @param {any} line */
  describe(line) {
    if (line.editing) return { title: `Sentence ${line.number}`, below: [this.editor.form(line.editing)] };
    const named = (/** @type {string} */ verb) => ({ ariaLabel: `${verb} sentence ${line.number}` });
    const url = line.take ? `/studio/projects/takes/${line.take}` : "";
    const player = new Player(`sentence ${line.number}`, { compact: true, url });
    player.media.onended = guarded(this.problem, () => this.playAfter(line, player));
    player.element.classList.toggle("script-heading", line.heading);
    this.players.set(line.id, player);
    const marked = line.flag?.parts.map((/** @type {string} */ part, /** @type {number} */ at) =>
      at % 2 ? h("mark", {}, part || " + ") : part,
    );
    const verb = line.take ? "Redo" : "Make";
    const facts = [
      line.at !== null && clock(line.at),
      line.heading ? "Heading" : line.named && nameOf(line.speaker),
      !marked && line.spoken && `Said as: ${line.spoken}`,
    ];
    const failure = line.failure ?? line.error;
    return {
      title: line.written,
      about: facts.filter(Boolean).join(" · "),
      lead: player.element,
      actions: [
        button("Edit", () => this.attempt(line, () => this.editor.open(line)), named("Edit")),
        button(line.making ? "Making…" : verb, () => line.making || this.redo(line), named(verb)),
        button("Perform", () => this.perform(line), named("Perform")),
      ],
      below: [
        marked && h("p.studio-note.warning", {}, "Needs review: ", ...marked, ` (${line.flag.problems.join("; ")})`),
        failure && note(noteBox(), failure),
        (line.takes.length > 1 || marked) && this.takes(line),
      ],
    };
  }

  /** @param {any} line */
  takes(line) {
    const choose = (/** @type {string} */ take) => this.change(line, "pick", { line: line.id, take });
    const takes = line.takes.map((/** @type {any} */ take, /** @type {number} */ at) =>
      button(`Take ${at + 1}${take.flagged ? " (flagged)" : ""}`, () => choose(take.id), {
        ariaPressed: String(take.id === line.take),
      }),
    );
    const accept = () => this.attempt(line, () => this.project.act("accept", { take: line.take }));
    return h(
      "div.studio-row.script-takes",
      {},
      ...(takes.length > 1 ? takes : []),
      line.flag && button("Sounds right", accept),
    );
  }

  /**
   * Run `work`, and show any error under the line.
   * @param {{ id: number }} line
   * @param {() => Promise<unknown>} work
   */
  async attempt({ id }, work) {
    this.failures.delete(id);
    await work().catch((error) => this.failures.set(id, noticesOf(error)));
    this.making.delete(id);
    this.show();
  }

  /**
   * Give a line another take, and play it.
   * @param {{ id: number }} line
   * @param {string} action
   * @param {Record<string, unknown>} values
   */
  async change(line, action, values) {
    await this.attempt(line, async () => note(this.project.told, await this.project.act(action, values), "warning"));
    if (!this.failures.has(line.id)) this.players.get(line.id)?.play(0);
  }

  /** @param {{ id: number }} line */
  redo(line) {
    this.making.add(line.id);
    this.show();
    return this.change(line, "redo", { line: line.id });
  }

  /** @param {{ id: number, number: number, written: string }} line */
  perform(line) {
    const act = async (/** @type {object} */ clip) => {
      const notices = await this.project.act("perform", { line: line.id, ...clip });
      note(this.project.told, notices, "warning");
      this.failures.delete(line.id);
      this.show();
      this.players.get(line.id)?.play(0);
    };
    askForPerformance(line, act, (error) => this.attempt(line, () => Promise.reject(error)));
  }

  /**
   * Clear the search, and show the chapter that starts at a position.
   * @param {number} position
   */
  leaveSearchFor(position) {
    this.query.value = "";
    this.toCheck.input.checked = false;
    this.project.filter = { query: "", to_check: false };
    return this.turnTo(position);
  }

  /** @param {number} offset */
  async turnTo(offset) {
    await this.project.goTo(offset);
    this.project.chapters.heading.scrollIntoView({ block: "nearest" });
  }

  /**
   * @param {{ number: number, pause: number }} line
   * @param {Player} ended
   */
  async playAfter({ number, pause }, ended) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * Math.min(pause, LONGEST_PAUSE_S)));
    const sounding = [...this.players.values()].some((player) => player.playing);
    if (!this.playOn.input.checked || sounding || !ended.element.isConnected) return;
    const following = () => this.project.state.lines.find((/** @type {any} */ line) => line.number > number);
    if (!following() && this.project.state.later !== null) await this.turnTo(this.project.state.later);
    const next = following()?.take && this.players.get(following().id);
    if (!next) return;
    next.play(0);
    next.element.scrollIntoView({ block: "nearest" });
  }
}
