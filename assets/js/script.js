// The open project. It holds one page of sentences, and asks for news only while work is running.

import { Lines } from "./script-lines.js";
import { ask, make, options, sound } from "./script-parts.js";

const POLL_MS = 800;
const TYPING_MS = 250;
// Longer pauses are cut short while listening through.
const LONGEST_REST_S = 2;

/** @type {Editor | undefined} */
let editor;
let wanted = null;

export function mount({ element, server, trigger }) {
  editor = new Editor(element.querySelector(".script-editor"), server, trigger);
  editor.open(wanted);
}

export function open(project = wanted) {
  wanted = project;
  editor?.open(project);
}

export function narratorVoice() {
  return (wanted && editor?.outline?.cast[0].voice) || "";
}

const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

class Editor {
  project;
  state;
  offset = 0;
  turn = 0;

  constructor(root, server, trigger) {
    this.root = root;
    this.server = server;
    this.trigger = trigger;
    this.find = (selector) => root.querySelector(selector);
    this.field = Object.fromEntries([...root.querySelectorAll("[name]")].map((node) => [node.name, node]));
    this.lines = new Lines(this.find(".script-lines"), this.act.bind(this), this.playAfter.bind(this));
    const { field } = this;
    field.title.onchange = field.proof.onchange = () => this.configure();
    field.render.onclick = () => this.change(this.running("render") ? "pause" : "render");
    field.export.onclick = () => this.export();
    field.srt.onclick = field.vtt.onclick = ({ target }) => this.download(`subtitles.${target.name}`);
    field.delete.onclick = () => this.delete();
    field.earlier.onclick = () => this.turnTo(this.offset - this.state.pageSize);
    field.later.onclick = () => this.turnTo(this.offset + this.state.pageSize);
    field.toCheck.onchange = () => this.goTo(0);
    field.query.oninput = () => {
      clearTimeout(this.typing);
      this.typing = setTimeout(() => this.goTo(0), TYPING_MS);
    };
    field.chapter.onchange = () => {
      this.clearFilters();
      this.goTo(Number(field.chapter.value));
    };
  }

  async open(project) {
    if (project !== this.project) {
      sound.pause();
      this.clearFilters();
      Object.assign(this, { project, offset: 0, state: null, awaitsExport: false });
      this.root.hidden = true;
    }
    if (!project) return;
    this.error = "";
    await this.guarded(async () => {
      const outline = await ask(this.server, "outline", { project });
      if (project === this.project) this.showOutline((this.outline = outline));
    });
    await this.refresh();
  }

  clearFilters() {
    this.field.query.value = "";
    this.field.toCheck.checked = false;
  }

  running(job) {
    return this.state?.[job]?.state === "running";
  }

  async guarded(work) {
    try {
      await work();
      return true;
    } catch (error) {
      this.error = error.message;
      this.root.hidden = !this.project;
      this.showNotes();
      this.find(".script-notes").scrollIntoView({ block: "nearest" });
      return false;
    }
  }

  async act(action, values) {
    this.error = "";
    const worked = await this.guarded(() => ask(this.server, action, values));
    await this.refresh();
    return worked;
  }

  change(action, values = {}) {
    return this.act(action, { project: this.project, ...values });
  }

  async refresh() {
    clearTimeout(this.timer);
    const { project, offset, field } = this;
    const turn = ++this.turn;
    if (!project) return;
    await this.guarded(async () => {
      const filters = { query: field.query.value, to_check: field.toCheck.checked };
      const state = await ask(this.server, "state", { project, offset, ...filters });
      if (turn !== this.turn || project !== this.project) return;
      Object.assign(this, { state, offset: state.offset });
      this.showState(state);
      if (this.running("render") || this.running("export")) this.timer = setTimeout(() => this.refresh(), POLL_MS);
    });
  }

  goTo(offset) {
    this.offset = Math.max(0, offset);
    return this.refresh();
  }

  async turnTo(offset) {
    await this.goTo(offset);
    this.find(".script-tools").scrollIntoView({ block: "nearest" });
  }

  async configure() {
    const values = { title: this.field.title.value, proof: this.field.proof.checked };
    if (await this.change("configure", values)) this.trigger("submit");
  }

  async delete() {
    if (!confirm(`Delete “${this.outline?.title ?? "this project"}” and all its takes?`)) return;
    if (!(await this.guarded(() => ask(this.server, "delete", { project: this.project })))) return;
    open(null);
    this.trigger("submit");
  }

  async export() {
    if (this.running("export")) return this.change("stop_export");
    const values = { project: this.project, format: this.field.format.value, loudness: this.field.loudness.value };
    this.error = "";
    this.awaitsExport = await this.guarded(() => ask(this.server, "export", values));
    return this.refresh();
  }

  link(file, label = "") {
    return make("a", { href: `/studio/projects/${this.project}/${file}`, download: true }, label);
  }

  download(file) {
    this.link(file).click();
  }

