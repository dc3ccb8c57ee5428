// Playing a transcript's recording, and highlighting the current line and word.

import { h } from "../kit/dom.js";
import { Player } from "../kit/player.js";
import { call } from "../kit/server.js";
import { picture } from "./picture.js";

// Word times are accurate to about this, so a line is played with this margin on each side.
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

  // Word times are fetched only when a line plays: a ten-hour transcript has 100,000 of them.
  async function fetchWords(/** @type {number} */ number) {
    const mine = (heard = { number, words: [] });
    if (number >= 0) mine.words = await call("transcribe/words", { transcript, number }).catch(() => []);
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
      // If the waveform fails to load, the player still plays or reports its own error.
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
