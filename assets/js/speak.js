// The Speak tab's player. It is an ordinary client of /v1/audio/speech.

import { Player, pcm16FromBase64 } from "./player.js";
import { clock, drawBars } from "./waveform.js";

const RATE = 24000;
const SAMPLES_PER_PEAK = 240;

let view;
/** @type {Player} */
let player;
/** @type {AbortController | null} */
let request;
let peaks = [];

export function mount({ element }) {
  const part = (name) => element.querySelector(`.speak-${name}`);
  const parts = ["player", "play", "time", "status", "downloads", "note"];
  view = Object.fromEntries(parts.map((name) => [name, part(name)]));
  view.canvas = element.querySelector("canvas");
  view.play.addEventListener("click", toggle);
  view.canvas.addEventListener("click", (event) => {
    if (player) seek((player.seconds * event.offsetX) / view.canvas.clientWidth);
  });
  view.canvas.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -2, ArrowRight: 2 }[event.key];
    if (step && player) seek(player.position + step);
  });
  document.addEventListener("keydown", (event) => {
    const chord = event.key === "Enter" && (event.ctrlKey || event.metaKey);
    const inside = event.target instanceof Element && event.target.closest("#tab-speak");
    if (chord && inside) document.getElementById("speak-start")?.click();
  });
  new ResizeObserver(draw).observe(view.canvas);
  new MutationObserver(draw).observe(document.body, { attributeFilter: ["class"] });
}

export async function speak(body) {
  request?.abort();
  const mine = (request = new AbortController());
  player ??= new Player(RATE);
  player.clear();
  peaks = [];
  show("waiting", "Getting ready…");
  player.play();
  animate();
  try {
    await receive(body, mine.signal);
  } catch (error) {
    if (mine.signal.aborted) return;
    const lost = error instanceof TypeError;
    show("error", "", lost ? "The studio is not answering. Is it still running?" : error.message);
  } finally {
    if (request === mine) request = null;
  }
}

export function stop() {
  if (request) show("stopped", "Stopped. An unfinished take is not kept.");
  request?.abort();
  request = null;
  player?.pause();
}

async function receive(body, signal) {
  const response = await fetch("/v1/audio/speech", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ ...body, response_format: "pcm", stream_format: "sse", store: true }),
    signal,
  });
  if (!response.ok) throw new Error((await response.json()).error.message);
  for await (const event of events(response)) {
    if (signal.aborted) return;
    if (event.type === "error") throw new Error(event.error.message);
    if (event.type === "speech.audio.done") return finish(event);
    add(pcm16FromBase64(event.audio));
  }
  throw new Error("The studio stopped before the end of the take. Try again.");
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const blocks = (rest + read.value).split("\n\n");
    rest = blocks.pop() ?? "";
    for (const block of blocks) yield JSON.parse(block.slice("data: ".length));
  }
}

function add(samples) {
  const offset = player.length;
  player.push(samples);
  samples.forEach((sample, index) => {
    const at = Math.floor((offset + index) / SAMPLES_PER_PEAK);
    peaks[at] = Math.max(peaks[at] ?? 0, Math.abs(sample));
  });
  if (!offset) show("making", "Playing while the rest is made…");
  draw();
}

function finish({ take, notices }) {
  show("done", "Saved in the Library.", notices.join(" "));
  for (const link of view.downloads.querySelectorAll("a")) {
    link.href = `/studio/takes/${take}.${link.dataset.format}`;
  }
}

function show(state, status, note = "") {
  view.player.dataset.state = state;
  view.status.textContent = status;
  view.downloads.hidden = state !== "done";
  view.note.textContent = note;
  view.note.hidden = !note;
  view.note.classList.toggle("error", state === "error");
}

function toggle() {
  if (player.playing) return player.pause();
  player.play(player.position < player.seconds || request ? player.position : 0);
  animate();
}

function seek(seconds) {
  player.seek(seconds);
  draw();
}

function animate() {
  cancelAnimationFrame(view.frame);
  if (player.playing && !player.sounding && !request) player.pause();
  draw();
  if (player.playing) view.frame = requestAnimationFrame(animate);
}

function draw() {
  const [position, seconds] = player ? [player.position, player.seconds] : [0, 0];
  const style = getComputedStyle(view.canvas);
  const [played, ahead] = [style.accentColor, style.color];
  drawBars(view.canvas, peaks, (fraction) => (fraction * seconds < position ? played : ahead));
  view.time.textContent = seconds ? `${clock(position)} / ${clock(seconds)}` : "0:00";
  view.canvas.ariaValueMax = seconds.toFixed(1);
  view.canvas.ariaValueNow = position.toFixed(1);
  view.play.disabled = !seconds;
  view.play.textContent = player?.playing && seconds ? "Pause" : "Play";
}
