// The controls that choose how speech sounds. Which ones show follows from the model's card.

import { checkbox, find, fold, h, number, offer, select } from "../kit/dom.js";
import { recall, remember } from "../kit/memory.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { presetPicker } from "../kit/presets.js";
import { call, Offline } from "../kit/server.js";
import { voicePicker } from "../kit/voice-picker.js";
import { watchSlider } from "../slider.js";

const KEY = "speak settings";
// The voice last chosen automatically for a text's language, or false once the user has chosen one.
const SUITED = "speak suited voice";
const MAX_SEED = 2 ** 31 - 1;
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
 * @typedef {Record<string, any>} Form which controls and voices go with some settings
 */

/**
 * @param {Settings} settings
 * @returns {Promise<Form>}
 */
async function formFor({ model, voice, language }) {
  const form = await call("speak/form", { model, voice, language });
  /** @type {{ id: string }[]} */
  const voices = await call("studio/voices", { model: form.model });
  const id = form.voice || (voices[0]?.id ?? "");
  return { ...form, voices, voice: id, lacksVoice: id && !voices.some((one) => one.id === id) };
}

export function speechForm() {
  /** @type {Settings} */
  let settings = { ...DEFAULTS, ...recall(KEY, {}) };
  /** @type {Form} */
  let modelForm = { languages: [], instructions: "no", proof: false };
  let turn = 0;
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
  const choose = guarded(problem, async (/** @type {"voice" | "model"} */ key, /** @type {string} */ value) => {
    turn++;
    settings = { ...settings };
    change({ [key]: value });
    await track(fit(key));
  });
  const voice = voicePicker("Voice", ({ id }) => pickVoice(id));
  const showSpeed = watchSlider(find("#speak-speed"), settings.speed, (speed) => change({ speed }));

  model.input.onchange = () => choose("model", model.input.value);
  language.input.onchange = () => change({ language: language.input.value });
  manner.oninput = () => change({ instructions: manner.value });
  seed.input.oninput = () => seed.input.validity.valid && change({ seed: seed.read() });
  normalise.input.onchange = () => change({ normalise: normalise.input.checked });
  proof.input.onchange = () => change({ proof: proof.input.checked === modelForm.proof ? null : proof.input.checked });

  function pickVoice(/** @type {string} */ id) {
    remember(SUITED, false);
    return choose("voice", id);
  }

  /** Like `read`, but waits for pending choices, and picks a voice for the text's language if the user chose none. */
  async function settled(text = "") {
    await pending;
    const [last, asked] = [recall(SUITED, ""), settings];
    if (text && last !== false && settings.model === "auto" && !settings.language) {
      const id = await call("speak/suited", { text, voice: settings.voice, last });
      if (asked === settings && id !== settings.voice) {
        remember(SUITED, id);
        await choose("voice", id);
      }
    }
    return read();
  }

  function change(/** @type {Settings} */ values) {
    remember(KEY, Object.assign(settings, values));
    presets.changed();
  }

  /** What to speak with, or to save as a preset. */
  function read() {
    return {
      ...settings,
      seed: seed.read(),
      instructions: modelForm.instructions === "no" ? "" : settings.instructions,
    };
  }

  function track(/** @type {Promise<unknown>} */ work) {
    pending = Promise.allSettled([pending, work]);
    return work;
  }

  /** Replace all the settings. If they cannot be applied, it throws and nothing changes. */
  function adopt(/** @type {Settings} */ given) {
    const mine = ++turn;
    const wanted = Object.fromEntries(Object.entries(DEFAULTS).map(([key, usual]) => [key, given[key] ?? usual]));
    const take = (/** @type {Form} */ form) => {
      if (mine !== turn) return;
      if (form.lacksVoice) throw new Error("The voice of those settings is no longer available.");
      show({ ...wanted, proof: wanted.proof === form.proof ? null : wanted.proof }, form);
    };
    return track(formFor(wanted).then(take));
  }

  /**
   * Update the controls for the current settings.
   * @param {"voice" | "model"} [chosen] the one to keep, if the voice and the model are incompatible
   */
  async function fit(chosen) {
    const asked = settings;
    const wanted = { ...asked };
    let form = await formFor(wanted);
    if (form.lacksVoice && chosen) {
      form = await formFor(Object.assign(wanted, chosen === "voice" ? { model: "auto" } : { voice: "" }));
    }
    const offered = form.languages.some((/** @type {string[]} */ [, code]) => code === form.language);
    if (chosen && form.language && !offered) form = await formFor({ ...wanted, language: "" });
    if (asked === settings) show(asked, form);
  }

  function show(/** @type {Settings} */ given, /** @type {Form} */ form) {
    const options = Object.fromEntries(Object.entries(given.options).filter(([key]) => key in form.controls));
    settings = { ...given, options, model: form.model, voice: form.voice, language: form.language };
    remember(KEY, settings);
    modelForm = form;
    voice.show(form.voice, { model: form.model, voices: form.voices });
    voice.element.hidden = !form.voices.length;
    draw(form);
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
    showSpeed(settings.speed);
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
    await Promise.all([
      presets.refresh(),
      fit().catch(async (error) => {
        if (error instanceof Offline) throw error;
        settings = { ...settings, voice: "", language: "" };
        await choose("model", "auto");
        note(problem, [error, "The default voice is chosen instead."], "warning");
      }),
    ]);
  }

  const more = fold(
    "More options",
    model.element,
    language.element,
    normalise.element,
    proof.element,
    controls,
    seed.element,
  );
  more.open = recall("speak more", false);
  more.ontoggle = () => remember("speak more", more.open);
  return {
    voice: voice.element,
    instructions,
    problem,
    side: [h("div.studio-card.studio-stack", {}, presets.element, presets.buttons), more],
    read,
    settled,
    refresh,
    snapshot,
    /** @type {HTMLSelectElement} */
    presetList: presets.element.querySelector("select"),
    async use(/** @type {Settings} */ given) {
      await adopt(given);
      presets.changed();
    },
    /** Like `use`, but offers Undo. */
    replace: presets.replace,
    useVoice: pickVoice,
  };
}
