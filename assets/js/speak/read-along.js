// A take's text, with the spoken word highlighted.
// If the model gives no word times, they are estimated from letter counts, skipping silences.

import { h } from "../kit/dom.js";

const QUIET = 0.02;
// The assumed speaking rate of a sentence, until all of it has arrived.
const LETTERS_A_SECOND = 20;

/** @typedef {{ text: string, start: number, end: number, words?: Word[] }} Cue */
/** @typedef {{ word: string, start: number, end: number }} Word */

/** @param {import("../kit/player.js").Player} player */
export function readAlong(player) {
  const element = h("p.speak-words", { dir: "auto", tabIndex: 0, role: "group", ariaLabel: "Words of the take" });
  /** @type {Cue[]} */
  let cues = [];
  let [speed, lit] = [1, { index: -1, at: -1 }];

  /** How far through a sentence's sound `seconds` is, from 0 to 1. */
  function progress(/** @type {Cue} */ cue, /** @type {number} */ seconds) {
    const peak = (/** @type {number} */ time) => Math.round((time / player.seconds) * player.peaks.length);
    const sounding = (/** @type {number} */ end) =>
      player.peaks.slice(peak(cue.start), peak(end)).filter((height) => height > QUIET).length;
    const whole = sounding(cue.end);
    const share = whole ? sounding(seconds) / whole : (seconds - cue.start) / (cue.end - cue.start);
    const expected = cue.text.length / LETTERS_A_SECOND / speed;
    const arrived = player.arriving && cue === cues.at(-1) ? Math.min(1, (cue.end - cue.start) / expected) : 1;
    return Math.min(1, share * arrived);
  }

  /** The word that is probably being said, and where it stands in the text. */
  function estimated(/** @type {Cue} */ cue, /** @type {number} */ seconds) {
    const [words, letter] = [wordsOf(cue.text), progress(cue, seconds) * cue.text.length];
    const { index: at = -1, 0: word = "" } = words.findLast((one) => one.index <= letter) ?? words[0] ?? {};
    return { at, word };
  }

  function light(/** @type {number | null} */ seconds) {
    const index = seconds === null ? -1 : cues.findIndex(({ start, end }) => start <= seconds && seconds < end);
    const cue = cues[index];
    const find = cue?.words?.length ? timed : estimated;
    const { at, word } = cue ? find(cue, seconds ?? 0) : { at: -1, word: "" };
    if (index === lit.index && at === lit.at) return;
    element.children[lit.index]?.replaceChildren(cues[lit.index].text);
    lit = { index, at };
    if (!word) return;
    const mark = h("mark", {}, word);
    element.children[index].replaceChildren(cue.text.slice(0, at), mark, cue.text.slice(at + word.length));
    const below = mark.offsetTop - element.scrollTop;
    if (below < 0 || below + mark.offsetHeight > element.clientHeight) element.scrollTop = mark.offsetTop;
  }

  /** @param {(Cue & { index?: number })[]} more a cue with a known index replaces the earlier one */
  function add(more) {
    for (const { index = cues.length, ...cue } of more) {
      if (!cues[index]) element.append(h("span", { onclick: () => player.play(cue.start) }, cue.text));
      cues[index] = cue;
    }
  }

  player.onTime = light;
  return {
    element,
    add,
    clear(pace = 1) {
      [cues, speed, lit] = [[], pace, { index: -1, at: -1 }];
      element.replaceChildren();
    },
  };
}

/**
 * The last word to have begun, or else the first. Words not yet synthesised have no duration.
 * @param {Cue} cue
 * @param {number} seconds
 */
function timed(cue, seconds) {
  let [found, from] = [{ at: -1, word: "" }, 0];
  for (const { word, start, end } of cue.words ?? []) {
    const at = cue.text.indexOf(word, from);
    if (at < 0) break;
    if (!found.word || (start <= seconds && start < end)) found = { at, word };
    from = at + word.length;
  }
  return found;
}

/**
 * Chinese and Japanese have no spaces, so there each character counts as a word.
 * @param {string} text
 */
function wordsOf(text) {
  return [
    ...text.matchAll(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[^\s\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]+/gu),
  ];
}
