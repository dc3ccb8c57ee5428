// A project's speakers, and the voice of each.

import { sidePanel } from "../document/frame.js";
import { tinted } from "../document/speakers.js";
import { ask, form, offerUndo } from "../kit/ask.js";
import { button, h, number } from "../kit/dom.js";
import { moreMenu } from "../kit/menu.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { call } from "../kit/server.js";
import { voicePicker } from "../kit/voice-picker.js";
import { askToMerge } from "../novels/merge.js";

export const NARRATOR = "Narrator";

/** @typedef {{ speaker: string, voice: string, speed: number, instructions: string | null }} Part */

/** @param {import("./project.js").Project} project */
export function castPanel(project) {
  /** @type {Map<string, ReturnType<typeof partPanel>>} */
  let shown = new Map();
  /** @type {Promise<import("../kit/voice-picker.js").Voice[]> | null} */
  let offered = null;
  const parts = h("div.studio-stack.script-cast");
  const askForSpeaker = (/** @type {(name: string) => unknown} */ then) =>
    ask("Add a speaker", "Add", async (name) => then(await project.act("add_speaker", { name })), { label: "Name" });
  const add = button("Add a speaker", () => askForSpeaker(() => project.say("Select a sentence to give it to them.")), {
    icon: "add",
  });

  function show() {
    /** @type {Part[]} */
    const cast = project.state.cast;
    if (JSON.stringify([...shown.keys()]) !== JSON.stringify(cast.map(({ speaker }) => speaker))) {
      shown = new Map(cast.map(({ speaker }) => [speaker, shown.get(speaker) ?? partPanel(project, speaker)]));
      parts.replaceChildren(...[...shown.values()].map((part) => part.element));
    }
    offered ??= call("studio/voices");
    for (const part of cast) shown.get(part.speaker)?.show(part, offered);
    const narrator = shown.get("");
    if (narrator) narrator.element.hidden = project.lines.every(({ speaker }) => speaker);
  }

  /**
   * The menu that gives some sentences to a speaker.
   * @param {number} first
   * @param {number} last
   * @returns {import("../kit/menu.js").MenuItems}
   */
  function items(first, last) {
    const lines = () => project.lines.slice(first, last + 1);
    async function assign(/** @type {string} */ speaker) {
      await project.settle();
      const seen = Object.fromEntries(lines().map((line) => [line.key, line.speaker]));
      await project.change("the change of speaker", "assign", { seen, speaker });
    }
    const item = (/** @type {string} */ speaker) => ({
      label: speaker || NARRATOR,
      checked: lines().every((line) => line.speaker === speaker),
      act: guarded(project.problem, () => assign(speaker)),
    });
    return [
      ...[...shown.keys()].map(item),
      "-",
      { label: "Someone new…", icon: "add", act: () => askForSpeaker(assign) },
    ];
  }

  return {
    element: sidePanel("Voices", parts, h("div", {}, add)),
    show,
    items,
    /** Voices may have been added or downloaded. */
    forgetVoices: () => (offered = null),
  };
}

/**
 * @param {import("./project.js").Project} project
 * @param {string} speaker
 */
function partPanel(project, speaker) {
  const [name, problem] = [speaker || NARRATOR, noteBox()];
  /** @type {Part} */
  let part;
  /** @type {{ voice?: string, among?: unknown }} */
  let drawn = {};
  const choose = guarded(problem, (/** @type {{ id: string }} */ { id }) => {
    drawn = {};
    project.dismissRender();
    return project.act("set_voice", { speaker, voice: id, seen: part.voice });
  });
  const picker = voicePicker(`Voice of ${speaker || "the narrator"}`, choose);

  function askForDelivery() {
    const seen = () => [part.speed, part.instructions];
    let before = seen();
    const speed = number("Speed", { ...project.state.speeds, placeholder: "1" });
    const delivery = h("input", { type: "text", placeholder: "Calm and slow", value: part.instructions ?? "" });
    const instructions =
      part.instructions !== null && h("label.studio-field", {}, h("span", {}, "Instructions"), delivery);
    speed.input.value = String(part.speed);
    const act = () =>
      project
        .act("set_delivery", { speaker, speed: speed.read() ?? 1, instructions: delivery.value, seen: before })
        .finally(() => (before = seen()));
    form(`How ${name} speaks`, "Save", act, speed.element, instructions);
  }

  const rename = (/** @type {string} */ to) => project.act("rename_speaker", { speaker, name: to });
  const remove = guarded(project.problem, async () => {
    const removed = await project.act("remove_speaker", { speaker });
    const undo = () => project.act("restore_speaker", removed);
    offerUndo(project.dropped, `${name} is removed, and the narrator has those lines.`, undo);
  });
  const more = moreMenu(`Options for ${name}`, () => [
    { label: part.instructions === null ? "Speed" : "Speed and instructions", icon: "settings", act: askForDelivery },
    speaker && {
      label: "Rename",
      icon: "edit",
      act: () => ask(`Rename ${name}`, "Rename", rename, { label: "Name", value: name }),
    },
    speaker &&
      project.state.cast.length > 2 && {
        label: "Merge into…",
        icon: "people",
        act: () => askToMerge(project, speaker),
      },
    speaker && { label: "Remove", icon: "trash", danger: true, act: remove },
  ]);
  const head = h("div.script-part-name", {}, h("span", { dir: "auto" }, name), more);
  const element = h("div.script-part", {}, head, picker.element, problem);

  /**
   * @param {Part} now
   * @param {Promise<import("../kit/voice-picker.js").Voice[]>} among
   */
  async function show(now, among) {
    part = now;
    tinted(element, project.text.speakers.indexOf(speaker));
    if (drawn.voice === part.voice && drawn.among === among) return;
    drawn = { voice: part.voice, among };
    try {
      await picker.show(now.voice, { voices: await among });
    } catch (error) {
      project.cast.forgetVoices();
      note(problem, error);
    }
  }

  return { element, show };
}
