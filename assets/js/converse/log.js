// The messages on the Chat tab. The browser stores their text until the user presses New chat.

import { h } from "../kit/dom.js";
import { recall, remember } from "../kit/memory.js";
import { note, noteBox, noticesOf } from "../kit/notice.js";
import { markdown } from "./markdown.js";

const KEY = "converse exchanges";
const KEPT = 100;

/** @typedef {{ notices: import("../kit/notice.js").Notice[], kind: "warning" | "error" }} Note */
/** @typedef {{ asked: string, files: string[], answer: string, notes?: Note[], interrupted?: boolean }} Said */
/** @typedef {{ said: Said, question: HTMLElement, reply: HTMLElement }} Exchange */

export class Log {
  element = h("div.converse-log", { role: "log", tabIndex: 0, ariaLabel: "Messages" });
  /** @type {Said[]} */
  said = [];

  /** @param {HTMLElement} empty shows while there are no messages */
  constructor(empty) {
    this.empty = empty;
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
    const words = (/** @type {(Node | string)[]} */ ...parts) => h("div.converse-words", { dir: "auto" }, ...parts);
    const tags = said.files.map((name) => h("span.studio-tag", {}, name));
    const question = h("div.converse-message.user", {}, words(said.asked), ...tags);
    const notes = (said.notes ?? []).map(({ notices, kind }) => note(h("p"), notices, kind));
    const ending = said.interrupted && interruptedTag();
    const reply = h("div.converse-message.assistant", {}, words(...markdown(said.answer)), ...notes, ending);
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
  note({ said, reply }, message, kind) {
    said.notes = [...(said.notes ?? []), { notices: noticesOf(message), kind }];
    this.keep();
    this.following(() => reply.append(note(noteBox(), message, kind)));
  }

  /**
   * @param {Exchange} exchange
   * @param {string} text more of its answer
   */
  extend({ said, reply }, text) {
    said.answer += text;
    reply.firstElementChild?.replaceChildren(...markdown(said.answer));
  }

  /** @param {Exchange} exchange */
  interrupt({ said, reply }) {
    said.interrupted = true;
    reply.append(interruptedTag());
    this.keep();
  }
}

function interruptedTag() {
  return h("span.studio-tag", {}, "Interrupted");
}