  async playAfter(line) {
    if (!this.field.playOn.checked) return;
    await new Promise((resolve) => setTimeout(resolve, 1000 * Math.min(line.pause, LONGEST_REST_S)));
    const following = () => this.lines.lines.find(({ number }) => number > line.number);
    if (!sound.ended) return;
    if (!following() && !this.field.later.disabled) await this.turnTo(this.offset + this.state.pageSize);
    if (following()?.take) this.lines.play(following());
    this.find("[data-playing]")?.scrollIntoView({ block: "nearest" });
  }

  showOutline({ title, proof, chapters, voices, cast }) {
    this.field.title.value = title;
    this.field.proof.checked = proof;
    this.field.chapter.replaceChildren(...options(chapters));
    this.field.chapter.hidden = chapters.length < 2;
    this.lines.speakers = cast.map(({ speaker }) => speaker);
    const box = this.find(".script-cast");
    const focused = box.contains(document.activeElement) && document.activeElement?.ariaLabel;
    box.replaceChildren(...cast.map((part) => this.part(part, voices, box.dataset)));
    [...box.querySelectorAll("[aria-label]")].find((node) => node.ariaLabel === focused)?.focus();
  }

  part({ speaker, voice, speed, instructions }, voices, { min, max }) {
    const name = speaker || "Narrator";
    const known = voices.some(([, id]) => id === voice) ? voices : [["A voice that is not here", voice], ...voices];
    const choice = make("select", { "aria-label": `Voice of ${name}` }, options(known, voice));
    const pace = make("input", {
      type: "number",
      value: speed,
      min,
      max,
      step: 0.05,
      "aria-label": `Speed of ${name}`,
    });
    const manner = make("input", {
      value: instructions,
      hidden: instructions === null,
      placeholder: "Instructions, such as: calm and slow",
      "aria-label": `Instructions for ${name}`,
    });
    const change = async () => {
      const values = { speaker, voice: choice.value, speed: pace.value, instructions: manner.value };
      if (await this.change("set_voice", values)) await this.open(this.project);
    };
    const fields = [make("label", {}, name, choice), make("label", {}, "Speed", pace), manner];
    return make("div", { class: "script-fields", change }, fields);
  }

  showState(state) {
    const { field } = this;
    const { count, toDo, toCheck, offset, total, lines } = state;
    const rendering = this.running("render");
    this.root.hidden = false;
    field.render.textContent = rendering ? "Pause" : state.render?.state === "cancelled" && toDo ? "Resume" : "Render";
    field.render.disabled = !rendering && !toDo;
    this.find("progress").value = 1 - toDo / count;
    const left = toDo ? `${toDo.toLocaleString("en")} to make` : `all made · ${state.length}`;
    const summary = `${counted(count, "sentence")} · ${left}${toCheck ? ` · ${toCheck} to check` : ""}`;
    this.find(".script-status").textContent = rendering ? state.render.message : summary;
    field.toCheck.nextElementSibling.textContent = `To check (${toCheck})`;
    const here = this.outline?.chapters.findLast(([, start]) => start < (lines[0]?.number ?? 1));
    if (here && document.activeElement !== field.chapter) field.chapter.value = here[1];
    this.lines.show(lines);
    field.earlier.disabled = !offset;
    field.later.disabled = offset + lines.length >= total;
    const range = [offset + 1, offset + lines.length, total].map((n) => n.toLocaleString("en"));
    this.find(".script-pager span").textContent = total
      ? `${range[0]} to ${range[1]} of ${range[2]}`
      : "No sentence matches.";
    this.showExport(state.export, toDo);
    this.showNotes();
  }

  showExport(job, toDo) {
    const { field } = this;
    const running = this.running("export");
    field.export.textContent = running ? "Stop export" : "Export audio";
    field.export.disabled = !running && toDo > 0;
    field.srt.disabled = field.vtt.disabled = toDo > 0;
    const done = job?.state === "done" && !toDo;
    const words = running ? job.message : toDo ? "Render the project to export it." : "";
    this.find(".script-exported").replaceChildren(
      ...(done ? ["Last export: ", this.link("export", job.name)] : [words]),
    );
    if (this.awaitsExport && done) this.download("export");
    this.awaitsExport &&= running;
  }

  showNotes() {
    const jobs = [this.state?.render, this.state?.export].filter(Boolean);
    const errors = [this.error, ...jobs.map((job) => job.state === "failed" && job.message)].filter(Boolean);
    const notes = [
      ...errors.map((text) => [text, "error"]),
      ...jobs.flatMap((job) => job.notices.map((text) => [text, "warning"])),
    ];
    // Rewriting an alert has it read out again.
    if (this.noted === (this.noted = JSON.stringify(notes))) return;
    this.find(".script-notes").replaceChildren(
      ...notes.map(([text, kind]) => make("p", { class: `studio-note ${kind}` }, text)),
    );
  }
}
