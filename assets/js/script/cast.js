// A project's speakers, and the voice of each.

import { ask } from "../kit/ask.js";
import { button, fold, h, number } from "../kit/dom.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { call } from "../kit/server.js";
import { onShow } from "../kit/tabs.js";
import { voicePicker } from "../kit/voice-picker.js";
import { save } from "./saving.js";
import { nameOf } from "./words.js";

/** @typedef {{ speaker: string, voice: string, speed: number, instructions: string | null }} Part */

/** @type {Promise<import("../kit/voice-picker.js").Voice[]> | null} */
let offered = null;
onShow("script", () => (offered = null));

/** @param {(name: string) => unknown} add */
export function askForSpeaker(add) {
  return ask("Add a speaker", "Add", add, { label: "Name", detail: "Edit a sentence to give it to a speaker." });
}

/** @param {import("./project.js").Project} project */
export function castPanel(project) {
  /** @type {Map<string, ReturnType<typeof partPanel>>} */
  let shown = new Map();
  const parts = h("div.studio-stack.script-cast");
  const add = button("Add a speaker", () => askForSpeaker((name) => project.act("add_speaker", { name })));
  const element = fold("Voices", parts, h("div", {}, add));
  element.open = matchMedia("(min-width: 821px)").matches;

  /** @param {{ cast: Part[] }} state */
  function show({ cast }) {
    if (JSON.stringify([...shown.keys()]) !== JSON.stringify(cast.map(({ speaker }) => speaker))) {
      shown = new Map(cast.map(({ speaker }) => [speaker, shown.get(speaker) ?? partPanel(project, speaker)]));
      parts.replaceChildren(...[...shown.values()].map((part) => part.element));
    }
    for (const part of cast) shown.get(part.speaker)?.show(part);
  }

  return { element, show };
}

/**
 * @param {import("./project.js").Project} project
 * @param {string} speaker
 */
function partPanel(project, speaker) {
  const [name, problem] = [nameOf(speaker), noteBox()];
  /** @type {{ voice?: string, among?: unknown }} */
  let drawn = {};
  const choose = guarded(problem, (/** @type {{ id: string }} */ { id }) => {
    drawn = {};
    return project.act("set_voice", { speaker, voice: id });
  });
  const picker = voicePicker(`Voice of ${speaker || "the narrator"}`, choose);
  const speed = number("Speed", { ...project.state.speeds, placeholder: "1" });
  speed.input.ariaLabel = `Speed of ${name}`;
  const delivery = h("input", { type: "text", placeholder: "Calm and slow", ariaLabel: `Instructions for ${name}` });
  const instructions = h("label.studio-field", {}, h("span", {}, "Instructions"), delivery);
  speed.input.oninput = delivery.oninput = guarded(problem, async () => {
    const values = { project: project.id, speaker, speed: speed.read() ?? 1, instructions: delivery.value };
    await save(`${project.id} delivery ${speaker}`, "script/set_delivery", values);
    await project.refresh();
  });
  const rename = () =>
    ask(`Rename ${name}`, "Rename", (to) => project.act("rename_speaker", { speaker, name: to }), {
      label: "Name",
      value: name,
    });
  const remove = () =>
    ask(`Remove ${name}?`, "Remove", () => project.act("remove_speaker", { speaker }), {
      detail: "The narrator will read this speaker’s lines.",
    });
  const more = h(
    "details",
    {},
    h("summary.studio-muted", { ariaLabel: `Options for ${name}` }, "Options"),
    h(
      "div.studio-stack",
      {},
      h(
        "div.studio-row.script-fields",
        {},
        speed.element,
        speaker && button("Rename", rename, { ariaLabel: `Rename ${name}` }),
        speaker && button("Remove", remove, { kind: "danger", ariaLabel: `Remove ${name}` }),
      ),
      instructions,
    ),
  );

  /** @param {Part} part */
  async function show(part) {
    instructions.hidden = part.instructions === null;
    if (document.activeElement !== speed.input) speed.input.value = String(part.speed);
    if (document.activeElement !== delivery) delivery.value = part.instructions ?? "";
    const among = (offered ??= call("studio/voices"));
    if (drawn.voice === part.voice && drawn.among === among) return;
    drawn = { voice: part.voice, among };
    try {
      await picker.show(part.voice, { voices: await among });
    } catch (error) {
      offered = null;
      note(problem, error);
    }
  }

  return { element: h("div", {}, picker.element, more, problem), show };
}
