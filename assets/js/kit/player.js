// The audio player, for a file or a stream. Only one plays at a time.

import { clock, h } from "./dom.js";
import { note, noteBox } from "./notice.js";
import { Offline, onReconnect, request } from "./server.js";
import { drawBars, peaksOf } from "./waveform.js";

// A longer file is not decoded just to draw its waveform.
const DRAWN_UP_TO_S = 300;

/** @type {Player | undefined} */
let sounding;

/** @type {Set<Player>} Those that say that the studio is not answering. */
const offline = new Set();
onReconnect(() => {
  for (const player of offline) note(player.problem, "");
  offline.clear();
});

export function silence() {
  sounding?.pause();
}

export class Player {
  /** @type {import("./stream.js").Stream | null} */
  stream = null;
  /** @type {number[]} */
  peaks = [];
  url = "";
  stated = 0;
  until = Infinity;
  drawnChunks = 0;
  arriving = false;
  frame = 0;
  /** Called with the position at each frame while it plays, and with null when it stops. */
  onTime = (/** @type {number | null} */ _seconds) => {};

  /**
   * @param {string} name what it plays, for screen readers
   * @param {{ compact?: boolean, url?: string, seconds?: number }} [options] compact is the button alone
   */
  constructor(name, { compact = false, url = "", seconds = 0 } = {}) {
    this.name = name;
    this.compact = compact;
    /** @type {HTMLVideoElement} */
    this.media = h("video", { preload: "none", hidden: true, playsInline: true });
    this.toggle = h("button.studio-play", { type: "button" });
    this.slider = h("input", { type: "range", step: 0.1, value: 0, ariaLabel: `Position in ${name}` });
    this.canvas = h("canvas");
    this.time = h("span.studio-muted");
    this.problem = noteBox();
    const track = compact ? [] : [h("div.studio-track", {}, this.canvas, this.slider), this.time];
    const bar = h("div.studio-transport", {}, this.toggle, ...track);
    /** @type {HTMLElement} */
    this.element = h("div.studio-player", {}, this.media, bar, this.problem);
    this.toggle.onclick = () => (this.playing ? this.pause() : this.play());
    this.slider.oninput = () => this.seek(this.slider.valueAsNumber);
    for (const event of ["loadedmetadata", "pause", "play", "playing"])
      this.media.addEventListener(event, () => this.draw());
    this.media.onerror = () => this.explain();
    if (!compact) new ResizeObserver(() => this.draw()).observe(this.canvas);
    this.open({ url, seconds });
  }

  /**
   * Show a file, or with no `url`, nothing.
   * @param {{ url?: string, seconds?: number, peaks?: number[], drawn?: boolean }} source
   *   with `drawn` false, the file is not decoded for its waveform
   */
  open({ url = "", seconds = 0, peaks = [], drawn = true }) {
    this.pause();
    Object.assign(this, { url, peaks, stated: seconds, stream: null, arriving: false, drawnChunks: 0 });
    note(this.problem, "");
    if (url) this.media.src = url;
    else this.media.removeAttribute("src");
    if (url && drawn && !this.compact && !peaks.length && seconds <= DRAWN_UP_TO_S) this.outline(url);
    this.draw();
  }

  /**
   * Play sound as it is pushed to `stream`. Call `finished` after the last of it.
   * @param {import("./stream.js").Stream} stream
   */
  follow(stream) {
    this.open({});
    Object.assign(this, { stream, arriving: true });
    this.play(0);
  }

  finished() {
    this.arriving = false;
    this.draw();
  }

  get seconds() {
    return (
      this.stream?.seconds ??
      (this.stated || (this.url && Number.isFinite(this.media.duration) ? this.media.duration : 0))
    );
  }

  get position() {
    return this.stream?.position ?? (this.url ? this.media.currentTime : 0);
  }

  get playing() {
    return this.stream?.playing ?? !this.media.paused;
  }

  play(from = this.position < this.seconds - 0.05 ? this.position : 0, until = Infinity) {
    if (sounding !== this) sounding?.pause();
    sounding = this;
    this.until = until;
    note(this.problem, "");
    if (this.stream) this.stream.play(from);
    else {
      if (this.media.error) this.media.load();
      this.media.currentTime = from;
      // It rejects when paused before it starts; other failures come as the element's error.
      this.media.play().catch(() => {});
    }
    this.draw();
  }

  pause() {
    (this.stream ?? this.media).pause();
    this.draw();
  }

  /** @param {number} seconds */
  seek(seconds) {
    this.until = Infinity;
    if (this.stream) this.stream.seek(seconds);
    else this.media.currentTime = seconds;
    this.draw();
  }

  draw() {
    cancelAnimationFrame(this.frame);
    const { stream, position, seconds } = this;
    if (position >= this.until || (stream?.playing && !stream.sounding && !this.arriving)) {
      (stream ?? this.media).pause();
    }
    const waiting = this.playing && (stream ? !stream.sounding : this.media.readyState < this.media.HAVE_FUTURE_DATA);
    const disabled = !stream && !this.url;
    Object.assign(this.toggle, { disabled, ariaLabel: `${this.playing ? "Pause" : "Play"} ${this.name}` });
    this.toggle.dataset.state = waiting ? "waiting" : this.playing ? "playing" : "paused";
    this.onTime(this.playing ? position : null);
    if (this.playing) this.frame = requestAnimationFrame(() => (this.element.isConnected ? this.draw() : this.pause()));
    if (this.compact) return;
    for (const chunk of stream?.chunks.slice(this.drawnChunks) ?? []) this.peaks = this.peaks.concat(peaksOf(chunk));
    this.drawnChunks = stream?.chunks.length ?? 0;
    Object.assign(this.slider, { disabled, max: seconds, value: position, ariaValueText: clock(position) });
    this.time.textContent = `${clock(position)} / ${clock(seconds)}`;
    const { color, accentColor } = getComputedStyle(this.canvas);
    drawBars(this.canvas, this.peaks, (fraction) => (fraction * seconds < position ? accentColor : color));
  }

  /** @param {string} url */
  async outline(url) {
    try {
      const data = await (await request(url)).arrayBuffer();
      const buffer = await new OfflineAudioContext(1, 1, 8000).decodeAudioData(data);
      if (this.url === url) Object.assign(this, { peaks: peaksOf(buffer), stated: buffer.duration });
      this.draw();
    } catch {
      // The error is shown when the user presses Play.
    }
  }

  // A media element does not expose the server's error, so request the URL again to get it.
  async explain() {
    if (!this.url) return;
    this.pause();
    const answer = request(this.url, { headers: { Range: "bytes=0-0" } });
    const failure = await answer.then(
      () => "This browser cannot play that.",
      (error) => error,
    );
    if (failure instanceof Offline) offline.add(this);
    note(this.problem, failure);
  }
}
