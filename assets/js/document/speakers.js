// A colour for each speaker.

// Hues that are far apart, in the order in which speakers get them.
const HUES = [255, 40, 150, 320, 85, 205, 10, 290, 125, 345];

/**
 * Set `--tint`, which CSS uses for the speaker's name and marks.
 * @template {HTMLElement} T
 * @param {T} element
 * @param {number} index the speaker's, or -1 for the narrator or nobody
 */
export function tinted(element, index) {
  const hue = HUES[index % HUES.length] + 17 * Math.floor(index / HUES.length);
  if (index < 0) element.style.setProperty("--tint", "var(--body-text-color-subdued)");
  else element.style.setProperty("--tint", `oklch(var(--doc-lightness) 0.14 ${hue})`);
  return element;
}
