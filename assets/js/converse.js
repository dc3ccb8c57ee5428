// The Converse tab: its messages, its microphone and its player.

import { Conversation } from "./converse-socket.js";
import { Turn } from "./converse-turn.js";
import { openMicrophone } from "./microphone.js";
import { Player, pcm16FromBase64 } from "./player.js";

// Just inside the studio's limit on a spoken question.
const LONGEST_QUESTION_S = 115;
// Hands-free, this much is kept from before the first word.
const LEAD_IN_S = 3;
const LOST =
  "The connection to the studio was lost, and the model has forgotten this conversation. Check that the studio is running, and ask again.";

let view, recording, exchange;
/** @type {Conversation | null} */
let conversation;
/** @type {Player | undefined} */
let player;
let settings = {};
let files = [];
let handsFree = false;

export function configure(model, voice, speak, byPauses, language, system) {
  handsFree = byPauses;
  settings = { model: model ?? "auto", voice: voice ?? "", speak, language: language ?? "", system: system ?? "" };
}

export function mount({ element }) {
  const parts = [
    "log",
    "empty",
    "files",
    "text",
    "send",
    "talk",
    "stop",
    "attach",
    "picker",
    "reset",
    "level",
    "status",
  ];
  view = Object.fromEntries(parts.map((name) => [name, element.querySelector(`.converse-${name}`)]));
  view.root = element.querySelector(".converse");
  view.send.addEventListener("click", send);
  view.talk.addEventListener("click", () => (recording ? send() : record()));
  view.stop.addEventListener("click", stop);
  view.reset.addEventListener("click", reset);
  view.attach.addEventListener("click", () => view.picker.click());
  view.picker.addEventListener("change", () => {
    setFiles([...files, ...view.picker.files]);
    view.picker.value = "";
  });
  view.text.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    send();
  });
  view.text.addEventListener("input", () => view.text.value.length === 1 && connected().prepare(settings));
  view.root.addEventListener("keydown", (event) => event.key === "Escape" && stop());
  show("idle");
}

function connected() {
  return (conversation ??= new Conversation({ onEvent, onLost }));
}

async function record() {
  stop();
  connected().prepare(settings);
  /** @type {{ blocks: ArrayBuffer[], rate?: number }} */
  const mine = (recording = { blocks: [] });
  const turn = new Turn();
  show("opening", "Opening the microphone…");
  const onBlock = (buffer, peak) => {
    mine.blocks.push(buffer);
    if (recording !== mine || !mine.rate) return;
    view.level.value = Math.sqrt(peak);
    // A microphone must not stay open behind another tab of the page.
    if (!view.root.offsetParent) return stop();
    const seconds = buffer.byteLength / 2 / mine.rate;
    const over = turn.push(peak, seconds);
    const held = mine.blocks.length * seconds;
    if (handsFree && !turn.started && held > LEAD_IN_S) mine.blocks.shift();
    if ((handsFree && over) || held > LONGEST_QUESTION_S) send();
  };
  try {
    const microphone = await openMicrophone({ onBlock, onLost: send });
    if (recording !== mine) return microphone.close();
    Object.assign(mine, microphone);
    show(
      "recording",
      handsFree ? "Listening. Pause when you have asked." : "Listening. Press Done when you have asked.",
    );
  } catch (error) {
    if (recording !== mine) return;
    recording = null;
    note(view.log, error.message, "error");
    show("idle");
  }
}

async function takeRecording() {
  const taken = recording;
  recording = null;
  await taken?.close?.();
  return taken?.blocks.length ? taken : undefined;
}

async function send() {
  const recorded = Boolean(recording);
  const speech = await takeRecording();
  const text = view.text.value.trim();
  if (!text && !speech && !files.length) return recorded ? show("idle") : view.text.focus();
  stop();
  const question = message("user", text || (speech ? "Spoken question" : ""));
  for (const file of files) add(question, "span", "studio-tag", file.name);
  const mine = (exchange = { text, files, question, spoken: Boolean(speech), answer: message("assistant", "") });
  view.text.value = "";
  setFiles([]);
  show("waiting", "Getting ready…");
  try {
    await connected().ask({ text, speech, files: mine.files, ...settings });
  } catch {
    if (exchange !== mine) return;
    conversation?.stop();
    fail("An attached file could not be read. It may have moved: attach it again.");
  }
}

