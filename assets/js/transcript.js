// A stored transcript: click a line to hear it, and type in it to correct it.

import { connectExports } from "./exports.js";
import { clock } from "./waveform.js";

// Word times are good to about this much, so a line plays with it to spare on either side.
const MARGIN_S = 0.15;

let view, offer, id;
let segments = [];
// Where playing stops, while one line is being heard.
let until = Infinity;
// Corrections go one at a time, so that they are stored in the order they were made.
let saving = Promise.resolve();

export function mount({ element }) {
  const parts = ["lines", "status", "empty", "note"];
  view = Object.fromEntries(parts.map((name) => [name, element.querySelector(`.transcript-${name}`)]));
  view.panel = element.querySelector(".transcript");
  view.audio = element.querySelector("audio");
  offer = connectExports(element, () =>
    segments
      .map(({ text }) => text.trim())
      .filter(Boolean)
      .join("\n"),
  );
  view.lines.addEventListener("pointerdown", ({ target }) => {
    // Moving the caret inside a line does not play it again.
    if (target.isContentEditable && target !== document.activeElement) play(numberOf(target));
  });
  view.lines.addEventListener("click", ({ target }) => target.matches("button") && play(numberOf(target)));
  view.lines.addEventListener("focusout", ({ target }) => target.isContentEditable && save(target));
  view.lines.addEventListener("keydown", onKey);
  element.querySelector(".listen-exports").addEventListener("click", afterSaving, { capture: true });
  view.audio.addEventListener("play", follow);
  view.audio.addEventListener("pause", () => (until = Infinity));
  if (id) open(id);
}

export async function open(wanted) {
  id = wanted;
  if (!view) return;
  view.audio.pause();
  fail("");
  view.panel.hidden = true;
  view.empty.hidden = Boolean(wanted);
  if (!wanted) return;
  try {
    const transcript = await request(`/studio/transcripts/${encodeURIComponent(wanted)}/lines`);
    if (id === wanted) show(transcript);
  } catch (error) {
    fail(error.message);
  }
}

function show({ lines, recorded }) {
  segments = lines;
  view.audio.hidden = !recorded;
  if (recorded) view.audio.src = `/studio/recordings/${encodeURIComponent(id)}`;
  view.lines.replaceChildren();
  for (const [number, segment] of segments.entries()) view.lines.append(row(segment, number, recorded));
  const hint = recorded ? "Click a line to hear it, and type to correct it." : "Type in a line to correct it.";
  view.status.textContent = segments.length ? hint : "No speech was found.";
  offer({ copy: segments.length > 0, id: segments.length ? id : null });
  view.panel.hidden = false;
}

function row(segment, number, recorded) {
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const time = clock(Math.floor(segment.start_s));
  const item = make("li");
  item.dataset.number = number;
  item.append(
    make("button", { type: "button", textContent: time, ariaLabel: `Play from ${time}`, disabled: !recorded }),
    make("div", {
      textContent: segment.text.trim(),
      contentEditable: "plaintext-only",
      role: "textbox",
      ariaLabel: `Line at ${time}`,
      dir: "auto",
    }),
  );
  return item;
}

function numberOf(element) {
  return Number(element.closest("li").dataset.number);
}

function onKey(event) {
  if (!event.target.isContentEditable || event.isComposing) return;
  if (event.key === "Escape") event.target.textContent = segments[numberOf(event.target)].text.trim();
  if (event.key === "Escape" || event.key === "Enter") {
    event.preventDefault();
    event.target.blur();
    event.target.previousSibling.focus();
  }
}

function save(box) {
  const [number, text, lines] = [numberOf(box), box.textContent, segments];
  const url = `/studio/transcripts/${encodeURIComponent(id)}/lines/${number}`;
  saving = saving.then(async () => {
    if (text === lines[number].text.trim()) return;
    try {
      const body = JSON.stringify({ text });
      lines[number] = await request(url, { method: "PUT", headers: { "Content-Type": "application/json" }, body });
      if (box !== document.activeElement) box.textContent = lines[number].text.trim();
      view.status.textContent = "Correction saved.";
      fail("");
    } catch (error) {
      fail(`The correction was not saved. ${error.message}`);
    }
  });
}

// A click on an export is often what ends a correction, and must not overtake it.
function afterSaving(event) {
  if (!event.isTrusted) return;
  event.preventDefault();
  event.stopPropagation();
  saving.then(() => event.target.click());
}

function play(number) {
  if (view.audio.hidden) return;
  const { start_s, end_s } = segments[number];
  view.audio.currentTime = Math.max(0, start_s - MARGIN_S);
  until = end_s + MARGIN_S;
  // Pausing before it has started rejects this.
  view.audio.play().catch(() => {});
}

// Marks the line and the word that are being heard.
function follow() {
  const now = view.audio.currentTime;
  if (now >= until) view.audio.pause();
  const number = view.audio.paused ? -1 : segments.findIndex(({ start_s, end_s }) => start_s <= now && now < end_s);
  const [before, item] = [view.lines.querySelector(".playing"), view.lines.children[number]];
  if (item !== before) {
    before?.classList.remove("playing");
    item?.classList.add("playing");
    if (item && until === Infinity && !view.lines.contains(document.activeElement)) {
      view.lines.scrollTop = item.offsetTop - view.lines.clientHeight / 2;
    }
  }
  markWord(item?.lastChild, segments[number], now);
  if (!view.audio.paused) requestAnimationFrame(follow);
}

function markWord(box, segment, now) {
  CSS.highlights?.delete("transcript-word");
  // The times are those of the stored words, which a line being corrected no longer has.
  if (!box || box.firstChild?.data !== segment.text.trim()) return;
  const begun = segment.words.filter(({ start_s }) => start_s <= now).map(({ text }) => text);
  if (!begun.length) return;
  const range = new Range();
  const end = Math.min(begun.join("").trim().length, box.firstChild.length);
  range.setStart(box.firstChild, Math.max(0, end - begun.at(-1).trim().length));
  range.setEnd(box.firstChild, end);
  CSS.highlights?.set("transcript-word", new Highlight(range));
}

async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The studio is not answering. Is it still running?");
  });
  const body = await response.json();
  if (!response.ok) throw new Error(body.error.message);
  return body;
}

function fail(message) {
  view.note.textContent = message;
  view.note.hidden = !message;
}
