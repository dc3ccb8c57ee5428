// The controls that choose how speech sounds. The settings hold only what the user chose. The studio says which
// voice, language and controls follow from them and the text, and that is shown but never stored.

import { checkbox, fold, h, number, offer, select } from "../kit/dom.js";
import { recall, remember } from "../kit/memory.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { presetPicker } from "../kit/presets.js";
import { call, Offline } from "../kit/server.js";
import { voicePicker } from "../kit/voice-picker.js";
import { speedControl } from "./speed.js";

const KEY = "speak settings";
const MAX_SEED = 2 ** 31 - 1;
const TYPING_MS = 400;
// A `proof` of null leaves it to the model.
const DEFAULTS = {
  model: "auto",
  voice: "",
  language: "",
  speed: 1,
  instructions: "",
  seed: null,
  normalise: true,
  proof: null,
  options: {},
};

/**
 * @typedef {Record<string, any>} Settings
 * @typedef {Record<string, any>} Form what follows from some settings and a text
 * @typedef {import("../kit/voice-picker.js").Voice} Voice
 */

export class MissingVoice extends Error {}

/**
 * @param {Settings} settings
 * @param {string} text
 * @returns {Promise<Form>}
 */
async function formFor({ model, voice, language, instructions }, text) {
  const form = await call("speak/form", { options: { model, voice, language, instructions }, text });
  const models = [...new Set([form.model, "auto"])];
  /** @type {Voice[][]} */
  const [own, all = []] = await Promise.all(models.map((one) => call("studio/voices", { model: one })));
  const has = (/** @type {string} */ id) => own.some((one) => one.id === id);
  // Other models' voices stay on offer. Choosing one makes the model automatic again.
  const voices = [...own.map((one) => ({ ...one, model: form.model })), ...all.filter(({ id }) => !has(id))];
  // A model that only clones has no default voice, so the first clone stands in.
  const standIn = form.voice ? "" : (own[0]?.id ?? "");
  return { ...form, voices, standIn, hasVoices: own.length > 0, lacksVoice: voice && !has(form.voice) };
}

