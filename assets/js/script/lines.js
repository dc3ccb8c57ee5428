// A project's sentences, as the document view shows them.

/**
 * @typedef {object} Sentence
 * @property {number} key the line's id, which changes when its words do
 * @property {string} text with its typed pauses
 * @property {string} speaker
 * @property {boolean} ends whether its paragraph ends with it
 * @property {number} heading
 * @property {string | null} take
 * @property {boolean} review whether it needs the user's attention
 * @property {boolean} unsure whether its speaker is a guess
 * @property {string} error
 * @property {number | null} start a subtitle's
 * @property {number | null} end
 */
/** @typedef {Sentence & import("../document/paragraphs.js").Line & { late?: number, asks: boolean }} Line */

// Typed pauses, and the brackets of pronunciation overrides.
export const MARKUP = /\[pause [^\]]*\]|\]\((?:say:|\/)[^()]*\)|\[(?=[^\]]*\]\((?:say:|\/))/g;

/** The sentences come in parts, and the server sends only those that this window does not have. */
export class Parts {
  /** @type {Map<string, Sentence[]>} By digest, in order. */
  held = new Map();

  /** Returns a function that takes the answer, since the parts may be replaced before that comes. */
  ask() {
    const before = this.held;
    const take = (/** @type {{ digest: string, lines: Sentence[] | null }[]} */ parts) => {
      this.held = new Map(parts.map(({ digest, lines }) => [digest, lines ?? before.get(digest) ?? []]));
      return [...this.held.values()].flat();
    };
    return { known: [...before.keys()], take };
  }
}

/**
 * @param {Sentence[]} sentences
 * @param {{ timed: boolean, late: Record<number, number>, chapters: import("./chapters.js").Chapter[] }} state
 * @returns {Line[]}
 */
export function linesOf(sentences, { timed, late, chapters }) {
  const starts = new Map(chapters.map((chapter) => [chapter.first, chapter]));
  // Of a speech's unsure sentences, only the first is counted and visited.
  const asked = new Set();
  return sentences.map((sentence, number) => {
    const [before, chapter, lateBy] = [sentences[number - 1], starts.get(number), late[sentence.key]];
    const unread = chapter && !chapter.titleIsRead && chapters.length > 1;
    if (chapter || before.ends) asked.clear();
    const asks = sentence.unsure && !asked.has(sentence.speaker);
    if (asks) asked.add(sentence.speaker);
    const plain = sentence.unsure ? "unsure" : sentence.take ? "" : "todo";
    return {
      ...sentence,
      asks,
      label: `Sentence ${number + 1}`,
      hint: "Removed when you leave it",
      opens: timed || Boolean(chapter) || before.ends || before.heading !== sentence.heading,
      section: unread ? chapter.title : undefined,
      late: lateBy,
      review: sentence.review || Boolean(lateBy),
      tag: lateBy ? `Starts ${lateBy.toFixed(1)} s late` : undefined,
      state: sentence.error ? "invalid" : sentence.review ? "flagged" : plain,
    };
  });
}
