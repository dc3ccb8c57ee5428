// The open project. It holds one page of sentences, and polls the server only while a job is running.

import { videoPanel } from "../dubbing/video.js";
import { ask } from "../kit/ask.js";
import { button, checkbox, clock, h } from "../kit/dom.js";
import { errorOf, isRunning } from "../kit/job.js";
import { recall, remember } from "../kit/memory.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { poller } from "../kit/poll.js";
import { call, Offline } from "../kit/server.js";
import { castPanel } from "./cast.js";
import { chapterPanel } from "./chapters.js";
import { exportPanel } from "./export.js";
import { Lines } from "./lines.js";
import { save } from "./saving.js";
import { wholeText } from "./whole-text.js";
import { counted } from "./words.js";

export class Project {
  /** @type {any} */
  state;
  poll = poller({
    ask: () => call("script/state", { project: this.id, offset: this.offset, ...this.filter }),
    busy: (state) => this.element.isConnected && [state.render, state.export].some(isRunning),
    show: (state) => this.show(state),
    onError: (error) => note(this.problem, error),
  });
  filter = { query: "", to_check: false };
  problem = noteBox();
  outcome = noteBox();
  /** For notices. */
  told = noteBox();

  /**
   * @param {string} id
   * @param {() => Promise<void>} relist refreshes the list of projects
   */
  constructor(id, relist) {
    this.id = id;
    this.offset = this.recall("line")?.position ?? this.recall("offset") ?? 0;
    this.title = h("input.script-title", { type: "text", ariaLabel: "Title", dir: "auto", maxLength: 120 });
    this.title.oninput = guarded(this.problem, () =>
      save(`${id} title`, "script/configure", { project: id, title: this.title.value }),
    );
    this.title.onchange = guarded(this.problem, async () => {
      await save(`${id} title`, "script/configure", { project: id, title: this.title.value });
      await relist();
    });
    this.proof = checkbox("Check each sentence automatically, and redo bad ones");
    this.proof.input.onchange = guarded(this.problem, () => this.act("configure", { proof: this.proof.input.checked }));
    const toggle = () => this.act(isRunning(this.state.render) ? "pause" : "render");
    this.make = button("", guarded(this.problem, toggle), { kind: "primary" });
    this.progress = h("progress", { ariaLabel: "Sentences made", value: 0 });
    this.status = h("p.script-status.studio-muted", { role: "status" });
    this.lines = new Lines(this);
    this.chapters = chapterPanel(this);
    this.cast = castPanel(this);
    this.export = exportPanel(this);
    this.video = videoPanel(this);
    this.whole = wholeText(this);
    const remove = () =>
      ask(`Delete “${this.title.value}”?`, "Delete", () => this.delete().then(relist), {
        detail: "Its text and all its audio will be deleted permanently.",
      });
    this.element = h(
      "div.studio-stack.script-project",
      { hidden: true },
      h(
        "section.studio-card.studio-stack",
        { ariaLabel: "Progress" },
        h("div.studio-row", {}, this.title, this.make, this.export.opener, this.video.opener),
        this.progress,
        h("div.studio-row.script-spread", {}, this.status, this.proof.element),
        this.problem,
        this.outcome,
        this.told,
        this.whole.wayBack,
      ),
      this.whole.element,
      h(
        "div.script-columns",
        {},
        h("div.studio-stack", {}, this.chapters.element, this.cast.element),
        h(
          "section.studio-stack",
          { ariaLabel: "Sentences" },
          h("div.studio-row", {}, this.chapters.heading, this.whole.opener),
          this.lines.element,
          h("div.studio-row.end", {}, button("Delete project", remove, { kind: "danger" })),
        ),
      ),
    );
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

  /**
   * Change the project, after saving the sentence that is being edited, and show the result.
   * @param {string} action
   * @param {Record<string, unknown>} [values] the project's id is added unless they name a line or a take
   */
  async act(action, values = {}) {
    if (action !== "pause") await this.lines.editor.settle();
    const whose = "line" in values || "take" in values ? {} : { project: this.id };
    note(this.told, "");
    try {
      return await call(`script/${action}`, { ...whose, ...values });
    } finally {
      await this.refresh();
    }
  }

  async delete() {
    await call("script/delete", { project: this.id });
    for (const what of ["line", "offset", "text", "replaced", "unsaved", "exporting"]) this.remember(what, null);
  }

  /** @param {number} offset */
  async goTo(offset) {
    await this.lines.editor.settle();
    this.offset = offset;
    await this.refresh();
  }

  /** If the server cannot be reached this does nothing. The tab calls it again on reconnecting. */
  async refresh() {
    if (!this.element.isConnected) return;
    try {
      await this.poll();
    } catch (error) {
      if (error instanceof Offline) return;
      note(this.problem, error);
    }
    this.element.hidden = false;
  }

  get searching() {
    return Boolean(this.filter.query || this.filter.to_check);
  }

  /** @param {any} state */
  show(state) {
    const { count, toDo, toCheck, render } = state;
    const running = isRunning(render);
    Object.assign(this, { state, offset: state.offset });
    if (!this.searching) this.remember("offset", state.offset);
    if (document.activeElement !== this.title) this.title.value = state.title;
    this.proof.input.checked = state.proof;
    this.make.textContent = running ? "Pause" : toDo && toDo < count ? "Make the rest" : "Make the audio";
    this.make.disabled = !running && !toDo;
    this.progress.value = 1 - toDo / count;
    const left = toDo ? `${toDo.toLocaleString("en")} to make` : `all made · ${clock(state.seconds)}`;
    const summary = `${counted(count, "sentence")} · ${left}${toCheck ? ` · ${toCheck} to review` : ""}`;
    const status = running ? render.message : summary;
    if (this.status.textContent !== status) this.status.textContent = status;
    if (render?.error && toDo) note(this.outcome, errorOf(render));
    else note(this.outcome, render?.notices, "warning");
    for (const part of [this.lines, this.chapters, this.cast, this.export, this.video, this.whole]) part.show(state);
  }
}
