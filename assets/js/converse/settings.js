// The Chat tab's settings: the model, the voice and the instructions.

import { dialog } from "../kit/ask.js";
import { button, checkbox, h, offer, select } from "../kit/dom.js";
import { keep, recall, remember } from "../kit/memory.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { call } from "../kit/server.js";
import { voicePicker } from "../kit/voice-picker.js";
import { downloads } from "../listening/downloads.js";

const [MODEL, VOICE, LANGUAGE] = ["converse model", "converse voice", "converse language"];
const LONGEST_INSTRUCTIONS = 8000;

export function converseSettings() {
  const [about, problem, offered] = [h("p.studio-muted"), noteBox(), downloads(refresh)];
  const [model, language] = [select("Model", [["Automatic", "auto"]]), select("Language you speak")];
  const voice = voicePicker("Voice", ({ id }) => chooseVoice(id), "Follows the language of the answer");
  const [summary, inDialog, inChat] = [h("span.studio-muted"), h("div"), h("div.converse-offers")];
  const [speak, handsFree] = [checkbox("Speak the answers", true), checkbox("Hands-free")];
  const placeholder = "Answer briefly, in plain sentences.";
  const system = h("textarea", { rows: 3, placeholder, maxLength: LONGEST_INSTRUCTIONS, dir: "auto" });
  const instructions = h("label.studio-field", {}, h("span", {}, "Instructions"), system);
  /** @type {import("../kit/voice-picker.js").Voice[]} */
  let voices = [];
  let drawn = "";
  keep(speak.input, "converse speak");
  keep(handsFree.input, "converse hands-free");
  keep(system, "converse instructions");
  language.input.onchange = () => remember(LANGUAGE, language.input.value);
  model.input.onchange = guarded(problem, () => {
    remember(MODEL, model.input.value);
    return refresh();
  });

  function chooseVoice(/** @type {string} */ id) {
    remember(VOICE, id);
    return voice.show(id, { voices });
  }

  async function refresh() {
    const wanted = recall(MODEL, "auto");
    const [choices, all] = await Promise.all([call("converse/choices", { model: wanted }), call("studio/voices")]);
    if (wanted !== recall(MODEL, "auto")) return;
    if (choices.model !== wanted) {
      remember(MODEL, choices.model);
      note(problem, "The model that you chose is no longer available, so the choice is automatic again.", "warning");
    }
    about.textContent = choices.about;
    summary.textContent = choices.summary;
    // Without a model, its download is the first thing to do.
    const place = choices.ready ? inDialog : inChat;
    if (offered.element.parentNode !== place) place.append(offered.element);
    offered.show(choices.offers);
    const own = choices.voices.map(({ id }) => id);
    voices = [...choices.voices, ...all.filter(({ id }) => !own.includes(id))];
    // Filling them again during a download would close an open dropdown.
    const lists = JSON.stringify([choices.models, choices.model, voices]);
    if (lists === drawn) return;
    drawn = lists;
    offer(model.input, choices.models, choices.model);
    offer(language.input, [["Detect it", ""], ...choices.languages], recall(LANGUAGE, ""));
    await chooseVoice(recall(VOICE, ""));
  }

  function open() {
    const done = button("Done", () => box.close(), { kind: "primary" });
    const fields = [model.element, about, inDialog, voice.element, speak.element, language.element, instructions];
    const box = dialog("Chat settings", h("div.studio-stack", {}, ...fields, h("div.studio-row.end", {}, done)));
  }

  handsFree.element.title = "After you press Talk, a pause sends your question, and it listens again after the answer.";
  return {
    summary,
    problem,
    offers: inChat,
    handsFreeBox: handsFree.element,
    button: button("Chat settings", open, { icon: "settings", iconOnly: true, kind: "quiet" }),
    refresh,
    handsFree: () => handsFree.input.checked,
    read: () => ({
      model: recall(MODEL, "auto"),
      voice: recall(VOICE, ""),
      speak: speak.input.checked,
      language: recall(LANGUAGE, ""),
      system: system.value,
    }),
  };
}
