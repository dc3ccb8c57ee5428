// What is typed in a project's sentences. The browser keeps it until the caret leaves the sentence and it is stored.

import { button } from "../kit/dom.js";
import { note, noteBox } from "../kit/notice.js";
import { isStale } from "../kit/saving.js";
import { call } from "../kit/server.js";

/** @typedef {{ key: number, number: number, was: string, text: string }} Draft `was` is the stored text */

const tidy = (/** @type {string} */ text) => text.trim().replace(/\s+/g, " ");

export class Drafts {
  /** @type {Draft | null} */
  sending = null;
  last = Promise.resolve();
  /** Shows drafts whose sentence no longer exists, until the user dismisses them. */
  element = noteBox();

  /** @param {import("./project.js").Project} project */
  constructor(project) {
    this.project = project;
    /** @type {Draft[]} */
    this.all = project.recall("drafts") ?? [];
    this.showUnsaved(project.recall("unsaved") ?? []);
  }

  /** @param {Draft[]} drafts */
  keep(drafts) {
    this.project.remember("drafts", (this.all = drafts));
  }

  /**
   * @param {number} number
   * @param {string} previous the sentence's text before this keystroke
   */
  typed(number, previous) {
    const { key, text } = this.project.lines[number];
    const draft = this.all.find((one) => one.key === key) ?? { key, number, was: previous, text };
    this.keep([...this.all.filter((one) => one !== draft), Object.assign(draft, { number, text })]);
  }

  /**
   * Put the drafts into the lines. One whose sentence has been changed elsewhere is quoted in a message instead.
   * @param {import("./lines.js").Line[]} lines
   */
  applyTo(lines) {
    const placed = this.all.filter((draft) => {
      const there = lines[draft.number];
      const line = lines.find(({ key }) => key === draft.key) ?? (there?.text === draft.was ? there : null);
      if (line) {
        Object.assign(draft, { key: line.key, number: lines.indexOf(line) });
        line.text = draft.text;
      }
      if (line || draft === this.sending) return true;
      // It may have been stored just before a reload.
      if (tidy(draft.text) && tidy(draft.text) !== there?.text)
        this.showUnsaved([...(this.project.recall("unsaved") ?? []), draft.text]);
      return false;
    });
    if (this.all.length) this.keep(placed);
  }

  /**
   * Store the drafts, and show the result.
   * @param {number} [open] the key of a sentence that is still being typed in
   */
  save(open) {
    const saved = this.last.then(async () => {
      for (const draft of this.all.filter(({ key }) => key !== open)) await this.saveOne(draft);
    });
    this.last = saved.catch(() => {});
    return saved;
  }

  /** @param {Draft} draft */
  async saveOne(draft, again = true) {
    if (!this.all.includes(draft)) return;
    const [{ project }, { key, text }] = [this, draft];
    if (tidy(text) !== draft.was) {
      this.sending = draft;
      const values = { project: project.id, texts: { [key]: text } };
      const sent = call("script/edit", values).finally(() => (this.sending = null));
      try {
        project.history.add(tidy(text) ? "typing" : "the removal", await sent);
      } catch (error) {
        if (!isStale(error)) throw error;
        // Refreshing moves the draft to its sentence's new id, or sets it aside.
        await project.refresh();
        if (again) await this.saveOne(draft, false);
        return;
      }
      project.say(tidy(text) ? "Saved." : "The sentence is removed.");
    }
    // More may have been typed meanwhile.
    if (draft.text !== text) draft.was = tidy(text);
    this.keep(this.all.filter((one) => one !== draft || draft.text !== text));
    await project.refresh();
  }

  /** Drop the drafts that cannot be stored, such as one that is too long, and quote them instead. */
  setAside() {
    const texts = this.all.map(({ text }) => text).filter(tidy);
    this.keep([]);
    this.showUnsaved([...(this.project.recall("unsaved") ?? []), ...texts]);
  }

  /** @param {string[]} texts */
  showUnsaved(texts) {
    this.project.remember("unsaved", texts);
    note(
      this.element,
      texts.length ? "This is not saved, since its sentence was changed or could not take it:" : "",
      "warning",
    );
    if (!texts.length) return;
    const dismiss = button("Dismiss", () => this.showUnsaved([]));
    this.element.append(...texts.map((text) => ` “${text}”`), " ", dismiss);
  }
}
