// A recording's outline, with the window that is kept. It moves by dragging or by the arrow keys.

import { clock, h } from "../kit/dom.js";
import { drawBars } from "../kit/waveform.js";

const SHORTEST_S = 2;
const KEY_PAUSE_MS = 500;

/**
 * @typedef {{ from: number, to: number, peaks: number[] }} Outline
 * @typedef {{ start: number, seconds: number, whole: Outline, near: Outline }} Clip
 */

/** @param {(start: number) => unknown} onMove */
export function windowPicker(onMove) {
  const canvases = {
    whole: h("canvas.voices-whole", { ariaHidden: "true" }),
    near: h("canvas.voices-near", { role: "slider", tabIndex: 0, ariaLabel: "Start of the kept part" }),
  };
  const views = /** @type {["whole", "near"]} */ (["whole", "near"]);
  /** @type {Clip} */
  let clip;
  /** @type {number | null} */
  let heardAt = null;
  let [start, asked, timer] = [0, 0, 0];

  function moveTo(/** @type {number} */ seconds) {
    start = Math.max(0, Math.min(seconds, clip.whole.to - SHORTEST_S));
    draw();
  }

  function settle() {
    clearTimeout(timer);
    if (start !== asked) onMove((asked = start));
  }

  function draggable(/** @type {"whole" | "near"} */ view) {
    const canvas = canvases[view];
    /** @type {number | null} */
    let grip = null;
    const at = (/** @type {PointerEvent} */ { offsetX }) =>
      clip[view].from + (offsetX / canvas.clientWidth) * (clip[view].to - clip[view].from);
    canvas.onpointerdown = (/** @type {PointerEvent} */ event) => {
      canvas.setPointerCapture(event.pointerId);
      const inside = at(event) - start;
      const held = (grip = inside >= 0 && inside <= clip.seconds ? inside : clip.seconds / 2);
      if (held !== inside) moveTo(at(event) - held);
    };
    canvas.onpointermove = (/** @type {PointerEvent} */ event) => grip !== null && moveTo(at(event) - grip);
    canvas.onlostpointercapture = () => {
      grip = null;
      settle();
    };
  }

  canvases.near.onkeydown = (/** @type {KeyboardEvent} */ event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, PageDown: -30, PageUp: 30, Home: -start }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    moveTo(start + step);
    clearTimeout(timer);
    timer = setTimeout(settle, KEY_PAUSE_MS);
  };

  function draw() {
    if (!clip) return;
    Object.assign(canvases.near, { ariaValueNow: start.toFixed(1), ariaValueText: clock(start) });
    for (const view of views) {
      const [canvas, { from, to, peaks }] = [canvases[view], clip[view]];
      const { accentColor, color } = getComputedStyle(canvas);
      const along = (/** @type {number} */ seconds) => (seconds - from) / (to - from);
      const [left, right] = [along(start), Math.min(1, along(start + clip.seconds))];
      drawBars(canvas, peaks, (x) => (x >= left && x <= right ? accentColor : color));
      const [{ width, height }, pen, line] = [canvas, canvas.getContext("2d"), 2 * window.devicePixelRatio];
      pen.fillStyle = accentColor;
      const edges = [left, right, ...(heardAt === null ? [] : [along(start + heardAt)])];
      for (const edge of edges) pen.fillRect(edge * (width - line), 0, line, height);
      pen.globalAlpha = 0.12;
      pen.fillRect(left * width, 0, (right - left) * width, height);
    }
  }

  views.forEach(draggable);
  new ResizeObserver(draw).observe(canvases.near);
  new MutationObserver(draw).observe(document.body, { attributeFilter: ["class"] });
  return {
    element: h("div", {}, canvases.whole, canvases.near),
    show(/** @type {Clip} */ given) {
      clearTimeout(timer);
      [clip, start, asked] = [given, given.start, given.start];
      canvases.whole.hidden = clip.near.to - clip.near.from > clip.whole.to - 0.01;
      canvases.near.ariaValueMax = clip.whole.to.toFixed(1);
      draw();
    },
    /** Report a move at once, without waiting for the keys to rest. */
    settle,
    /** Mark how far the kept part has been played. */
    mark(/** @type {number | null} */ seconds) {
      heardAt = seconds;
      draw();
    },
  };
}
