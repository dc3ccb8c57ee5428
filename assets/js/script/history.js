// Undo and redo for a project's text. Each step holds only the passage that changed, so other edits stay.

import { isStale } from "../kit/saving.js";
import { call } from "../kit/server.js";

const KEPT_STEPS = 50;

/** @typedef {{ old: string, new: string }} Change */
/** @typedef {{ label: string, change: Change }} Step */

export class History {
  /** @param {import("./project.js").Project} project */
  constructor(project) {
    this.project = project;
    /** @type {{ undo: Step[], redo: Step[] }} */
    this.steps = project.recall("history") ?? { undo: [], redo: [] };
  }

  get labels() {
    return { undo: this.steps.undo.at(-1)?.label ?? "", redo: this.steps.redo.at(-1)?.label ?? "" };
  }

  /**
   * @param {string} label
   * @param {Change | null} change
   */
  add(label, change) {
    if (!change) return;
    this.steps = { undo: [...this.steps.undo, { label, change }].slice(-KEPT_STEPS), redo: [] };
    this.keep();
  }

  keep() {
    // Steps that the browser has no room for last until a reload.
    if (!this.project.remember("history", this.steps)) this.project.remember("history", null);
  }

  /** @param {boolean} forward */
  async step(forward) {
    const [from, to] = forward ? [this.steps.redo, this.steps.undo] : [this.steps.undo, this.steps.redo];
    const step = from.at(-1);
    if (!step) return;
    const change = forward ? step.change : { old: step.change.new, new: step.change.old };
    const failure = await call("script/apply", { project: this.project.id, change }).then(
      () => null,
      (error) => (isStale(error) ? error : Promise.reject(error)),
    );
    from.pop();
    if (!failure) to.push(step);
    this.keep();
    await this.project.refresh();
    if (!failure) return this.project.say(forward ? "Redone." : "Undone.");
    const passage = change.new.replaceAll("\0", "").trim();
    throw new Error(`That passage has been changed since, so it stays as it is. It would have become: “${passage}”`);
  }
}
