// A muted video that follows the player, whose own audio every browser can play.

import { h } from "../kit/dom.js";

const DRIFT_S = 0.3;

/** @param {HTMLMediaElement} sound */
export function picture(sound) {
  const video = h("video", { muted: true, playsInline: true, preload: "metadata", ariaLabel: "The video’s picture" });
  const unplayable = h("p.studio-muted", { hidden: true }, "This browser cannot show the picture of this video.");
  const element = h("div.doc-picture", { hidden: true }, video, unplayable);

  function follow() {
    if (element.hidden || video.hidden) return;
    video.playbackRate = sound.playbackRate;
    const drift = Math.abs(video.currentTime - sound.currentTime);
    if (drift > (sound.paused ? 0.01 : DRIFT_S) && (sound.paused || !video.seeking))
      video.currentTime = sound.currentTime;
    if (sound.paused) video.pause();
    // `play()` rejects if the video is paused before it starts.
    else if (video.paused && !video.ended) video.play().catch(() => {});
  }

  function show(/** @type {boolean} */ playable) {
    video.hidden = !playable;
    unplayable.hidden = playable;
  }

  for (const event of ["play", "pause", "ratechange", "seeking", "timeupdate"]) sound.addEventListener(event, follow);
  video.onerror = () => show(false);
  video.onloadedmetadata = () => show(video.videoWidth > 0);
  return {
    element,
    /** @param {string} url empty for none */
    open(url) {
      element.hidden = !url;
      show(true);
      if (url) video.src = url;
      else video.removeAttribute("src");
      video.load();
    },
  };
}
