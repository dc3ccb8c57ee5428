// Line icons on a 24 by 24 grid, drawn in the colour of the text around them.

/** A circle, as part of a path. */
const ring = (/** @type {number} */ x, /** @type {number} */ y, /** @type {number} */ r) =>
  `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
/** A rounded rectangle, as part of a path. */
const box = (/** @type {number[]} */ ...[x, y, width, height, r = 2]) =>
  `M${x + r} ${y}h${width - 2 * r}q${r} 0 ${r} ${r}v${height - 2 * r}q0 ${r} ${-r} ${r}` +
  `h${2 * r - width}q${-r} 0 ${-r} ${-r}v${2 * r - height}q0 ${-r} ${r} ${-r}z`;

const PATHS = {
  add: "M12 5v14M5 12h14",
  attach: "M18 8v8a5.5 5.5 0 0 1-11 0V7a3.5 3.5 0 0 1 7 0v8.5a1.5 1.5 0 0 1-3 0V8",
  back: "M14.5 5.5 8 12l6.5 6.5",
  book: "M12 7c-2-1.7-5-2.3-8.5-2v13c3.5-.3 6.5.3 8.5 2 2-1.7 5-2.3 8.5-2V5c-3.5-.3-6.5.3-8.5 2v13",
  captions: `${box(3, 5, 18, 14, 3)}M7 11.5h3M13 11.5h4M7 15h6M16 15h1`,
  chat: "M7 4.5h10q3.5 0 3.5 3.5v5q0 3.5-3.5 3.5h-5.5L7 20.5v-4q-3.5 0-3.5-3.5V8q0-3.5 3.5-3.5z",
  check: "m5 12.5 4.5 4.5L19 7.5",
  close: "m6.5 6.5 11 11m0-11-11 11",
  code: "m8 7.5-4.5 4.5L8 16.5m8-9 4.5 4.5-4.5 4.5M13.5 5.5l-3 13",
  copy: `${box(8.5, 8.5, 12, 12)}M5.5 15.5q-2 0-2-2v-8q0-2 2-2h8q2 0 2 2`,
  cut: `${ring(7, 17.5, 2.5)}${ring(17, 17.5, 2.5)}M8.5 15.5 17 4M15.5 15.5 7 4`,
  document: "M13.5 3.5H7q-2 0-2 2v13q0 2 2 2h10q2 0 2-2V9zV9H19M8.5 13h7M8.5 16.5h4.5",
  down: "m6.5 9.5 5.5 5.5 5.5-5.5",
  download: "M12 4v11m-4.5-4.5L12 15l4.5-4.5M5 19.5h14",
  edit: "m4.5 19.5 1-4.5L16 4.5 19.5 8 9 18.5zM13.5 7l3.5 3.5",
  forward: "M9.5 5.5 16 12l-6.5 6.5",
  globe: `${ring(12, 12, 8.5)}M3.5 12h17M12 3.5c-5 4.5-5 12.5 0 17 5-4.5 5-12.5 0-17`,
  home: "M4.5 10.5 12 4l7.5 6.5V20h-5v-5.5h-5V20h-5z",
  library: `${box(3.5, 9, 17, 11)}M6 6h12M8.5 3.2h7`,
  list: "M9 6.5h11M9 12h11M9 17.5h11M4.5 6.5h.1M4.5 12h.1M4.5 17.5h.1",
  menu: "M4.5 7h15M4.5 12h15M4.5 17h15",
  microphone: "M9 6.5a3 3 0 0 1 6 0V11a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21",
  more: `${ring(5.5, 12, 0.8)}${ring(12, 12, 0.8)}${ring(18.5, 12, 0.8)}`,
  pause: "M8.5 5.5v13M15.5 5.5v13",
  people: `${ring(9, 8.5, 3.5)}M3 19.5c.5-6 11.5-6 12 0M15.5 5.3c3.3 1 3.3 5.4 0 6.4M18 15.3q2.7 1.2 3 4.2`,
  person: `${ring(12, 8, 3.8)}M5 20c.5-7 13.5-7 14 0`,
  play: "M8 5v14l11-7z",
  redo: "m15.5 5 4 4-4 4m4-4H9.5a5 5 0 0 0 0 10H13",
  refresh: "M19 12a7 7 0 1 1-2.5-5.4L19 9m0-5v5h-5",
  search: `${ring(10.5, 10.5, 6)}M15 15l5 5`,
  send: "M12 19V5.5M6 11l6-6 6 6",
  settings: `M4 7.5h8.5M17.5 7.5H20M4 16.5h2.5M11.5 16.5H20${ring(15, 7.5, 2.5)}${ring(9, 16.5, 2.5)}`,
  sparkle: "M11 5q1 7 8 8-7 1-8 8-1-7-8-8 7-1 8-8zM19 3v4M17 5h4",
  speaker: "M4 9.5h3.5L12 5.5v13l-4.5-4H4zM15.5 9q2.2 3 0 6M18.3 6.5q4.2 5.5 0 11",
  star: "m12 4 2.5 5.3 5.7.7-4.2 4 1.1 5.7-5.1-2.8-5.1 2.8L8 14l-4.2-4 5.7-.7z",
  stop: box(6.5, 6.5, 11, 11),
  theme: "M19.5 14.5A8 8 0 1 1 9.5 4.5a7.5 7.5 0 0 0 10 10z",
  trash: "M4.5 7h15M9.5 7V4.5h5V7M6.5 7l.8 13h9.4l.8-13M10.3 11v5M13.7 11v5",
  undo: "m8.5 5-4 4 4 4m-4-4h10a5 5 0 0 1 0 10H11",
  up: "M6.5 14.5 12 9l5.5 5.5",
  upload: "M12 15V4M7.5 8.5 12 4l4.5 4.5M5 19.5h14",
  video: `${box(3, 6, 13, 12)}M16 10.5l5-3v9l-5-3`,
  warning: "M12 4.5 21 19.5H3zM12 10.5v4M12 17h.01",
  waveform: "M4 10.5v3M8 7.5v9M12 4v16M16 8.5v7M20 11v2",
};

/** @typedef {keyof typeof PATHS} IconName */

const SVG = "http://www.w3.org/2000/svg";

/**
 * An icon, which screen readers skip.
 * @param {IconName} name
 */
export function icon(name) {
  const [svg, path] = [document.createElementNS(SVG, "svg"), document.createElementNS(SVG, "path")];
  path.setAttribute("d", PATHS[name]);
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.classList.add("studio-icon");
  svg.append(path);
  return svg;
}
