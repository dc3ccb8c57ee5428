// Skipping the cuts while a recording plays.

import { indexAt } from "../document/player.js";

// A jump is made this early, since a timer may be late.
const LEAD_S = 0.02;
// A cut line is played with margins, and so reaches this far beyond its cut.
const MARGIN_S = 0.6;

/**
 * Returns a function that sets the spans to skip, which are in order.
 * @param {import("../kit/player.js").Player} player
 */
export function skipping(player) {
  const { media } = player;
  /** @type {{ start: number, end: number }[]} */
  let cuts = [];
  let [timer, until] = [0, Infinity];
  // Whether the selection that is playing is all cut. It is then heard, so that the user can judge it.
  let auditioning = false;

  // Timers go on in a hidden window, which gets no animation frames.
  function check() {
    clearTimeout(timer);
    if (media.paused || media.seeking) return;
    const now = media.currentTime;
    const at = indexAt(cuts, now);
    const next = cuts.slice(at, at + 2).find(({ end }) => end > now + LEAD_S);
    if (until !== player.until) {
      until = player.until;
      auditioning = next !== undefined && next.start < now + MARGIN_S && next.end > until - MARGIN_S;
    }
    if (!next || auditioning) return;
    const wait = next.start - LEAD_S - now;
    if (wait > 0) timer = setTimeout(check, (1000 * wait) / media.playbackRate);
    else media.currentTime = next.end;
  }

  for (const event of ["playing", "seeked", "ratechange", "timeupdate"]) media.addEventListener(event, check);
  media.addEventListener("pause", () => (until = NaN));
  return (/** @type {number[][]} */ spans) => {
    cuts = spans.map(([start, end]) => ({ start, end }));
    check();
  };
}
