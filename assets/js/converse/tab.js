// The Chat tab: asking, and showing and playing the answer as it comes.

import { offerUndo } from "../kit/ask.js";
import { button, composing, find, h, relabel } from "../kit/dom.js";
import { icon } from "../kit/icons.js";
import { note, noteBox } from "../kit/notice.js";
import { Player } from "../kit/player.js";
import { pcm16FromBase64, Stream } from "../kit/stream.js";
import { onShow } from "../kit/tabs.js";
import { composer } from "./composer.js";
import { Log } from "./log.js";
import { Recording } from "./recording.js";
import { converseSettings } from "./settings.js";
import { Conversation } from "./socket.js";

const LOST = "The connection to the studio was lost. Check that it is running, and ask again.";
const AUTOPLAY_BLOCKED = "The browser blocked autoplay. Press Play to hear the answer.";
const STARTS_WITHIN_MS = 1500;

/** What the main button can be, each with its icon. */
const ACTIONS = /** @type {const} */ ({ Talk: "microphone", Done: "check", Send: "send", Stop: "stop" });

const [settings, problem] = [converseSettings(), noteBox()];
const log = new Log(
  h(
    "div.converse-empty",
    {},
    h("span.converse-orb", {}, icon("waveform")),
    h("h2.studio-page-title", {}, "Ask anything, aloud or in writing"),
    h("p.studio-muted", {}, "The answer is spoken as it is written. Attach a recording to ask about it."),
  ),
);
const draft = composer({ onSend: send, onBegin: prepare, onChange: showButtons });
const round = { iconOnly: true, kind: "quiet" };
const main = button("Talk", () => void { Talk: record, Done: send, Send: send, Stop: stop }[action()](), {
  ...round,
  kind: "primary",
});
const talk = button("Talk", () => void record(), { ...round, icon: "microphone" });
const cancel = button("Cancel the question", stop, { ...round, icon: "close" });
const resetButton = button("New chat", reset, { icon: "add", kind: "quiet" });
const level = h("span.converse-orb.converse-level", {}, icon("microphone"));
const status = h("p.studio-muted", { role: "status" });
const panel = h(
  "section.converse",
  { ariaLabel: "Conversation" },
  h("div.converse-top", {}, settings.summary, settings.handsFreeBox, resetButton, settings.button),
  log.element,
  h(
    "div.converse-bottom",
    {},
    settings.offers,
    settings.problem,
    problem,
    level,
    draft.chips,
    h("div.converse-composer", {}, draft.attachButton, draft.text, talk, cancel, main),
    status,
  ),
);
/** @type {Player | null} an answer that is playing, whether it is the latest or an earlier one */
let playing = null;
/** @type {Conversation | null} */
let conversation = null;
/** @type {Recording | null} */
let recording = null;
/** @type {import("./log.js").Exchange & { draft: any, spoken: boolean, stream: Stream, player?: Player } | null} */
let exchange = null;

export function mount() {
  find("#converse-chat").append(panel);
  // On the document, since the focus may be anywhere, and Safari does not focus a clicked button.
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !composing(event) && !find("dialog[open]")) stop();
  });
  show("idle");
  onShow("converse", (given) => {
    if (given?.files) {
      draft.add(given.files);
      draft.focus();
    }
    log.toEnd();
    return settings.refresh();
  });
}

function connected() {
  return (conversation ??= new Conversation({ onEvent, onLost }, log.history));
}

function prepare() {
  connected().prepare(settings.read());
}

async function record() {
  stop();
  // Resume the audio context during this click, so that a hands-free answer can play without another.
  new Stream();
  prepare();
  const mine = (recording = new Recording());
  note(problem, "");
  show("opening", "Opening the microphone…");
  try {
    const onLevel = (/** @type {number} */ peak) => level.style.setProperty("--level", Math.sqrt(peak));
    if (!(await mine.open({ handsFree: settings.handsFree, onLevel, onOver: send }))) return;
    show("recording", `Listening. ${settings.handsFree() ? "Pause" : "Press the tick"} when you have asked.`);
  } catch (error) {
    if (recording !== mine) return;
    recording = null;
    note(problem, error);
    show("idle");
  }
}

function endRecording() {
  const ending = recording?.end();
  recording = null;
  return ending;
}

