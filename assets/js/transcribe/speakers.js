// A transcript's speakers: diarisation, and renaming, merging or cloning a speaker.

import { ask, form } from "../kit/ask.js";
import { button, clock, h, select } from "../kit/dom.js";
import { guarded, noteBox } from "../kit/notice.js";
import { call } from "../kit/server.js";
import { goTo } from "../kit/tabs.js";
import { SPEAKER_COUNTS } from "../listening/fields.js";

/** @param {import("./lines.js").Line[]} lines */
export function speakersOf(lines) {
  return [...new Set(lines.map(({ speaker }) => speaker))].filter(Boolean);
}

/**
 * @param {object} given
 * @param {HTMLElement} given.problem
 * @param {(name: string, values: Record<string, unknown>) => Promise<unknown>} given.edit
 * @param {(name: string, values: Record<string, unknown>) => Promise<unknown>} given.start begins a job
 * @param {(name: string) => Promise<unknown>} given.assign gives the current line to a speaker
 */
export function speakerBar({ problem, edit, start, assign }) {
  const element = h("div.studio-row.transcript-speakers", { role: "group", ariaLabel: "Speakers" });
  const rename = (/** @type {string} */ speaker, /** @type {string} */ name) =>
    edit("rename_speaker", { speaker, name });

  function find() {
    const count = select("How many people speak?", SPEAKER_COUNTS);
    const about = h("p", {}, "Your corrections stay. Existing speaker labels are replaced; you can undo that.");
    const act = () => start("find_speakers", { speakers: count.input.value });
    form("Find the speakers", "Find", act, count.element, about);
  }

  function add() {
    const detail = "The current line is assigned to this speaker. For other lines, use the list beside each.";
    return ask("Name a speaker", "Add", assign, { label: "Speaker’s name", detail });
  }

  /**
   * @param {any} opened
   * @param {string} speaker
   * @param {string[]} others
   */
  function open({ id, recorded }, speaker, others) {
    const name = h("input", { type: "text", value: speaker, dir: "auto" });
    const same = select("The same person as", [["Nobody else", ""]]);
    for (const other of others) same.input.add(new Option(other, other));
    same.input.onchange = () => (name.disabled = Boolean(same.input.value));
    const failure = noteBox();
    const clone = guarded(failure, async () => {
      const clip = await call("transcribe/speaker_clip", { transcript: id, speaker });
      shown.close();
      goTo("voices", { clone: { ...clip, speaker } });
    });
    const shown = form(
      speaker,
      "Save",
      () => rename(speaker, same.input.value || name.value),
      h("label.studio-field", {}, h("span", {}, "Speaker’s name"), name),
      others.length > 0 && same.element,
      recorded && h("div.studio-row", {}, button("Clone this voice…", clone), failure),
    );
    name.select();
  }

  /**
   * @param {any} opened
   * @param {import("./lines.js").Line[]} lines
   */
  function show(opened, lines) {
    const [names, voiceMatches] = [speakersOf(lines), new Map(opened.likenesses ?? [])];
    const chips = names.flatMap((speaker, index) => {
      const seconds = lines.reduce((sum, line) => sum + (line.speaker === speaker ? line.end - line.start : 0), 0);
      const [others, match] = [names.filter((name) => name !== speaker), voiceMatches.get(speaker)];
      const chip = button(speaker, () => open(opened, speaker, others), { title: "Rename, merge or clone" });
      chip.append(h("span.studio-muted", {}, ` ${clock(seconds)}`));
      const take = guarded(problem, () => rename(speaker, match));
      const offer = match && !names.includes(match) && button(`Sounds like ${match}: use that name`, take);
      return [tinted(chip, index), ...(offer ? [offer] : [])];
    });
    const finder = opened.recorded ? [button("Find the speakers", find)] : [];
    element.replaceChildren(...chips, ...finder, ...(names.length ? [] : [button("Name a speaker", add)]));
    element.hidden = !lines.length;
  }

  return { element, show, add };
}

/**
 * @param {HTMLElement} element
 * @param {number} index the speaker's, or -1 for none
 */
export function tinted(element, index) {
  element.classList.add("transcript-speaker");
  element.style.setProperty("--tint", index < 0 ? "transparent" : `hsl(${(200 + 137 * index) % 360} 65% 50%)`);
  return element;
}
