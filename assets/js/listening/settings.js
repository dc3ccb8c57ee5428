// A tab's listening settings: the fields, their presets, and the download that they call for.

import { h } from "../kit/dom.js";
import { recall, remember } from "../kit/memory.js";
import { presetPicker } from "../kit/presets.js";
import { call } from "../kit/server.js";
import { downloads } from "./downloads.js";
import { listeningFields } from "./fields.js";

/**
 * @param {"live" | "transcribe"} job
 * @param {() => unknown} [onChange]
 */
export function listeningSettings(job, onChange = () => {}) {
  const [key, fields, offered] = [`${job} settings`, listeningFields(job), downloads(refresh)];
  /** @type {any} */
  let choices;
  const presets = presetPicker("listen", `${job} preset`, {
    read() {
      const { track: _, speakers: __, ...values } = /** @type {Record<string, unknown>} */ (fields.read());
      return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== null));
    },
    snapshot: fields.values,
    apply(preset) {
      if (preset && preset.model !== "auto" && !choices.models.some(([, id]) => id === preset.model)) {
        throw new Error(`The model of “${preset.name}” cannot be used here. Choose another preset.`);
      }
      fields.write({ ...preset, speakers: fields.values().speakers }, choices);
      changed();
    },
  });
  const [main, more] = [fields.main, fields.more].map((parts) => {
    const oninput = () => {
      presets.changed();
      changed();
    };
    // Until the choices have come, the fields do not show what is kept.
    return h("div.studio-stack", { oninput, inert: true }, ...parts);
  });

  function changed() {
    remember(key, fields.values());
    draw();
  }

  function draw() {
    const chosen = fields.model.input.value;
    const missing = choices.missing.filter(({ id }) => id === (chosen === "auto" ? choices.best : chosen));
    const about = chosen === "auto" ? "It makes fewer errors, and suits this computer." : "The model that you chose.";
    offered.show(missing.map((model) => ({ ...model, about })));
    onChange();
  }

  async function refresh() {
    const [before, [now]] = [choices, await Promise.all([call(`${job}/choices`), presets.refresh()])];
    choices = now;
    // Writing the fields again would move the caret, and shut an open list.
    if (JSON.stringify(before?.models) !== JSON.stringify(now.models)) fields.write(recall(key, {}), choices);
    main.inert = more.inert = false;
    draw();
  }

  return {
    main: [presets.element, main],
    more: [more, presets.buttons],
    download: offered.element,
    refresh,
    choices: () => choices,
    async read() {
      if (!choices) await refresh();
      return fields.read();
    },
    /** The settings in a few words. */
    summary() {
      const { language, translate, model, prompt, track, speakers } = /** @type {any} */ (fields.values());
      return [
        language ? fields.language.input.selectedOptions[0].text : "Any language",
        speakers && "who said what",
        translate && "into English",
        model !== "auto" && fields.model.input.selectedOptions[0].text,
        prompt && "your vocabulary",
        track && `track ${track}`,
      ]
        .filter(Boolean)
        .join(" · ");
    },
  };
}