async function send() {
  // Before any `await`: Safari starts audio only during a click or a key press.
  const stream = new Stream();
  const ending = endRecording();
  const [speech, { text, files }] = [await ending, draft.read()];
  if (!text && !speech && !files.length) return ending ? show("idle") : draft.focus();
  stop();
  const socket = connected();
  const asked = text || (speech ? "Spoken question" : "");
  const added = log.add({ asked, files: files.map(({ name }) => name), answer: "" });
  const mine = (exchange = { ...added, draft: { text, files }, spoken: Boolean(speech), stream });
  log.keep();
  log.toEnd();
  draft.write({ text: "", files: [] });
  note(problem, "");
  show("waiting", "Getting ready…");
  try {
    await socket.ask({ text, speech, files, ...settings.read() });
  } catch {
    if (exchange !== mine) return;
    conversation?.stop();
    fail("An attached file could not be read. It may have moved: attach it again.");
  }
}

/** @param {any} event */
function onEvent(event) {
  const mine = exchange;
  if (!mine) return;
  const { said, question, stream } = mine;
  const percent = event.fraction ? ` (${Math.round(100 * event.fraction)}%)` : "…";
  const handlers = {
    progress: () => show("waiting", event.message + percent),
    heard: () => question.firstElementChild?.replaceChildren((said.asked = `${mine.draft.text}\n${event.text}`.trim())),
    text: () => {
      log.extend(mine, event.text);
      show("answering", stream.sounding ? "Speaking…" : "Answering…");
    },
    audio: () => play(mine, event),
    notice: () => log.note(mine, event, "warning"),
    error: () => fail(event),
    done: () => finish(mine),
  };
  log.following(handlers[event.type]);
  if (["heard", "text"].includes(event.type)) log.keep();
}

/**
 * @param {NonNullable<typeof exchange>} mine
 * @param {{ rate: number, audio: string }} event
 */
function play(mine, { rate, audio }) {
  const { stream, reply } = mine;
  if (!mine.player) {
    const player = (mine.player = new Player("the answer", { compact: true }));
    player.onTime = (seconds) => {
      const before = playing;
      if (seconds !== null) playing = player;
      else if (playing === player) playing = null;
      if (playing !== before) showButtons();
    };
    reply.append(player.element);
    player.follow(Object.assign(stream, { rate }));
    setTimeout(() => {
      if (stream.context.state === "running" || !player.playing) return;
      player.pause();
      log.note(mine, AUTOPLAY_BLOCKED, "warning");
    }, STARTS_WITHIN_MS);
  }
  stream.push(pcm16FromBase64(audio));
  show("answering", stream.playing ? "Speaking…" : "Answering…");
}

/** @param {NonNullable<typeof exchange>} mine */
function finish(mine) {
  if (!mine.said.answer) log.note(mine, "The model gave no answer. Try other words.", "warning");
  mine.player?.finished();
  const wait = () => {
    if (exchange !== mine) return;
    if (mine.stream.sounding) return void setTimeout(wait, 100);
    end();
    if (settings.handsFree() && mine.spoken) record();
  };
  wait();
}

/** @param {import("../kit/notice.js").Message} reason */
function fail(reason) {
  if (!exchange) return;
  const { text, files } = draft.read();
  // A question that got no answer goes back into the box, to be sent again.
  if (!exchange.said.answer && !text && !files.length) draft.write(exchange.draft);
  log.note(exchange, reason, "error");
  end();
}

function onLost() {
  conversation = null;
  fail(LOST);
}

function stop() {
  endRecording();
  conversation?.stop();
  if (exchange) log.interrupt(exchange);
  playing?.pause();
  if (panel.dataset.state !== "idle") end();
}

function end() {
  exchange?.player?.finished();
  exchange?.player?.pause();
  exchange = null;
  show("idle");
}

function reset() {
  const before = log.said;
  replace([]);
  offerUndo(problem, "The conversation was cleared.", () => replace(before));
  draft.focus();
}

/** @param {import("./log.js").Said[]} said */
function replace(said) {
  stop();
  conversation?.close();
  conversation = null;
  log.replace(said);
  log.toEnd();
  show("idle");
}

/** @param {"idle" | "opening" | "recording" | "waiting" | "answering"} state */
function show(state, message = "Enter sends. Esc interrupts.") {
  panel.dataset.state = state;
  if (status.textContent !== message) status.textContent = message;
  level.hidden = state !== "recording";
  resetButton.disabled = !log.said.length;
  showButtons();
}

/** @returns {keyof typeof ACTIONS} */
function action() {
  const { text, files } = draft.read();
  if (recording) return "Done";
  if (text || files.length) return "Send";
  return exchange || playing ? "Stop" : "Talk";
}

function showButtons() {
  const now = action();
  relabel(main, now, ACTIONS[now]);
  talk.hidden = now === "Talk" || now === "Done";
  cancel.hidden = now !== "Done";
}
