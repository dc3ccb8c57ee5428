// The speed control. Its slider gives most of its length to the speeds that people use.

import { h } from "../kit/dom.js";

const FINE = Array.from({ length: 17 }, (_, step) => (70 + 5 * step) / 100);
const STOPS = [0.25, 0.4, 0.5, 0.6, ...FINE, 1.75, 2, 2.5, 3, 4];
const [SLOWEST, FASTEST] = [STOPS[0], STOPS[STOPS.length - 1]];

/** @param {(speed: number) => unknown} onChange is called only for the user's changes */
export function speedControl(onChange) {
  let speed = 1;
  const slider = h("input", { type: "range", min: 0, max: STOPS.length - 1, ariaLabel: "Speed slider" });
  const field = h("input", { type: "number", min: SLOWEST, max: FASTEST, step: 0.05, ariaLabel: "Speed" });

  function show(value = speed) {
    speed = value;
    Object.assign(slider, { value: STOPS.findIndex((stop) => stop >= speed), ariaValueText: `${speed} times` });
    if (field !== document.activeElement) field.value = speed;
  }

  function change(/** @type {number} */ value) {
    if (Number.isNaN(value)) return;
    show(Math.min(Math.max(value, SLOWEST), FASTEST));
    onChange(speed);
  }

  slider.oninput = () => change(STOPS[slider.valueAsNumber]);
  field.oninput = () => change(field.valueAsNumber);
  field.onblur = () => (field.value = speed);
  return { element: h("div.speak-speed", {}, h("span.studio-muted", {}, "Speed"), slider, field), show };
}
