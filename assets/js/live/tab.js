// The Live captions tab. It is an ordinary client of /v1/realtime.

import { button, checkbox, clock, copied, find, fold, h, relabel } from "../kit/dom.js";
import { progressText } from "../kit/job.js";
import { keep, recall, remember } from "../kit/memory.js";
import { menu } from "../kit/menu.js";
import { showMicrophone } from "../kit/microphone-sign.js";
import { note, noteBox, toast } from "../kit/notice.js";
import { poller } from "../kit/poll.js";
import { call } from "../kit/server.js";
import { goTo, onShow, openTab } from "../kit/tabs.js";
import { rememberedSpeakers } from "../listening/remembered.js";
import { listeningSettings } from "../listening/settings.js";
import { exportItems } from "../takes.js";
import { Captions } from "./captions.js";
import { microphoneList } from "./devices.js";
import { listen } from "./realtime.js";

const FLOOR_DB = -60;
const BEHIND_S = 3;

// The button ignores clicks for this long after Stop, so that a second tap does not start again.
const STOPPING_MS = 700;
const MUTED_S = 5;
const MUTED = "No sound is coming from this microphone. Check that it is not muted, or choose another.";
const SILENT_TAB = "No sound has come from that tab yet. Check that it is playing, and is not muted.";
const BUTTON = { idle: "Start listening", opening: "Starting…", listening: "Stop", finishing: "Finishing…" };
const STARTED = "live started";

const [captions, devices, settings] = [new Captions(), microphoneList(), listeningSettings("live", showKeeping)];
const keepRecording = checkbox("Keep the recording with the transcript");
const alwaysKept = h("p.studio-muted", { hidden: true }, "The recording is kept.");
const [remembered, aboutSpeakers] = [rememberedSpeakers(), h("div")];
const [problem, muted, notices] = [noteBox(), noteBox(), h("div")];
const exports = menu("Export", exportChoices, { icon: "download", problem, hidden: true });
const toggle = button(BUTTON.idle, () => (state() === "listening" ? stop() : void start()), {
  kind: "primary large",
  icon: "microphone",
});
const edit = button("Open in Transcribe", () => goTo("transcribe", { transcript }), { icon: "edit", hidden: true });
const level = h("div.live-level", { role: "meter", ariaLabel: "Microphone level", ariaValueNow: 0 }, h("i"));
const [time, status] = [h("span.studio-muted", {}, clock(0)), h("p.studio-muted", { role: "status" })];
const panel = h(
  "section.studio-card.studio-stack.live-panel",
  { ariaLabel: "Live captions", dataset: { state: "idle" } },
  h("div.live-controls", {}, toggle, h("div.live-gauge", {}, level, time)),
  problem,
  muted,
  notices,
  aboutSpeakers,
  captions.element,
  h("div.live-foot", {}, status, h("div.studio-row", {}, edit, exports)),
);
/** @type {Awaited<ReturnType<typeof listen>>} */
let stream;
let transcript = "";
let stopping = Promise.resolve();
/** @type {{ lines: string[], speakers: string[], formats: string[] } | null} the transcript, as the library last had it */
let stored = null;

/** Show what was captioned last, as the library has it: after a reload, or a correction on another tab. */
const showLatest = poller({
  async ask() {
    const since = recall(STARTED);
    return { since, latest: since && state() === "idle" ? await call("live/latest", { since }) : undefined };
  },
  // After a reload, the studio may still be transcribing the last words.
  busy: ({ latest }) => (latest?.growing || latest?.labelling) && openTab() === "live",
  show({ since, latest }) {
    if (latest === undefined || state() !== "idle" || since !== recall(STARTED)) return;
    if (!latest) {
      // Clear the captions of a deleted transcript, but keep any that were never saved.
      if (transcript) captions.replace([]);
      if (transcript) tell("");
    } else {
      // The screen may hold words that could not be saved, so only a change in the library replaces it.
      const changed = stored ? contents(stored) !== contents(latest) : !captions.text || latest.speakers.some(Boolean);
      if (changed) captions.replace(latest.lines, latest.speakers);
      if (!transcript) note(problem, "");
      if (latest.labelling) tell(progressText(latest.labelling));
      else if (!transcript || stored || changed)
        tell(latest.growing ? "Transcribing the last words…" : "Saved in the Library.");
    }
    showAboutSpeakers(latest);
    stored = latest;
    offer(latest?.id);
  },
});

export function mount() {
  find("#live-captions").append(panel);
  find("#live-settings").append(
    h(
      "div.studio-card.studio-stack",
      {},
      devices.element,
      devices.sound.element,
      keepRecording.element,
      alwaysKept,
      ...settings.main,
    ),
    settings.download,
    settings.vocabulary,
    remembered.element,
    fold("More options", ...settings.more),
    h("p.studio-muted", {}, "Settings apply when you start listening."),
  );
  keep(keepRecording.input, "live keep recording");
  addEventListener("focus", () => openTab() === "live" && showLatest().catch(() => {}));
  // Leaving the page would end the meeting.
  addEventListener("beforeunload", (event) => state() === "listening" && !alwaysKept.hidden && event.preventDefault());
  onShow("live", async () => {
    await Promise.all([settings.refresh(), devices.refresh(), remembered.refresh(), showLatest()]);
    // A failure to load is reported when listening starts.
    await call("live/warm_up").catch(() => {});
  });
}

/** @param {{ lines: string[], speakers: string[] }} transcript */
function contents({ lines, speakers }) {
  return JSON.stringify([lines, speakers]);
}

