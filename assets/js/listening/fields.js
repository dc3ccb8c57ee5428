// The fields that choose how speech is written down. Presets and /v1/realtime name them the same.

import { checkbox, h, number, offer, select } from "../kit/dom.js";

export const USUAL = {
  model: "auto",
  language: "",
  prompt: "",
  translate: false,
  verbatim: false,
  chinese: "simplified",
  delay_s: null,
  track: null,
  speakers: "",
};

/** @type {[string, string][]} */
export const SPEAKER_COUNTS = [["Find out how many", "auto"]];
for (let count = 1; count <= 20; count++) SPEAKER_COUNTS.push([`${count}`, `${count}`]);

/** @param {"live" | "transcribe"} job */
export function listeningFields(job) {
  const [model, language] = [select("Model", [["Automatic", "auto"]]), select("Language spoken", [["Detect it", ""]])];
  const prompt = h("input", { type: "text", placeholder: "More terms, with these settings only", dir: "auto" });
  const translate = checkbox("Translate into English");
  const verbatim = checkbox("Keep fillers such as “um”");
  const chinese = select("Chinese characters", [
    ["Simplified", "simplified"],
    ["Traditional", "traditional"],
  ]);
  const speakers = select("Speakers", [["Do not label them", ""], ...SPEAKER_COUNTS]);
  const [key, figure] =
    job === "live"
      ? ["delay_s", number("Seconds before a word settles", { min: 0.08, max: 10, placeholder: "The model’s own" })]
      : ["track", number("Audio track", { min: 1, max: 99, step: 1, placeholder: "The one that a player takes" })];

  /** As they stand, even if a number is out of range. */
  const values = () => ({
    model: model.input.value,
    language: language.input.value,
    prompt: prompt.value,
    translate: translate.input.checked,
    verbatim: verbatim.input.checked,
    chinese: chinese.input.value,
    [key]: figure.input.value,
    speakers: speakers.input.value || null,
  });

  return {
    model,
    language,
    figure,
    main: [language.element, speakers.element, translate.element, verbatim.element],
    more: [
      model.element,
      h("label.studio-field", {}, h("span", {}, "Prompt"), prompt),
      chinese.element,
      figure.element,
    ],
    values,
    /** For the studio. It throws if a number is out of range. */
    read: () => ({ ...values(), [key]: figure.read() }),
    /**
     * @param {Record<string, any>} given
     * @param {any} choices the studio's models and languages
     */
    write(given, { models, languages, longest_prompt }) {
      const wanted = { ...USUAL, ...given };
      // A preset written by hand may say `German` or `de-AT`.
      const spoken = wanted.language.toLowerCase().split(/[-_]/)[0];
      const code = languages.find(([name, code]) => [name.toLowerCase(), code].includes(spoken))?.[1] ?? "";
      offer(model.input, [["Automatic", "auto"], ...models], wanted.model);
      offer(language.input, [["Detect it", ""], ...languages], code);
      Object.assign(prompt, { value: wanted.prompt, maxLength: longest_prompt });
      translate.input.checked = wanted.translate;
      verbatim.input.checked = wanted.verbatim;
      chinese.input.value = wanted.chinese;
      figure.input.value = wanted[key] ?? "";
      speakers.input.value = wanted.speakers ?? "";
    },
  };
}
