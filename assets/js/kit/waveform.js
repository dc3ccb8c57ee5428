// Drawing a waveform as bars on a canvas.

const BAR_PX = 3;
const GAP_PX = 2;
const PEAKS_A_SECOND = 50;

/**
 * @param {HTMLCanvasElement} canvas
 * @param {number[]} peaks
 * @param {(fraction: number) => string} colour gives the colour of the bar at a position from 0 to 1
 */
export function drawBars(canvas, peaks, colour) {
  const scale = window.devicePixelRatio;
  const width = (canvas.width = canvas.clientWidth * scale);
  const height = (canvas.height = canvas.clientHeight * scale);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const count = Math.floor(width / ((BAR_PX + GAP_PX) * scale));
  const top = peaks.reduce((a, b) => Math.max(a, b), 0.05);
  for (let bar = 0; bar < count; bar++) {
    const first = Math.floor((bar * peaks.length) / count);
    const last = Math.max(first + 1, Math.floor(((bar + 1) * peaks.length) / count));
    let peak = 0;
    for (let index = first; index < last; index++) peak = Math.max(peak, peaks[index] ?? 0);
    const size = Math.max(2 * scale, (peak / top) * height);
    pen.fillStyle = colour((bar + 0.5) / count);
    // With no waveform to show, the bars join into a plain track.
    if (peaks.length) pen.fillRect((bar * width) / count, (height - size) / 2, BAR_PX * scale, size);
    else pen.fillRect((bar * width) / count, height / 2 - 2 * scale, width / count + 1, 4 * scale);
  }
}

/**
 * @param {AudioBuffer} buffer
 * @returns {number[]}
 */
export function peaksOf(buffer) {
  const [samples, step] = [buffer.getChannelData(0), Math.round(buffer.sampleRate / PEAKS_A_SECOND)];
  return Array.from({ length: Math.ceil(samples.length / step) }, (_, index) =>
    samples.subarray(index * step, (index + 1) * step).reduce((peak, sample) => Math.max(peak, Math.abs(sample)), 0),
  );
}
