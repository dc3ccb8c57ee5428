// The loudness, sample rate and bit rate of an export.

import { number, select } from "./dom.js";
import { keep } from "./memory.js";

const DEFAULT_LOUDNESS = -16;

/**
 * `read()` gives the default for a field that is hidden.
 * @param {string} key under which the browser keeps them
 */
export function encodingFields(key) {
  const loudness = number("Loudness", { min: -36, max: -12, placeholder: String(DEFAULT_LOUDNESS) });
  const among = (/** @type {string} */ label, /** @type {number[]} */ values, /** @type {string} */ unit) =>
    select(label, [["Default", ""], ...values.map((n) => /** @type {[string, string]} */ ([`${n} ${unit}`, `${n}`]))]);
  const rate = among("Sample rate", [16000, 22050, 24000, 44100, 48000], "Hz");
  const kbps = among("Bit rate", [32, 48, 64, 96, 128, 192, 256], "kbps");
  keep(loudness.input, `${key} loudness`);
  keep(rate.input, `${key} rate`);
  keep(kbps.input, `${key} bit rate`);
  const chosen = (/** @type {typeof rate} */ { element, input }) => (!element.hidden && Number(input.value)) || null;
  return {
    loudness,
    rate,
    kbps,
    elements: [loudness.element, rate.element, kbps.element],
    read: () => ({
      loudness: (loudness.element.hidden ? null : loudness.read()) ?? DEFAULT_LOUDNESS,
      rate: chosen(rate),
      kbps: chosen(kbps),
    }),
  };
}
