// The captions: final text, followed by dimmed partial text that may still change.

import { tinted } from "../document/speakers.js";
import { h } from "../kit/dom.js";

export class Captions {
  /** @type {HTMLElement} */
  element = h("div.live-text", {
    role: "log",
    tabIndex: 0,
    ariaLabel: "Captions",
    dataset: { hint: "Press Start listening and talk. Words that may still change are dimmed." },
  });
  /** @type {{ paragraph: HTMLElement, final: Text, partial: HTMLElement } | null} */
  line = null;

  get text() {
    const lines = [...this.element.children].map((paragraph) => paragraph.textContent?.trim());
    return lines.join("\n").trim();
  }

  /**
   * With `speakers`, one for each line, a paragraph is a speaker's turn.
   * @param {string[]} lines
   * @param {string[]} [speakers]
   */
  replace(lines, speakers = []) {
    const names = [...new Set(speakers)];
    this.element.replaceChildren();
    for (const [at, line] of lines.entries()) {
      const speaker = speakers[at];
      if (speaker && speaker === speakers[at - 1]) {
        this.element.lastElementChild?.append(` ${line}`);
        continue;
      }
      const label = speaker ? [tinted(h("bdi.live-speaker", {}, `${speaker}: `), names.indexOf(speaker))] : [];
      this.element.append(h("p", { dir: "auto" }, ...label, line));
    }
    this.line = null;
  }

  /** @param {string} words */
  appendFinal(words) {
    this.write(({ final, partial }) => {
      final.appendData(words);
      // Remove the same words from the partial text, whose update arrives in a later event.
      partial.textContent = partial.textContent?.slice(words.length) ?? "";
    });
  }

  /**
   * @param {string} words
   * @param {boolean} pause
   */
  setPartial(words, pause) {
    if (this.line || words) this.write(({ partial }) => (partial.textContent = words));
    if (!pause || words) return;
    if (!this.line?.paragraph.textContent) this.line?.paragraph.remove();
    this.line = null;
  }

  /** @param {(line: { final: Text, partial: HTMLElement }) => unknown} change */
  write(change) {
    const box = this.element;
    const following = box.scrollHeight - box.scrollTop - box.clientHeight < 40;
    if (!this.line) {
      const [final, partial] = [new Text(), h("span.live-partial", { ariaHidden: "true" })];
      this.line = { paragraph: box.appendChild(h("p", { dir: "auto" }, final, partial)), final, partial };
    }
    change(this.line);
    if (following) box.scrollTop = box.scrollHeight;
  }
}