function onEvent(event) {
  if (!exchange) return;
  const { text, question, answer } = exchange;
  const handlers = {
    progress: () =>
      show("waiting", `${event.message}${event.fraction ? ` (${Math.round(100 * event.fraction)}%)` : "…"}`),
    heard: () => (question.firstChild.textContent = `${text}\n${event.text}`.trim()),
    text: () => {
      answer.firstChild.append(event.text);
      show("answering", player?.sounding ? "Speaking…" : "Answering…");
    },
    audio: () => play(event),
    notice: () => note(answer, event.message, "warning"),
    error: () => fail(event.message),
    done: finish,
  };
  following(handlers[event.type]);
}

function play({ rate, audio }) {
  if (!player || player.rate !== rate) {
    player?.context.close();
    player = new Player(rate);
  }
  player.push(pcm16FromBase64(audio));
  if (!player.playing) player.play();
  show("answering", "Speaking…");
}

function finish() {
  const mine = exchange;
  if (!mine.answer.textContent) note(mine.answer, "The model gave no answer. Try other words.", "warning");
  const wait = () => {
    if (exchange !== mine) return;
    if (player?.sounding) return setTimeout(wait, 100);
    exchange = null;
    if (handsFree && mine.spoken) record();
    else show("idle");
  };
  wait();
}

function fail(reason) {
  const { text, files: attached, answer } = exchange;
  // A question that got no answer goes back into the box, to be sent again.
  if (!answer.firstChild.textContent && !view.text.value && !files.length) {
    view.text.value = text;
    setFiles(attached);
  }
  note(answer, reason, "error");
  exchange = null;
  player?.clear();
  show("idle");
}

function onLost() {
  conversation = null;
  if (exchange) fail(LOST);
  else if (!view.empty.isConnected) note(view.log, LOST, "warning");
}

function stop() {
  takeRecording();
  conversation?.stop();
  player?.clear();
  if (exchange) add(exchange.answer, "span", "studio-tag", "Interrupted");
  exchange = null;
  show("idle");
}

function reset() {
  stop();
  conversation?.close();
  conversation = null;
  view.log.replaceChildren(view.empty);
  setFiles([]);
  show("idle");
  view.text.focus();
}

function setFiles(chosen) {
  files = chosen;
  view.files.replaceChildren();
  for (const file of files) {
    const chip = add(view.files, "button", "studio-button", `${file.name} ✕`);
    chip.ariaLabel = `Remove ${file.name}`;
    chip.addEventListener("click", () => setFiles(files.filter((other) => other !== file)));
  }
}

function add(parent, tag, className, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

function message(role, text) {
  view.empty.remove();
  const made = add(view.log, "div", `converse-message ${role}`);
  add(made, "p", "converse-words", text).dir = "auto";
  view.log.scrollTop = view.log.scrollHeight;
  return made;
}

function note(parent, text, kind) {
  following(() => {
    const made = add(parent, "p", `studio-note ${kind}`);
    for (const [n, part] of text.split("`").entries()) add(made, n % 2 ? "code" : "span", "", part);
  });
}

// Keeps the newest line in view, unless the reader has scrolled up.
function following(change) {
  const atEnd = view.log.scrollHeight - view.log.scrollTop - view.log.clientHeight < 40;
  change();
  if (atEnd) view.log.scrollTop = view.log.scrollHeight;
}

function show(state, status = "Enter sends. Esc interrupts.") {
  view.root.dataset.state = state;
  if (view.status.textContent !== status) view.status.textContent = status;
  view.talk.textContent = recording ? "Done" : "Talk";
  view.level.hidden = state !== "recording";
  view.stop.disabled = state === "idle";
  view.reset.disabled = view.log.lastElementChild === view.empty;
}
