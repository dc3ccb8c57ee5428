// Playing a project a chapter at a time, with the pauses and timing that its export will have.

import { documentPlayer, indexAt } from "../document/player.js";
import { spansOf } from "../document/ranges.js";
import { guarded } from "../kit/notice.js";
import { call } from "../kit/server.js";
import { MARKUP } from "./lines.js";

// A longer chapter is played in parts of this many sentences.
const MOST_LINES = 1000;
const WORD = /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}]|[^\s\p{sc=Han}\p{sc=Hira}\p{sc=Kana}]+/gu;

/** @typedef {{ key: number, start: number, onset: number, offset: number, end: number }} Timed */

/** @param {import("./project.js").Project} project */
export function playback(project) {
  const { text } = project;
  const sound = documentPlayer("the chapter", text, locate);
  const { player } = sound;
  /** @type {{ first: number, end: number, contents: string, times: Timed[] }} */
  let loaded = { first: 0, end: 0, contents: "", times: [] };

  /** Takes have no word times, so the word is estimated from its place in the sentence. */
  function locate(/** @type {number} */ seconds) {
    const timed = loaded.times[indexAt(loaded.times, seconds + 0.005)];
    const number = timed ? text.numberOf(timed.key) : -1;
    if (number < 0 || seconds < timed.onset || seconds > timed.end) return { number };
    const said = text.lines[number].text.replace(MARKUP, (mark) => " ".repeat(mark.length));
    const words = spansOf(said, WORD);
    const total = words.reduce((sum, [start, end]) => sum + end - start + 1, 0);
    let left = (total * (seconds - timed.onset)) / (timed.offset - timed.onset);
    return { number, span: words.find(([start, end]) => (left -= end - start + 1) < 0) ?? words.at(-1) };
  }

  /** The lines that are played together with this one, and a summary of what their audio depends on. */
  function partAt(/** @type {number} */ number) {
    const { first: start, count, title } = project.chapters.at(number);
    const size = project.state.timed ? count : MOST_LINES;
    const first = number - ((number - start) % size);
    const end = Math.min(first + size, start + count);
    const lines = project.lines.slice(first, end).map((line) => [line.key, line.take, line.start, line.end, line.ends]);
    return { first, end, title, contents: JSON.stringify(lines) };
  }

  /** Have the player hold a line's chapter as it is now. */
  async function load(/** @type {number} */ number) {
    const { title, ...part } = partAt(Math.min(number, project.lines.length - 1));
    if (part.contents === loaded.contents && !player.media.error) return;
    const playlist = await call("script/playlist", { project: project.id, first: part.first, end: part.end });
    const position = part.first === loaded.first ? player.position : 0;
    // Play may have been pressed while the playlist was fetched.
    const pressed = player.playing && player.until === Infinity;
    loaded = { ...part, times: playlist.times };
    player.open({ url: playlist.url, seconds: playlist.seconds, drawn: false });
    if (playlist.url && position < playlist.seconds) player.seek(position);
    if (playlist.url && pressed) player.play();
    sound.caption.textContent = project.state.chapters.length > 1 ? title : "";
  }

  /** The first line that has audio, at or after this one. */
  function timedFrom(/** @type {number} */ number) {
    return loaded.times.find(({ key }) => text.numberOf(key) >= number);
  }

  /**
   * @param {number} first
   * @param {number} [last] the line after which to stop
   */
  async function play(first, last) {
    await load(first);
    const until = last === undefined ? null : loaded.times.findLast(({ key }) => text.numberOf(key) <= last);
    const from = timedFrom(first)?.start ?? project.lines[first].start;
    if (from !== null) player.play(from, until?.end ?? Infinity);
  }

  /** Move the playhead to a line. */
  async function point(/** @type {number} */ number) {
    await load(number);
    const seconds = timedFrom(number)?.start ?? project.lines[number].start;
    if (seconds !== null && (!player.playing || player.until === Infinity)) player.seek(seconds);
  }

  // Carry on with the next chapter, or with what has been made since this one was loaded.
  player.media.onended = guarded(project.problem, async () => {
    const next = text.numberOf(loaded.times.at(-1)?.key ?? -1) + 1;
    if (next && player.until === Infinity && project.lines[next]?.take) await play(next);
    else await load(loaded.first);
  });
  player.media.onpause = () => player.media.ended || refresh();

  /** Take up new takes, unless that would interrupt. */
  function refresh() {
    if (player.playing || !project.lines.length) return;
    last = last.then(() => (player.playing ? null : load(loaded.first))).catch(() => {});
  }

  /** @type {Promise<unknown>} Loads run in sequence, so that a refresh never overtakes a click. */
  let last = Promise.resolve();
  const inTurn =
    (/** @type {(first: number, last?: number) => Promise<unknown>} */ work) =>
    (/** @type {number} */ first, /** @type {number | undefined} */ until = undefined) =>
      (last = last.then(() => guarded(project.problem, work)(first, until)));

  return {
    ...sound,
    refresh,
    play: inTurn(play),
    point: inTurn(point),
    /** The studio may have been restarted, and forgotten what was loaded. */
    forget: () => (loaded.contents = ""),
  };
}