/** @param {() => string} text what would be spoken now */
export function speechForm(text) {
  /** @type {Settings} */
  let settings = { ...DEFAULTS, ...recall(KEY, {}) };
  /** @type {Form} */
  let shown = { languages: [], instructions: "no", proof: false, controls: {}, standIn: "" };
  let [drawn, timer] = ["", 0];
  /** @type {Promise<unknown>} */
  let pending = Promise.resolve();
  const problem = noteBox();
  const [model, language] = [select("Model"), select("Language")];
  const seed = number("Seed", { min: 0, max: MAX_SEED, step: 1, placeholder: "Random" });
  const normalise = checkbox("Spell out numbers, dates and links");
  const proof = checkbox("Check each sentence automatically, and redo bad ones");
  const [manner, mannerLabel, controls] = [h("textarea", { rows: 2, dir: "auto" }), h("span"), h("div.studio-stack")];
  const instructions = h("label.studio-field", { hidden: true }, mannerLabel, manner);
  const snapshot = () => ({ ...settings });
  const presets = presetPicker("speak", "speak preset", { read, snapshot, apply: (preset) => adopt(preset ?? {}) });
  const choose = guarded(problem, (/** @type {string} */ key, /** @type {string} */ value) =>
    inTurn(() => {
      change({ [key]: value });
      return fit(key);
    }),
  );
  const voice = voicePicker("Voice", ({ id }) => choose("voice", id), "Follows the language of the text");
  const speed = speedControl((value) => change({ speed: value }));

  model.input.onchange = () => choose("model", model.input.value);
  language.input.onchange = () => choose("language", language.input.value);
  manner.oninput = () => {
    change({ instructions: manner.value });
    follow();
  };
  seed.input.oninput = () => seed.input.validity.valid && change({ seed: seed.read() });
  normalise.input.onchange = () => change({ normalise: normalise.input.checked });
  proof.input.onchange = () => change({ proof: proof.input.checked === shown.proof ? null : proof.input.checked });

  /** Run `work` after all earlier work, so that a late answer cannot undo a newer choice. */
  function inTurn(/** @type {() => Promise<unknown>} */ work) {
    const mine = pending.then(work);
    pending = mine.catch(() => {});
    return mine;
  }

  /** Show what follows from the text, once the typing pauses. Speaking reports any failure. */
  function follow() {
    clearTimeout(timer);
    timer = setTimeout(() => inTurn(() => fit()).catch(() => {}), TYPING_MS);
  }

  function change(/** @type {Settings} */ values) {
    remember(KEY, Object.assign(settings, values));
    presets.changed();
  }

  /** What to speak with, or to save as a preset. */
  function read() {
    return {
      ...settings,
      voice: settings.voice || shown.standIn,
      seed: seed.read(),
      instructions: shown.instructions === "no" ? "" : settings.instructions,
      options: Object.fromEntries(Object.entries(settings.options).filter(([key]) => key in shown.controls)),
    };
  }

  /** Like `read`, but first brings the form up to date with the text. The work that follows gives any warning. */
  async function settled() {
    clearTimeout(timer);
    await inTurn(() => fit());
    note(problem, "");
    return read();
  }

  /** Replace all the settings. If they cannot be applied, it throws and nothing changes. */
  function adopt(/** @type {Settings} */ given) {
    return inTurn(async () => {
      const wanted = Object.fromEntries(Object.entries(DEFAULTS).map(([key, usual]) => [key, given[key] ?? usual]));
      const form = await formFor(wanted, text());
      if (form.lacksVoice) throw new MissingVoice("The voice of those settings is no longer available.");
      settings = { ...wanted, proof: wanted.proof === form.proof ? null : wanted.proof };
      drawn = "";
      show(form);
    });
  }

  /** @param {string} [chosen] the setting that was just chosen. Others that clash with it become automatic. */
  async function fit(chosen) {
    let form = await formFor(settings, text());
    const drop = async (/** @type {Settings} */ values) =>
      (form = await formFor(Object.assign(settings, values), text()));
    if (form.lacksVoice && chosen) await drop(chosen === "voice" ? { model: "auto" } : { voice: "" });
    if (chosen && chosen !== "language" && settings.language && !form.detects_language) await drop({ language: "" });
    show(form);
  }

  function show(/** @type {Form} */ form) {
    remember(KEY, Object.assign(settings, { model: form.model }));
    shown = form;
    const used = { automatic: !settings.voice, language: form.language };
    voice.show(form.voice || form.standIn, { voices: form.voices, ...used });
    voice.element.hidden = !form.hasVoices;
    note(problem, form.standIn ? "" : form.warnings, "warning");
    // Drawing the same controls again would close an open list, and move the caret.
    const content = JSON.stringify([
      form.models,
      form.model,
      form.languages,
      form.instructions,
      form.proof,
      form.controls,
    ]);
    if (content !== drawn) draw(form);
    drawn = content;
  }

  function draw(/** @type {Form} */ form) {
    offer(model.input, form.models, settings.model);
    offer(language.input, [["Automatic", ""], ...form.languages], settings.language);
    language.element.hidden = !form.languages.length;
    const required = form.instructions === "required";
    instructions.hidden = form.instructions === "no";
    mannerLabel.textContent = required ? "Describe the voice" : "Instructions";
    manner.placeholder = required ? "A warm, unhurried older man" : "Optional: whisper it, slowly";
    manner.value = settings.instructions;
    seed.input.value = settings.seed ?? "";
    normalise.input.checked = settings.normalise;
    proof.input.checked = settings.proof ?? form.proof;
    speed.show(settings.speed);
    controls.replaceChildren(...Object.entries(form.controls).map(([key, control]) => slider(key, control)));
  }

  function slider(/** @type {string} */ key, /** @type {Record<string, any>} */ { label, minimum, maximum, ...rest }) {
    const title = h("span");
    const input = h("input", { type: "range", min: minimum, max: maximum, step: rest.step, ariaLabel: label });
    input.value = settings.options[key] ?? rest.default;
    const entitle = () => (title.textContent = `${label}: ${input.value}`);
    input.oninput = () => {
      entitle();
      change({ options: { ...settings.options, [key]: input.valueAsNumber } });
    };
    entitle();
    return h("label.studio-field", {}, title, input);
  }

  /** Reload the models, voices and presets, which other tabs may have changed. */
  async function refresh() {
    const recover = async (/** @type {Error} */ error) => {
      if (error instanceof Offline) throw error;
      change({ voice: "", language: "", model: "auto" });
      await fit();
      note(problem, [error, "The default voice is chosen instead."], "warning");
    };
    await Promise.all([presets.refresh(), inTurn(() => fit().catch(recover))]);
  }

  const fields = [model.element, language.element, normalise.element, proof.element, controls, seed.element];
  const more = fold("More options", ...fields);
  more.open = recall("speak more", false);
  more.ontoggle = () => remember("speak more", more.open);
  speed.show(settings.speed);
  return {
    voice: voice.element,
    speed: speed.element,
    instructions,
    problem,
    side: [h("div.studio-card.studio-stack", {}, presets.element, presets.buttons), more],
    settled,
    follow,
    refresh,
    snapshot,
    /** The id of the voice that is shown, whether it was chosen or not. */
    voiceInUse: () => shown.voice || shown.standIn,
    async use(/** @type {Settings} */ given) {
      await adopt(given);
      presets.changed();
    },
    /** Like `use`, but offers Undo. */
    replace: presets.replace,
    useVoice: (/** @type {string} */ id) => choose("voice", id),
  };
}
