// Plays audio while it is still arriving, without gaps, and can replay it from any point.

// Scheduling this far ahead keeps the first samples from being clipped.
const LEAD_S = 0.04;
const DEFAULT_RATE = 24000;

/** @type {AudioContext | undefined} */
let shared;

/** @param {string} text */
export function pcm16FromBase64(text) {
  const bytes = Uint8Array.from(atob(text), (char) => char.charCodeAt(0));
  return Float32Array.from(new Int16Array(bytes.buffer), (sample) => sample / 32768);
}

export class Stream {
  /** @type {AudioBuffer[]} */
  chunks = [];
  /** @type {Set<AudioBufferSourceNode>} */
  scheduled = new Set();
  length = 0;
  pausedAt = 0;
  endsAt = 0;
  playing = false;

  /**
   * Construct it during a click or a key press: Safari starts audio at no other time.
   * @param {number} rate
   */
  constructor(rate = DEFAULT_RATE) {
    this.rate = rate;
    // At the audio's own rate, chunks join sample for sample. Any other rate is resampled.
    this.context = shared ??= new AudioContext({ sampleRate: DEFAULT_RATE });
    this.context.resume();
  }

  get seconds() {
    return this.length / this.rate;
  }

  // True while scheduled sound remains; false when paused, finished or waiting for more.
  get sounding() {
    return this.scheduled.size > 0;
  }

  get position() {
    if (!this.playing) return this.pausedAt;
    const ahead = Math.max(0, this.endsAt - this.context.currentTime);
    return Math.max(this.pausedAt, this.seconds - ahead);
  }

  /** @param {Float32Array<ArrayBuffer>} samples */
  push(samples) {
    if (!samples.length) return;
    const buffer = this.context.createBuffer(1, samples.length, this.rate);
    buffer.copyToChannel(samples, 0);
    this.chunks.push(buffer);
    this.length += samples.length;
    if (this.playing) this.schedule(buffer, 0);
  }

  play(from = this.pausedAt) {
    this.pause();
    this.context.resume();
    this.playing = true;
    this.pausedAt = from;
    this.endsAt = 0;
    let start = 0;
    for (const buffer of this.chunks) {
      if (start + buffer.duration > from) this.schedule(buffer, Math.max(0, from - start));
      start += buffer.duration;
    }
  }

  pause() {
    if (this.playing) this.pausedAt = this.position;
    this.playing = false;
    for (const source of this.scheduled) source.stop();
    this.scheduled.clear();
  }

  /** @param {number} seconds */
  seek(seconds) {
    const to = Math.min(Math.max(0, seconds), this.seconds);
    if (this.playing) this.play(to);
    else this.pausedAt = to;
  }

  schedule(buffer, offset) {
    const now = this.context.currentTime;
    const at = this.endsAt > now ? this.endsAt : Math.ceil((now + LEAD_S) * this.rate) / this.rate;
    const source = new AudioBufferSourceNode(this.context, { buffer });
    source.connect(this.context.destination);
    source.onended = () => this.scheduled.delete(source);
    source.start(at, offset);
    this.scheduled.add(source);
    this.endsAt = at + buffer.duration - offset;
  }
}
