// The player under a document: its speed, its video, and lighting the word that is playing.

import { h, offer } from "../kit/dom.js";
import { keep } from "../kit/memory.js";
import { Player } from "../kit/player.js";
import { picture } from "./picture.js";

const SPEEDS = [0.5, 0.75, 1, 1.25, 1.5, 1.75, 2, 3];

/**
 * @param {string} name what it plays, for screen readers
 * @param {import("./text.js").DocumentText} text
 * @param {(seconds: number) => { number: number, span?: number[] }} locate the line and the word at a time
 */
export function documentPlayer(name, text, locate) {
  const player = new Player(name);
  const speed = h("select.doc-speed", { ariaLabel: "Playback speed" });
  offer(
    speed,
    SPEEDS.map((rate) => [`${rate}×`, `${rate}`]),
    "1",
  );
  // Opening another file resets the rate to the default one.
  speed.onchange = () => (player.media.defaultPlaybackRate = player.media.playbackRate = Number(speed.value));
  keep(speed, "playback speed");
  player.onTime = (now) => {
    const { number, span } = now === null ? { number: -1, span: undefined } : locate(now);
    text.light(number, span, player.until === Infinity);
  };
  player.slider.addEventListener("input", () => text.reveal(locate(player.position).number));
  const caption = h("span.doc-playing.studio-muted", { dir: "auto" });
  const element = h("div.doc-player", {}, player.element, caption, h("label", {}, speed));
  return { element, player, caption, picture: picture(player.media) };
}

/**
 * The index of the last item that starts at or before a time, or 0.
 * @param {{ start: number }[]} items in order
 * @param {number} seconds
 */
export function indexAt(items, seconds) {
  let [low, high] = [0, items.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (items[middle].start <= seconds) low = middle;
    else high = middle - 1;
  }
  return low;
}
