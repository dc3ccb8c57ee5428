// Playing a transcript's recording, from any line or word.

import { documentPlayer, indexAt } from "../document/player.js";
import { call } from "../kit/server.js";

// Word times are accurate to about this, so a line is played with this margin on each side.
const MARGIN_S = 0.15;

/** @typedef {{ start: number, end: number, span: number[] }} Word `span` is its place in the line's text */

/**
 * @param {import("../document/text.js").DocumentText} text
 * @param {() => import("./lines.js").Line[]} lines
 */
export function playback(text, lines) {
  const sound = documentPlayer("the recording", text, locate);
  const { player } = sound;
  let transcript = "";
  /** @type {Map<number, { words: Word[], loaded: Promise<Word[]> }>} */
  const timed = new Map();

  function locate(/** @type {number} */ seconds) {
    const number = indexAt(lines(), seconds + MARGIN_S + 0.01);
    if (!lines()[number]) return { number: -1 };
    if (lines()[number + 1]) wordsOf(number + 1);
    const word = wordsOf(number).words.findLast(({ start }) => start <= seconds);
    return { number, span: word?.span };
  }

  // Word times are fetched a line at a time: a ten-hour transcript has 100,000 of them.
  function wordsOf(/** @type {number} */ number) {
    const known = timed.get(number);
    if (known) return known;
    const loaded = call("transcribe/words", { transcript, number }).then(
      (words) => (entry.words = placed(words, lines()[number]?.text ?? "")),
      () => [],
    );
    const entry = { words: /** @type {Word[]} */ ([]), loaded };
    timed.set(number, entry);
    return entry;
  }

  /** The time of the word at a place in the text. */
  async function timeAt(/** @type {number} */ number, /** @type {number} */ offset) {
    const { start } = lines()[number];
    const word = (await wordsOf(number).loaded).findLast(({ span }) => span[0] <= offset);
    return Math.max(0, (word?.start ?? start) - MARGIN_S);
  }

  return {
    ...sound,
    /** The lines have changed, and with them their words. */
    forget: () => timed.clear(),
    /** @param {{ id: string, recorded?: boolean, picture?: boolean, seconds?: number }} opened */
    async open({ id, recorded, picture, seconds }) {
      const url = `/studio/recordings/${encodeURIComponent(id)}`;
      transcript = id;
      timed.clear();
      sound.element.hidden = !recorded;
      sound.picture.open(recorded && picture ? `${url}/picture` : "");
      player.open(recorded ? { url, seconds, drawn: false } : {});
      // If the waveform fails to load, the player still plays or reports its own error.
      const peaks = recorded ? await call("transcribe/waveform", { transcript: id }).catch(() => []) : [];
      if (transcript === id) Object.assign(player, { peaks }).draw();
    },
    /**
     * @param {number} first
     * @param {number} [last] the line after which to stop
     */
    play(first, last) {
      const until = last === undefined ? Infinity : lines()[last].end + MARGIN_S;
      if (player.url) player.play(Math.max(0, lines()[first].start - MARGIN_S), until);
    },
    /**
     * Move the playhead to a word.
     * @param {number} number
     * @param {number} offset
     */
    async point(number, offset) {
      if (!player.url) return;
      const before = player.until;
      const seconds = await timeAt(number, offset);
      // Play may have been pressed while the words were fetched.
      if (player.until === before) player.seek(seconds);
    },
  };
}

/**
 * Find each word in the line's text. One that has been corrected since is left out.
 * @param {{ text: string, start_s: number, end_s: number }[]} words
 * @param {string} text
 * @returns {Word[]}
 */
function placed(words, text) {
  let from = 0;
  return words.flatMap((word) => {
    const written = word.text.trim();
    const at = text.indexOf(written, from);
    if (at < 0) return [];
    from = at + written.length;
    return { start: word.start_s, end: word.end_s, span: [at, from] };
  });
}
