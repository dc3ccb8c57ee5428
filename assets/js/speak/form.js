// The controls that choose how speech sounds. Which ones show follows from the model's card.

import { checkbox, find, fold, guarded, h, note, noteBox, number, offer, select } from "../kit/dom.js";
import { fill, recall, remember } from "../kit/memory.js";
import { presetPicker } from "../kit/presets.js";
import { call, Offline } from "../kit/server.js";
import { voicePicker } from "../kit/voice-picker.js";
import { watchSlider } from "../slider.js";

const KEY = "speak settings";
const MAX_SEED = 2 ** 31 - 1;
// A `proof` of null leaves it to the model.
const USUAL = {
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

/** @typedef {Record<string, any>} Settings */

export function speechForm() {
  /** @type {Settings} */
  let settings = { ...USUAL, ...recall(KEY, {}) };
  let able = { languages: [], instructions: "no", proof: false };
  let turn = 0;
  const problem = noteBox();
  const [model, language] = [select("Model"), select("Language")];
  const seed = number("Seed", { min: 0, max: MAX_SEED, step: 1, placeholder: "Random" });
  const normalise = checkbox("Spell out numbers, dates and links");
  const proof = checkbox("Listen to each sentence and redo bad ones");
  const [manner, mannerLabel, controls] = [h("textarea", { rows: 2, dir: "auto" }), h("span"), h("div.studio-stack")];
  const instructions = h("label.studio-field", { hidden: true }, mannerLabel, manner);
  const presets = presetPicker("speak", "speak preset", { read, apply: (preset) => adopt(preset ?? {}) });
  const choose = guarded(problem, async (/** @type {Settings} */ values, /** @type {boolean} */ anyVoice) => {
    const wanted = { ...settings, ...(able.languages.length ? {} : { language: "" }), ...values };
    await adopt(wanted, anyVoice ? "replace" : "refuse").catch((error) => {
      model.input.value = settings.model;
      throw error;
    });
    presets.changed();
  });
  const voice = voicePicker("Voice", ({ id }) => choose({ voice: id }, false));
  const showSpeed = watchSlider(find("#speak-speed"), settings.speed, (speed) => change({ speed }));

  model.input.onchange = () => choose({ model: model.input.value }, true);
  language.input.onchange = () => change({ language: language.input.value });
  manner.oninput = () => change({ instructions: manner.value });
  seed.input.oninput = () => seed.input.validity.valid && change({ seed: seed.read() });
  normalise.input.onchange = () => change({ normalise: normalise.input.checked });
  proof.input.onchange = () => change({ proof: proof.input.checked === able.proof ? null : proof.input.checked });

  function change(/** @type {Settings} */ values) {
    remember(KEY, Object.assign(settings, values));
    presets.changed();
  }

  /** What to speak with, or to save as a preset. */
  function read() {
    return { ...settings, seed: seed.read(), instructions: able.instructions === "no" ? "" : settings.instructions };
  }

  /**
   * Put settings in force, whole. If they cannot be, it throws and nothing changes.
   * @param {Settings} given
   * @param {"refuse" | "replace" | "show"} missing what to do about a voice that the model does not have
   */
  async function adopt(given, missing = "refuse") {
    const mine = ++turn;
    const picked = () => Object.fromEntries(Object.entries(USUAL).map(([key, usual]) => [key, given[key] ?? usual]));
    const asked = picked();
    const form = await call("speak/form", { model: asked.model, voice: asked.voice, language: asked.language });
    /** @type {import("../kit/voice-picker.js").Voice[]} */
    const voices = await call("studio/voices", { model: form.model });
    if (mine !== turn) return;
    if (form.voice && !voices.some(({ id }) => id === form.voice) && missing !== "show") {
      if (missing === "refuse") throw new Error("The voice of those settings is no longer here.");
      if (asked.voice) return adopt({ ...given, voice: "" }, missing);
    }
    // Picked again, since a field may have been changed meanwhile.
    settings = { ...picked(), model: form.model, voice: form.voice, language: form.language };
    settings.options = Object.fromEntries(Object.entries(settings.options).filter(([key]) => key in form.controls));
    if (missing === "refuse" && settings.proof === form.proof) settings.proof = null;
    remember(KEY, settings);
    able = form;
    voice.show(settings.voice, { model: settings.model, voices });
    voice.element.hidden = !voices.length;
    draw(form);
  }

  function draw(/** @type {Record<string, any>} */ form) {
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

  /** Follow what has changed elsewhere: models, voices and presets. */
  async function refresh() {
    await Promise.all([
      presets.refresh(),
      adopt(settings, "show").catch(async (error) => {
        if (error instanceof Offline) throw error;
        await choose({ model: "auto", voice: "" }, true);
        note(problem, `${error.message} The usual voice is chosen instead.`, "warning");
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
    refresh,
    snapshot: () => ({ ...settings }),
    usePreset: (/** @type {string} */ id) => fill(presets.element.querySelector("select"), id),
    async use(/** @type {Settings} */ given) {
      await adopt(given);
      presets.changed();
    },
    async useVoice(/** @type {string} */ id) {
      const voices = await call("studio/voices", { model: settings.model });
      const held = voices.some((/** @type {{ id: string }} */ one) => one.id === id);
      await choose({ voice: id, ...(held ? {} : { model: "auto" }) }, false);
    },
  };
}
