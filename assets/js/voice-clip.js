// The recording that a voice is cloned from: getting one, and moving the window that is kept.

import { openMicrophone } from "./microphone.js";
import { clock, drawBars } from "./waveform.js";

const LONGEST_RECORDING_S = 60;
const SHORTEST_WINDOW_S = 2;
const KEY_PAUSE_MS = 500;
const PROMPT =
  "Talk for ten seconds, or read this: “The morning train was late again, so I walked along " +
  "the river and watched the boats go by. By noon the fog had lifted.”";

let view, clip, start, recorder, keyTimer, submit;

export function mount({ element, props, trigger, watch }) {
  const names = "choose record level name hint picker whole near kept status error".split(" ");
  view = Object.fromEntries(names.map((name) => [name, element.querySelector(`.clip-${name}`)]));
  view.card = element.querySelector(".voices-clip");
  submit = () => {
    if (start === clip.start) return;
    show("busy", "Finding the words there…");
    trigger("submit", { start });
  };
  watch("value", () => receive(props.value));
  view.choose.addEventListener("click", () => fileInput().click());
  view.record.addEventListener("click", () => (recorder ? finishRecording() : record()));
  view.card.addEventListener("dragover", (event) => event.preventDefault());
  view.card.addEventListener("drop", (event) => {
    event.preventDefault();
    if (event.dataTransfer.files.length) send(event.dataTransfer.files[0]);
  });
  const reading = (event) => event.target === fileInput() && show("busy", "Finding the speech…");
  document.addEventListener("change", reading, true);
  for (const key of ["whole", "near"]) draggable(view[key], key);
  view.near.addEventListener("keydown", nudge);
  view.kept.addEventListener("timeupdate", draw);
  new ResizeObserver(draw).observe(view.near);
  new MutationObserver(draw).observe(document.body, { attributeFilter: ["class"] });
}

/** The studio has answered, with a new window or with an error that leaves the old one. */
export function settle() {
  if (!clip) return show("empty", "");
  start = clip.start;
  const kept = `Keeping ${clip.length.toFixed(1)} s from ${clock(start)}.`;
  show("ready", `${kept} Drag the window, or use the arrow keys.`);
  draw();
}

function receive(value) {
  if (!value) return;
  clip = value;
  view.name.textContent = clip.name;
  view.kept.src = clip.audio;
  view.whole.hidden = clip.near.to - clip.near.from > clip.whole.to - 0.01;
  view.near.ariaValueMax = clip.whole.to.toFixed(1);
  settle();
}

function show(state, status, error = "") {
  view.card.dataset.state = state;
  view.status.textContent = status;
  view.error.textContent = error;
  view.error.hidden = !error;
  view.picker.hidden = !clip || state === "recording";
  view.hint.hidden = Boolean(clip) || state === "recording";
  view.level.hidden = state !== "recording";
  view.choose.disabled = state === "recording";
}

// Files of every origin go through Gradio's own hidden upload button.
function fileInput() {
  const around = document.querySelector("#voices-upload")?.parentElement;
  return /** @type {HTMLInputElement} */ (around?.querySelector("input[type=file]"));
}

function send(file) {
  const transfer = new DataTransfer();
  transfer.items.add(file);
  fileInput().files = transfer.files;
  fileInput().dispatchEvent(new Event("change", { bubbles: true }));
}

async function record() {
  const blocks = [];
  let heard = 0;
  const onBlock = (buffer, peak) => {
    blocks.push(buffer);
    if (!recorder) return;
    heard += buffer.byteLength / 2 / recorder.rate;
    view.level.value = Math.sqrt(peak);
    view.record.textContent = `Stop (${clock(heard)})`;
    if (heard >= LONGEST_RECORDING_S) finishRecording();
  };
  view.kept.pause();
  view.record.disabled = true;
  try {
    recorder = { blocks, ...(await openMicrophone({ onBlock, onLost: finishRecording })) };
    show("recording", PROMPT);
  } catch (error) {
    show(clip ? "ready" : "empty", "", error.message);
  } finally {
    view.record.disabled = false;
  }
}

async function finishRecording() {
  if (!recorder) return;
  const { blocks, rate, close } = recorder;
  recorder = null;
  view.record.textContent = "Record";
  await close();
  send(new File([wavHeader(new Blob(blocks).size, rate), ...blocks], "Recording.wav"));
}

function wavHeader(size, rate) {
  const text = (letters) => new TextEncoder().encode(letters);
  const [pcmMono, sixteenBits] = [0x00010001, 0x00100002];
  const format = Uint32Array.of(16, pcmMono, rate, 2 * rate, sixteenBits);
  const riff = [text("RIFF"), Uint32Array.of(36 + size), text("WAVEfmt "), format];
  return new Blob([...riff, text("data"), Uint32Array.of(size)]);
}

function moveTo(seconds) {
  start = Math.max(0, Math.min(seconds, clip.whole.to - SHORTEST_WINDOW_S));
  draw();
}

function draggable(canvas, key) {
  /** @type {number | null} */
  let grip = null;
  const at = (event) => clip[key].from + (event.offsetX / canvas.clientWidth) * (clip[key].to - clip[key].from);
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    const inside = at(event) - start;
    const held = (grip = inside >= 0 && inside <= clip.length ? inside : clip.length / 2);
    if (held !== inside) moveTo(at(event) - held);
  });
  canvas.addEventListener("pointermove", (event) => grip !== null && moveTo(at(event) - grip));
  canvas.addEventListener("lostpointercapture", () => {
    grip = null;
    submit();
  });
}

function nudge(event) {
  const steps = { ArrowLeft: -1, ArrowRight: 1, PageDown: -30, PageUp: 30, Home: -start };
  if (!(event.key in steps)) return;
  event.preventDefault();
  moveTo(start + steps[event.key]);
  clearTimeout(keyTimer);
  keyTimer = setTimeout(submit, KEY_PAUSE_MS);
}

function draw() {
  if (!clip) return;
  view.near.ariaValueNow = start.toFixed(1);
  for (const key of ["whole", "near"]) {
    const [canvas, { from, to, peaks }] = [view[key], clip[key]];
    const { accentColor, color } = getComputedStyle(canvas);
    const along = (seconds) => (seconds - from) / (to - from);
    const [left, right] = [along(start), Math.min(1, along(start + clip.length))];
    drawBars(canvas, peaks, (x) => (x >= left && x <= right ? accentColor : color));
    const { width, height } = canvas;
    const pen = canvas.getContext("2d");
    const line = 2 * window.devicePixelRatio;
    pen.fillStyle = accentColor;
    const edges = [left, right, ...(view.kept.paused ? [] : [along(start + view.kept.currentTime)])];
    for (const edge of edges) pen.fillRect(edge * (width - line), 0, line, height);
    pen.globalAlpha = 0.12;
    pen.fillRect(left * width, 0, (right - left) * width, height);
  }
}
