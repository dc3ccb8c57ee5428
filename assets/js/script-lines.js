// One page of a project's sentences. Only rows that changed are rebuilt, so typing is never lost.

import { button, make, options, sound } from "./script-parts.js";

export class Lines {
  /** @type {any[]} */
  lines = [];
  /** @type {string[]} */
  speakers = [];
  rows = new Map();
  busy = new Set();

  // `act(action, values)` changes the project and resolves to whether that worked.
  constructor(list, act, onEnded) {
    this.list = list;
    this.act = act;
    sound.addEventListener("pause", () => {
      // A take that has just been replaced by another also reports a pause.
      if (!sound.paused) return;
      const line = this.playing;
      this.playing = null;
      this.show();
      if (line && sound.ended) onEnded(line);
    });
    sound.addEventListener("emptied", () => {
      if (sound.src.startsWith("blob:")) this.playing = null;
      this.show();
    });
  }

  show(lines = this.lines) {
    this.lines = lines;
    const focused = this.list.contains(document.activeElement) ? document.activeElement : null;
    const index = [...this.list.children].indexOf(focused?.closest("li"));
    this.rows = new Map(lines.map((line) => [line.id, this.rowFor(line)]));
    const nodes = [...this.rows.values()].map((row) => row.node);
    for (const old of [...this.list.children]) if (!nodes.includes(old)) old.remove();
    nodes.forEach((node, at) => {
      if (this.list.children[at] !== node) this.list.insertBefore(node, this.list.children[at] ?? null);
    });
    if (focused && !focused.isConnected) {
      const name = focused.closest("form") ? "edit" : focused.getAttribute("name");
      (
        nodes[index]?.querySelector(`[name="${name}"]`) ?? nodes[index]?.querySelector("textarea, [name=redo]")
      )?.focus();
    }
  }

  play(line, take = line.take) {
    sound.src = `/studio/projects/takes/${take}`;
    // It is refused only when another sound has taken its place.
    sound.play().catch(() => {});
    this.playing = line;
    this.show();
  }

  rowFor(line) {
    const editing = this.editing === line.id;
    const key = editing ? "editing" : JSON.stringify([line, this.playing?.id === line.id, this.busy.has(line.id)]);
    const old = this.rows.get(line.id);
    return old?.key === key ? old : { key, node: editing ? this.editor(line) : this.row(line) };
  }

  row(line) {
    const playing = this.playing?.id === line.id;
    const busy = this.busy.has(line.id);
    const state = line.error ? "failed" : line.doubt ? "flagged" : line.take ? "made" : "waiting";
    const named = (verb) => `${verb} sentence ${line.number}`;
    const redo = line.take ? "Redo" : "Make";
    const parts = line.doubt?.parts.map((part, at) => (at % 2 ? make("mark", {}, part || " + ") : part));
    return make(
      "li",
      { "data-state": state, "data-rest": line.pause > 0, "data-playing": playing },
      button("", () => (playing ? sound.pause() : this.play(line)), {
        class: "studio-button script-play",
        name: "play",
        disabled: !line.take,
        "aria-label": named(playing ? "Stop" : "Play"),
      }),
      make(
        "div",
        { class: "script-words" },
        make(
          "p",
          { dir: "auto" },
          [line.at, line.speaker].map((tag) => tag && make("span", { class: "studio-tag" }, tag)),
          parts && !line.spoken ? parts : line.written,
        ),
        line.spoken && make("p", { class: "studio-muted", dir: "auto" }, "Said as: ", parts ?? line.spoken),
        line.doubt && make("p", { class: "script-doubt" }, `Check by ear: ${line.doubt.problems.join("; ")}.`),
        line.error && make("p", { class: "script-doubt" }, line.error),
        (line.takes.length > 1 || line.doubt) && this.takes(line),
      ),
      make(
        "div",
        { class: "script-actions" },
        button("Edit", () => this.edit(line.id), { name: "edit", "aria-label": named("Edit") }),
        button(busy ? "Making…" : redo, () => busy || this.redo(line), {
          name: "redo",
          "aria-label": named(redo),
          "aria-busy": String(busy),
        }),
      ),
    );
  }

  takes(line) {
    const choose = (take) => {
      this.play(line, take.id);
      this.act("pick", { line: line.id, take: take.id });
    };
    const takes = line.takes.map((take, at) =>
      button(`Take ${at + 1}`, () => choose(take), {
        name: `take-${at}`,
        "aria-pressed": String(take.id === line.take),
        "data-flagged": take.flagged,
        title: take.flagged ? "Flagged by proofing" : null,
      }),
    );
    const accept = () => this.act("accept", { take: line.take });
    return make(
      "div",
      { class: "studio-row script-takes" },
      takes.length > 1 && takes,
      line.doubt && button("Sounds right", accept, { name: "accept" }),
    );
  }

  editor(line) {
    const text = make("textarea", { rows: 3, dir: "auto", "aria-label": "Sentence" }, line.editable);
    const names = this.speakers.map((name) => [name || "Narrator", name]);
    const speaker = make("select", { "aria-label": "Speaker", hidden: names.length < 2 }, options(names, line.speaker));
    const save = (words) => this.act("edit", { line: line.id, text: words, speaker: speaker.value });
    const submit = (event) => {
      event.preventDefault();
      save(text.value);
    };
    const keydown = (event) => {
      if (event.key === "Escape") this.edit(null);
      if (event.key === "Enter" && event.target === text && !event.shiftKey && !event.isComposing) submit(event);
    };
    const remove = () => confirm("Remove this sentence?") && save("");
    const controls = make(
      "div",
      { class: "studio-row" },
      make("button", { class: "studio-button primary" }, "Save"),
      button("Cancel", () => this.edit(null)),
      speaker,
      button("Remove", remove, { class: "studio-button danger" }),
    );
    return make("li", {}, make("form", { class: "studio-stack", submit, keydown }, text, controls));
  }

  edit(id) {
    this.editing = id;
    this.show();
    this.list.querySelector("textarea")?.focus();
  }

  async redo(line) {
    this.busy.add(line.id);
    this.show();
    const worked = await this.act("redo", { line: line.id });
    this.busy.delete(line.id);
    const made = this.lines.find(({ id }) => id === line.id);
    if (worked && made?.take) this.play(made);
    else this.show();
  }
}
