// Playing a transcript's sound, with the line and the word that are heard marked in it.

import { h } from "../kit/dom.js";
import { Player } from "../kit/player.js";
import { call } from "../kit/server.js";
import { picture } from "./picture.js";

// Word times are good to about this much, so a line plays with it to spare on either side.
const MARGIN_S = 0.15;

/** @param {import("./lines.js").Lines} lines */
export function playback(lines) {
  const player = new Player("the recording");
  const video = picture(player.media);
  const element = h("div.transcript-media", {}, video.element, player.element);
  let transcript = "";
  /** @type {{ number: number, words: { text: string, start_s: number }[] }} */
  let heard = { number: -1, words: [] };

  player.onTime = (now) => {
    const number = now === null ? -1 : lines.all.findIndex(({ start, end }) => start <= now && now < end);
    if (number !== heard.number) fetchWords(number);
    const begun = heard.words.filter(({ start_s }) => start_s <= (now ?? 0)).map(({ text }) => text);
    lines.mark(number, begun, player.until === Infinity);
  };
  player.slider.addEventListener("input", () => {
    const number = lines.all.findIndex(({ end }) => end > player.position);
    lines.reveal(number < 0 ? lines.all.length - 1 : number);
  });

  // A line's words come only when it is heard: ten hours hold a hundred thousand.
  async function fetchWords(/** @type {number} */ number) {
    const mine = (heard = { number, words: [] });
    if (number >= 0)
      mine.words = (await call("transcribe/line", { transcript, number }).catch(() => null))?.words ?? [];
  }

  return {
    element,
    /** The lines have changed, and with them their words. */
    forget: () => fetchWords(-1),
    /** @param {{ id: string, recorded?: boolean, picture?: boolean, seconds?: number }} opened */
    async open({ id, recorded, picture: moves, seconds }) {
      const url = `/studio/recordings/${encodeURIComponent(id)}`;
      transcript = id;
      element.hidden = !recorded;
      video.open(recorded && moves ? `${url}/picture` : "");
      player.open(recorded ? { url, seconds, peaks: [0] } : {});
      // Without an outline it still plays, or says why it cannot.
      const peaks = recorded ? await call("transcribe/waveform", { transcript: id }).catch(() => []) : [];
      if (transcript === id) Object.assign(player, { peaks }).draw();
    },
    /**
     * @param {number} number
     * @param {boolean} alone whether to stop at the line's end
     */
    play(number, alone) {
      const { start, end } = lines.all[number];
      player.play(Math.max(0, start - MARGIN_S), alone ? end + MARGIN_S : Infinity);
    },
  };
}