/** Finding the speakers needs the recording, so it is then not a choice. */
function showKeeping() {
  keepRecording.element.hidden = settings.labelsSpeakers();
  alwaysKept.hidden = !settings.labelsSpeakers();
}

/** @param {{ notices: any[], speakers: string[], likenesses: [string, string][] } | null} latest */
function showAboutSpeakers(latest) {
  const offers = (latest?.likenesses ?? [])
    .filter(([speaker, name]) => latest?.speakers.includes(speaker) && !latest.speakers.includes(name))
    .map(([speaker, name]) => `${speaker} sounds like ${name}.`);
  aboutSpeakers.replaceChildren(
    ...(latest?.notices ?? []).map((notice) => note(noteBox(), notice, "warning")),
    ...(offers.length ? [note(noteBox(), `${offers.join(" ")} Open in Transcribe to use the names.`, "info")] : []),
  );
}

/** @returns {import("../kit/menu.js").MenuItems} */
function exportChoices() {
  const copy = async () => {
    if (!(await copied(captions.text))) throw new Error("The browser would not copy. Download the text instead.");
    toast("Copied.", "info");
  };
  const files = stored ? exportItems({ kind: "transcript", id: transcript, formats: stored.formats }) : [];
  return [{ label: "Copy the text", icon: "copy", act: copy }, "-", ...files];
}

async function start() {
  if (state() !== "idle") return;
  show("opening", devices.tab() ? "Choose the tab, and share its audio…" : "Waiting for the microphone…");
  note(problem, "");
  notices.replaceChildren();
  let ticker = 0;
  try {
    const session = {
      ...(await settings.read()),
      store: true,
      keep_recording: keepRecording.input.checked,
      device: devices.onComputer(),
      computer_sound: devices.computerSound(),
    };
    const source = { deviceId: devices.inBrowser(), tab: devices.tab() };
    stream = await listen({ session, ...source, onFinal, onPartial, onLevel, onNotice });
    ticker = begin();
    const { transcript_id: id, type } = await stream.done;
    await stopping;
    if (type === "transcription.labelling") show("idle", "Finding the speakers…");
    else show("idle", captions.text ? (id ? "Saved in the Library." : "") : "No speech was heard.");
    if (!id) remember(STARTED, null);
    offer(id);
  } catch (error) {
    show("idle", error.transcriptId ? "What was said is in the Library." : "");
    note(problem, error);
    if (ticker) offer(error.transcriptId);
  } finally {
    clearInterval(ticker);
    note(muted, "");
    onLevel(0);
  }
  // The header reports a lost connection.
  if (transcript) await showLatest().catch(() => {});
}

function begin() {
  remember(STARTED, new Date().toISOString().replace("Z", "+00:00"));
  captions.replace([]);
  stored = null;
  showAboutSpeakers(null);
  offer();
  show("listening", "Loading the model. You can already talk.");
  // Browsers reveal microphones' names only after permission is granted.
  devices.refresh();
  const started = performance.now();
  time.textContent = clock(0);
  return setInterval(() => {
    if (state() !== "listening") return;
    const seconds = (performance.now() - started) / 1000;
    time.textContent = clock(seconds);
    note(muted, seconds > MUTED_S && !stream.hasSound ? (devices.tab() ? SILENT_TAB : MUTED) : "", "warning");
  }, 250);
}

function stop() {
  show("finishing", "Transcribing the last words…");
  stopping = new Promise((resolve) => setTimeout(resolve, STOPPING_MS));
  // `start` reports how it ends.
  stream.stop().catch(() => {});
}

/** @param {string | null} [id] */
function offer(id) {
  transcript = id ?? "";
  edit.hidden = !id;
  exports.hidden = !captions.text;
}

/** @param {string} words */
function onFinal(words) {
  captions.appendFinal(words);
  exports.hidden = false;
}

/** @param {{ text: string, pause: boolean, backlog_s: number }} event */
function onPartial({ text, pause, backlog_s }) {
  captions.setPartial(text, pause);
  const behind = `Catching up: ${Math.round(backlog_s)} s behind. No audio is dropped.`;
  if (backlog_s > BEHIND_S) tell(`${behind} If this lasts, choose a quicker preset.`);
  else tell(state() === "listening" ? "Listening…" : "Transcribing the last words…");
}

/** @param {import("../kit/notice.js").Notice} notice */
function onNotice(notice) {
  // The status line already shows the backlog.
  if (notice.code !== "captions_behind") notices.append(note(noteBox(), notice, "warning"));
}

/** @param {number} peak */
function onLevel(peak) {
  const percent = Math.round(100 * Math.max(0, 1 - (20 * Math.log10(peak)) / FLOOR_DB));
  level.ariaValueNow = percent;
  level.firstChild.style.width = `${percent}%`;
}

function state() {
  return panel.dataset.state;
}

/**
 * @param {keyof typeof BUTTON} next
 * @param {string} message
 */
function show(next, message) {
  panel.dataset.state = next;
  relabel(toggle, BUTTON[next], next === "listening" ? "stop" : "microphone");
  // Setting `disabled` would lose the keyboard focus.
  toggle.ariaDisabled = next === "opening" || next === "finishing";
  devices.input.disabled = devices.sound.input.disabled = next !== "idle";
  showMicrophone("live", next === "listening");
  tell(message);
}

/** @param {string} message */
function tell(message) {
  if (status.textContent !== message) status.textContent = message;
}
