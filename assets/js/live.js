// The Live tab. It is an ordinary client of /v1/realtime.

import { connectExports } from "./exports.js";
import { listMicrophones } from "./microphone.js";
import { listen } from "./realtime.js";
import { clock } from "./waveform.js";

const FLOOR_DB = -60;
const BEHIND_S = 3;
const MUTED_S = 5;
const MUTED = "No sound is coming from this microphone. Check that it is not muted, or choose another.";
const BUTTON = { idle: "Start listening", opening: "Starting…", listening: "Stop", finishing: "Finishing…" };
// Option values: one of the browser's microphones, or one of the studio's computer.
const [BROWSER, COMPUTER] = ["browser:", "computer:"];

let view, line;
/** @type {ReturnType<typeof connectExports>} */
let offer;
/** @type {Awaited<ReturnType<typeof listen>>} */
let stream;

export function mount({ element, trigger }) {
  const parts = ["panel", "toggle", "device", "level", "time", "text", "status", "note"];
  view = Object.fromEntries(parts.map((name) => [name, element.querySelector(`.live-${name}`)]));
  offer = connectExports(element, text);
  view.toggle.addEventListener("click", () => {
    if (state() === "listening") stop();
    // Gradio answers by calling `start` with the values of the form.
    else if (state() === "idle") trigger("click");
  });
  navigator.mediaDevices?.addEventListener("devicechange", listDevices);
  listDevices();
}

export async function start(session) {
  if (state() !== "idle") return;
  const chosen = view.device.value;
  if (chosen.startsWith(COMPUTER)) session.device = chosen.slice(COMPUTER.length);
  show("opening", "Waiting for the microphone…");
  note("");
  let ticker;
  try {
    const deviceId = chosen.startsWith(BROWSER) ? chosen.slice(BROWSER.length) : "";
    stream = await listen({ session, deviceId, onSettled, onPartial, onLevel, onNotice: note });
    ticker = begin();
    const { transcript_id: id } = await stream.done;
    show("idle", text() ? (id ? "Saved in the Library." : "") : "No speech was heard.");
    offer({ copy: Boolean(text()), id });
  } catch (error) {
    show("idle", error.transcriptId ? "What was said is in the Library." : "");
    note(error.message, "error");
    if (ticker) offer({ copy: Boolean(text()), id: error.transcriptId });
  } finally {
    clearInterval(ticker);
    onLevel(0);
  }
}

function begin() {
  view.text.replaceChildren();
  line = null;
  offer({});
  show("listening", "Loading the model. You can already talk.");
  // Browsers name their microphones only once one has been allowed.
  listDevices();
  const started = performance.now();
  view.time.textContent = clock(0);
  return setInterval(() => {
    if (state() !== "listening") return;
    const seconds = (performance.now() - started) / 1000;
    view.time.textContent = clock(seconds);
    if (seconds > MUTED_S && !stream.hasSound) note(MUTED);
    else if (view.note.textContent === MUTED) note("");
  }, 250);
}

function stop() {
  show("finishing", "Writing the last words…");
  // `start` reports how it ends.
  stream.stop().catch(() => {});
}

async function listDevices() {
  const own = fetch("/studio/microphones").then((response) => response.json());
  const [browser, computer] = await Promise.all([listMicrophones(), own.catch(() => ({}))]);
  const chosen = view.device.value;
  const options = browser.map(({ id, name }) => new Option(name, BROWSER + id));
  const group = Object.assign(document.createElement("optgroup"), { label: "Recorded by the studio itself" });
  for (const { name } of computer.microphones ?? []) group.append(new Option(name, COMPUTER + name));
  if (computer.problem) group.append(Object.assign(new Option(computer.problem), { disabled: true }));
  view.device.replaceChildren(new Option("Default microphone", ""), ...options, ...(group.firstChild ? [group] : []));
  if ([...view.device.options].some((option) => option.value === chosen)) view.device.value = chosen;
}

function write(change) {
  const box = view.text;
  const following = box.scrollHeight - box.scrollTop - box.clientHeight < 40;
  if (!line) {
    line = Object.assign(document.createElement("p"), { dir: "auto" });
    const unsettled = Object.assign(document.createElement("span"), {
      className: "live-unsettled",
      ariaHidden: "true",
    });
    line.append(new Text(), unsettled);
    box.append(line);
  }
  change(line.firstChild, line.lastChild);
  if (following) box.scrollTop = box.scrollHeight;
}

function onSettled(delta) {
  write((settled, unsettled) => {
    settled.appendData(delta);
    // It held these same words, and the event that replaces it is yet to come.
    unsettled.textContent = unsettled.textContent.slice(delta.length);
  });
  offer({ copy: true });
}

function onPartial({ text, pause, backlog_s }) {
  if (line || text) write((_, unsettled) => (unsettled.textContent = text));
  if (pause && line && !text) {
    if (!line.textContent) line.remove();
    line = null;
  }
  const behind = `Catching up: ${Math.round(backlog_s)} s behind. No audio is dropped.`;
  if (backlog_s > BEHIND_S) view.status.textContent = behind;
  else if (state() === "listening" && view.status.textContent !== "Listening…") view.status.textContent = "Listening…";
}

function onLevel(peak) {
  const percent = Math.round(100 * Math.max(0, 1 - (20 * Math.log10(peak)) / FLOOR_DB));
  view.level.ariaValueNow = percent;
  view.level.firstChild.style.width = `${percent}%`;
}

function text() {
  return [...view.text.children]
    .map((paragraph) => paragraph.textContent.trim())
    .join("\n")
    .trim();
}

function state() {
  return view.panel.dataset.state;
}

function show(state, status) {
  view.panel.dataset.state = state;
  view.toggle.textContent = BUTTON[state];
  // A button that is really disabled would lose the keyboard's focus.
  view.toggle.ariaDisabled = state === "opening" || state === "finishing";
  view.device.disabled = state !== "idle";
  view.status.textContent = status;
}

function note(message, kind = "warning") {
  if (view.note.textContent !== message) view.note.textContent = message;
  view.note.className = `studio-note live-note ${kind}`;
  view.note.hidden = !message;
}
