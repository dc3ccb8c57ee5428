// Editing one sentence. What is typed is kept in the browser, and saved before anything else is done.

import { ask } from "../kit/ask.js";
import { button, composing, h, offer, select } from "../kit/dom.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { call } from "../kit/server.js";
import { askForSpeaker } from "./cast.js";
import { nameOf } from "./words.js";

export class LineEditor {
  /** @type {Promise<void> | null} */
  saving = null;
  /** Shows edits whose sentence no longer exists, until the user dismisses them. */
  unsaved = noteBox();

  /** @param {import("./project.js").Project} project */
  constructor(project) {
    this.project = project;
    /** @type {{ id: number, position: number, text: string, speaker: string, changed?: boolean } | null} */
    this.draft = project.recall("line");
    this.showUnsaved(project.recall("unsaved") ?? []);
  }

  /** @param {string[]} texts */
  showUnsaved(texts) {
    this.project.remember("unsaved", texts);
    note(
      this.unsaved,
      texts.length ? "A sentence changed while you were editing it, so this is not saved:" : "",
      "warning",
    );
    if (!texts.length) return;
    this.unsaved.append(
      ...texts.map((text) => ` “${text}”`),
      " ",
      button("Dismiss", () => this.showUnsaved([])),
    );
  }

  /** The text to save, if it was changed. An emptied sentence is removed only after confirmation. */
  get typed() {
    return this.draft?.changed ? this.draft.text.trim() : "";
  }

  /** Close a draft whose sentence no longer exists, and show its text as unsaved. */
  setAside() {
    if (this.typed) this.showUnsaved([...(this.project.recall("unsaved") ?? []), this.typed]);
    this.keep(null);
  }

  /** @param {any} draft */
  keep(draft) {
    this.project.remember("line", (this.draft = draft));
  }

  /** @param {any} line */
  async open({ id, number, editable, speaker }) {
    await this.settle();
    const now = this.project.state.lines.find((/** @type {any} */ line) => line.id === id);
    this.keep({ id, position: (now?.number ?? number) - 1, text: editable, speaker });
    this.project.lines.show();
    this.project.lines.element.querySelector("textarea")?.focus();
  }

  /** Save the open sentence if it has changed, and close it. */
  settle() {
    return (this.saving ??= this.save().finally(() => (this.saving = null)));
  }

  async save() {
    const { draft } = this;
    if (!draft) return;
    if (this.typed) {
      await call("script/edit", { line: draft.id, text: draft.text, speaker: draft.speaker }).catch(async (error) => {
        if (error.code !== "not_found") throw error;
        this.setAside();
        await this.project.refresh();
        throw new Error("That sentence has been changed elsewhere, so your edit was not saved.");
      });
    }
    this.keep(null);
    await this.project.refresh();
  }

  /** @param {string[]} speakers */
  form(speakers) {
    const { project } = this;
    const draft = /** @type {NonNullable<LineEditor["draft"]>} */ (this.draft);
    const [problem, speaker] = [noteBox(), select("Speaker")];
    const text = h("textarea", { rows: 3, dir: "auto", ariaLabel: "Sentence", value: draft.text });
    const names = [...new Set([...speakers, draft.speaker])];
    offer(
      speaker.input,
      names.map((name) => [nameOf(name), name]),
      draft.speaker,
    );
    const change = (/** @type {object} */ values) => this.keep({ ...draft, ...this.draft, ...values, changed: true });
    text.oninput = () => change({ text: text.value });
    speaker.input.onchange = () => change({ speaker: speaker.input.value });

    const back = () =>
      project.lines.element.querySelector(`[aria-label="Edit sentence ${draft.position + 1}"]`)?.focus();
    const done = guarded(problem, () => (text.value.trim() ? this.settle().then(back) : remove()));
    const cancel = () => {
      this.keep(null);
      project.lines.show();
      back();
    };
    const erase = async () => {
      await call("script/edit", { line: draft.id, text: "", speaker: "" });
      this.keep(null);
      await project.refresh();
    };
    const remove = () => ask(`Remove sentence ${draft.position + 1}?`, "Remove", erase, { detail: draft.text });
    const newSpeaker = () =>
      askForSpeaker(async (name) => {
        change({ speaker: await call("script/add_speaker", { project: project.id, name }) });
        await project.refresh();
      });
    const startChapter = async (/** @type {string} */ title) => {
      await project.act("start_chapter", { position: draft.position, title });
      await project.lines.leaveSearchFor(draft.position);
    };
    const chapter = () =>
      ask("Start a chapter at this sentence", "Add chapter", startChapter, { label: "Chapter title" });
    const onkeydown = (/** @type {KeyboardEvent} */ event) => {
      if (composing(event)) return;
      if (event.key === "Escape") cancel();
      if (event.key !== "Enter" || event.target !== text || event.shiftKey) return;
      event.preventDefault();
      done();
    };
    return h(
      "div.studio-stack.script-editing",
      { onkeydown },
      h("div.studio-field", {}, text),
      h("div.studio-row.script-fields", {}, speaker.element, button("New speaker", newSpeaker)),
      problem,
      h(
        "div.studio-row",
        {},
        button("Save", done, { kind: "primary" }),
        button("Cancel", cancel),
        !project.state.timed && button("Start a chapter here", chapter),
        button("Remove", remove, { kind: "danger" }),
      ),
    );
  }
}
