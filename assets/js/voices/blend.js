// Blending two stock voices.

import { find } from "../kit/dom.js";
import { fill, recall, remember } from "../kit/memory.js";
import { call } from "../kit/server.js";
import { voicePicker } from "../kit/voice-picker.js";
import { watchSlider } from "../slider.js";
import { keptField, submitter } from "./parts.js";

const KEY = "voices blend";

/** @param {() => unknown} onAdded */
export function mountBlend(onAdded) {
  const mix = recall(KEY, { voices: [], share: 50 });
  const name = keptField("blend-name");
  const pickers = ["First voice", "Second voice"].map((label, index) =>
    voicePicker(label, ({ id }) => {
      mix.voices[index] = id;
      remember(KEY, mix);
    }),
  );
  watchSlider(find("#voices-blend-share"), mix.share, (share) => remember(KEY, Object.assign(mix, { share })));
  const save = submitter(
    "Save the blend",
    async () => {
      const weights = { [mix.voices[0]]: 100 - mix.share, [mix.voices[1]]: mix.share };
      await call("voices/blend", { name: name.value, weights });
      fill(name, "");
      await onAdded();
    },
    name,
  );
  find("#voices-blend-parts").append(...pickers.map(({ element }) => element));
  find("#voices-blend-end").append(save.element, save.problem);

  /** @param {import("../kit/voice-picker.js").Voice[]} voices those that can be blended */
  return (voices) => {
    pickers.forEach((picker, index) => {
      picker.show((mix.voices[index] ??= voices[index]?.id), { voices });
    });
  };
}
