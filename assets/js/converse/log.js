// The messages on the Converse tab. The browser stores their text until the user presses Start again.

import { h } from "../kit/dom.js";
import { recall, remember } from "../kit/memory.js";
import { note, noteBox } from "../kit/notice.js";

const KEY = "converse exchanges";
const KEPT = 100;
const EMPTY = "Type a question or press Talk. Attach a recording to ask about what is said in it.";

/** @typedef {{ asked: string, files: string[], answer: string }} Said */
/** @typedef {{ said: Said, question: HTMLElement, reply: HTMLElement }} Exchange */

export class Log {
  empty = h("p.converse-empty.studio-muted", {}, EMPTY);
  element = h("div.converse-log", { role: "log", tabIndex: 0, ariaLabel: "Messages" });
  /** @type {Said[]} */
  said = [];

  constructor() {
    this.replace(recall(KEY, []));
  }

  /** The question and answer pairs that the model needs to continue. Unanswered questions are left out. */
  get history() {
    const answered = this.said.filter(({ answer }) => answer.trim()).slice(-KEPT);
    return answered.map(({ asked, files, answer }) => [
      [...files.map((name) => `(The attached ${name}, which you no longer have.)`), asked].join("\n").trim(),
      answer.trim(),
    ]);
  }

  /** @param {Said[]} said */
  replace(said) {
    this.said = [];
    this.element.replaceChildren(this.empty);
    for (const one of said) this.add(one);
    this.keep();
  }

  /**
   * @param {Said} said
   * @returns {Exchange}
   */
  add(said) {
    const words = (/** @type {string} */ text) => h("p.converse-words", { dir: "auto" }, text);
    const tags = said.files.map((name) => h("span.studio-tag", {}, name));
    const question = h("div.converse-message.user", {}, words(said.asked), ...tags);
    const reply = h("div.converse-message.assistant", {}, words(said.answer));
    this.said.push(said);
    this.empty.remove();
    this.element.append(question, reply);
    return { said, question, reply };
  }

  keep() {
    remember(KEY, this.said.slice(-KEPT));
  }

  toEnd() {
    this.element.scrollTop = this.element.scrollHeight;
  }

  /**
   * Keeps the newest line in view, unless the reader has scrolled up.
   * @param {() => unknown} change
   */
  following(change) {
    const atEnd = this.element.scrollHeight - this.element.scrollTop - this.element.clientHeight < 40;
    change();
    if (atEnd) this.toEnd();
  }

  /**
   * @param {Exchange} exchange
   * @param {import("../kit/notice.js").Message} message
   * @param {"warning" | "error"} kind
   */
  note({ reply }, message, kind) {
    this.following(() => reply.append(note(noteBox(), message, kind)));
  }
}
