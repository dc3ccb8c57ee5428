// A transcript's speakers: diarisation, and choosing, renaming, merging or cloning a speaker.

import { sidePanel } from "../document/frame.js";
import { tinted } from "../document/speakers.js";
import { ask, form } from "../kit/ask.js";
import { button, clock, h, select } from "../kit/dom.js";
import { guarded, noteBox } from "../kit/notice.js";
import { call } from "../kit/server.js";
import { goTo } from "../kit/tabs.js";
import { SPEAKER_COUNTS } from "../listening/fields.js";
import { rememberChoice } from "../listening/remembered.js";

/**
 * @param {object} given
 * @param {import("../document/text.js").DocumentText} given.text
 * @param {HTMLElement} given.problem
 * @param {(name: string, values: Record<string, unknown>) => Promise<unknown>} given.edit
 * @param {(name: string, values: Record<string, unknown>) => Promise<unknown>} given.start begins a job
 */
export function speakerPanel({ text, problem, edit, start }) {
  const rows = h("div.doc-rows");
  const hint = h("p.studio-muted", {}, "To name one yourself, select some text and press Speaker.");
  const finder = button("Find the speakers", find, { icon: "people" });
  const element = sidePanel("Speakers", rows, finder, hint);
  const rename = (/** @type {string} */ speaker, /** @type {string} */ name) =>
    edit("rename_speaker", { speaker, name });

  function find() {
    const count = select("How many people speak?", SPEAKER_COUNTS);
    const about = h("p", {}, "Your corrections stay. Existing speaker labels are replaced; you can undo that.");
    const act = () => start("find_speakers", { speakers: count.input.value });
    form("Find the speakers", "Find", act, count.element, about);
  }

  /**
   * The menu that gives some lines to a speaker.
   * @param {number} first
   * @param {number} last
   * @returns {import("../kit/menu.js").MenuItems}
   */
  function items(first, last) {
    const assign = (/** @type {string} */ speaker) => edit("assign", { number: first, last, speaker });
    const item = (/** @type {string} */ speaker) => ({
      label: speaker || text.nobody,
      checked: text.lines.slice(first, last + 1).every((line) => line.speaker === speaker),
      act: guarded(problem, () => assign(speaker)),
    });
    const add = () => ask("Name a speaker", "Add", assign, { label: "Speaker’s name" });
    return [...[...text.speakers, ""].map(item), "-", { label: "Someone new…", icon: "add", act: add }];
  }

  /**
   * @param {any} opened
   * @param {string} speaker
   */
  function open({ id, recorded }, speaker) {
    const others = text.speakers.filter((other) => other !== speaker);
    const name = h("input", { type: "text", value: speaker, dir: "auto" });
    const same = select("The same person as", [["Nobody else", ""]]);
    for (const other of others) same.input.add(new Option(other, other));
    same.input.onchange = () => (name.disabled = Boolean(same.input.value));
    const [failure, remembering] = [noteBox(), rememberChoice(id, speaker)];
    const clone = guarded(failure, async () => {
      const clip = await call("transcribe/speaker_clip", { transcript: id, speaker });
      shown.close();
      goTo("voices", { clone: { ...clip, speaker } });
    });
    const shown = form(
      speaker,
      "Save",
      async () => {
        await remembering.apply(same.input.value || name.value);
        await rename(speaker, same.input.value || name.value);
      },
      h("label.studio-field", {}, h("span", {}, "Speaker’s name"), name),
      others.length > 0 && same.element,
      recorded && remembering.element,
      recorded && h("div.studio-row", {}, button("Clone this voice…", clone), failure),
    );
    name.select();
  }

  /** @param {{ recorded: boolean, likenesses?: [string, string][], lines: import("./lines.js").Stored[] }} opened */
  function show(opened) {
    const [names, voiceMatches] = [text.speakers, new Map(opened.likenesses ?? [])];
    const spoken = new Map(names.map((name) => [name, 0]));
    for (const { speaker, start, end } of opened.lines) spoken.set(speaker, (spoken.get(speaker) ?? 0) + end - start);
    const total = [...spoken.values()].reduce((sum, seconds) => sum + seconds, 0);
    const drawn = names.flatMap((speaker, index) => {
      const [seconds, match] = [spoken.get(speaker) ?? 0, voiceMatches.get(speaker)];
      const row = h(
        "button.doc-row.doc-person",
        { type: "button", title: "Rename, merge or clone", onclick: () => open(opened, speaker) },
        h("span", { dir: "auto" }, speaker),
        h("span.studio-muted", {}, clock(seconds)),
      );
      row.style.setProperty("--share", `${(100 * seconds) / (total || 1)}%`);
      const take = guarded(problem, () => rename(speaker, match ?? ""));
      const offer = match && !names.includes(match) && button(`Sounds like ${match}: use that name`, take);
      return [tinted(row, index), ...(offer ? [offer] : [])];
    });
    rows.replaceChildren(...drawn);
    finder.hidden = !opened.recorded || names.length > 0;
    hint.hidden = names.length > 0;
    element.hidden = !opened.lines.length;
  }

  return { element, show, items, find };
}
