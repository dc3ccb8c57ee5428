// A tab's listening settings: the fields, their presets, and the download that they call for.

import { h } from "../kit/dom.js";
import { recall, remember, shared } from "../kit/memory.js";
import { note, noteBox, toast } from "../kit/notice.js";
import { presetPicker } from "../kit/presets.js";
import { call } from "../kit/server.js";
import { downloads } from "./downloads.js";
import { listeningFields } from "./fields.js";
import { vocabularyList } from "./vocabulary.js";

const REMOVALS = "model removals";

/** Tell the tabs that the user has removed a model, so that they do not download it again unasked. */
export function modelRemoved(/** @type {string} */ id) {
  shared.remember(REMOVALS, { ...shared.recall(REMOVALS), [id]: Date.now() });
}

/**
 * @param {"live" | "transcribe"} job
 * @param {() => unknown} [onChange]
 */
export function listeningSettings(job, onChange = () => {}) {
  const [key, fields, offered] = [`${job} settings`, listeningFields(job), downloads(refresh)];
  /** @type {any} */
  let choices;
  let [turn, asked] = [0, ""];
  const vocabulary = vocabularyList(`${job} new terms`);
  const [problem, using] = [noteBox(), h("p.studio-muted.listening-model")];
  const credit = h("p.studio-muted.listening-credit");
  const presets = presetPicker("listen", `${job} preset`, {
    read() {
      const { track: _, ...values } = /** @type {Record<string, unknown>} */ (fields.read());
      return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== null));
    },
    snapshot: fields.values,
    apply(preset) {
      if (preset && preset.model !== "auto" && !choices.models.some(([, id]) => id === preset.model)) {
        throw new Error(`The model of “${preset.name}” cannot be used here. Choose another preset.`);
      }
      // For files, labelling speakers is a choice of its own, which most presets leave as it is.
      const speakers = preset?.speakers ?? (job === "transcribe" ? fields.values().speakers : "");
      fields.write({ ...preset, speakers }, choices);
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

  /** Go back to Automatic if the model was removed after the user last changed these settings. */
  function dropRemovedModel() {
    const { model } = fields.values();
    const id = model.replace(/\+$/, "");
    if (!choices.missing.includes(id) || !(shared.recall(REMOVALS, {})[id] > recall(`${key} changed`, 0))) return;
    fields.model.input.value = "auto";
    remember(key, fields.values());
    presets.changed();
    toast("The model that you chose was removed, so the choice is automatic again.", "info");
  }

  function changed() {
    remember(key, fields.values());
    remember(`${key} changed`, Date.now());
    onChange();
    // The header reports a lost connection.
    if (asked !== JSON.stringify(modelSettings())) showModel().catch(() => {});
  }

  function modelSettings() {
    const { model, language, translate } = fields.values();
    return { model, language, translate };
  }

  /** Show which model the settings lead to, and any download that they need or would gain by. */
  async function showModel() {
    const [mine, settings] = [++turn, modelSettings()];
    asked = JSON.stringify(settings);
    const outlook = await call(`${job}/outlook`, settings);
    if (mine !== turn) return;
    offered.show(outlook.offers);
    note(problem, outlook.problem, "warning");
    // The licence's credit is beside an offer, and after the download among the settings.
    const offering = outlook.offers.length > 0;
    using.textContent = [outlook.using, offering && outlook.credit].filter(Boolean).join(" ");
    credit.textContent = (!offering && outlook.credit) || "";
  }

  async function refresh() {
    const [before, [now]] = [
      choices,
      await Promise.all([call(`${job}/choices`), presets.refresh(), vocabulary.refresh()]),
    ];
    choices = now;
    // Writing the fields again would move the caret, and shut an open list.
    if (JSON.stringify(before?.models) !== JSON.stringify(now.models)) fields.write(recall(key, {}), choices);
    dropRemovedModel();
    main.inert = more.inert = false;
    onChange();
    await showModel();
  }

  // A download may have started or ended in another window.
  addEventListener("focus", () => choices && showModel().catch(() => {}));

  return {
    main: [presets.element, main],
    more: [more, presets.buttons, credit],
    download: h("div.studio-stack.listening-offer", {}, problem, offered.element, using),
    vocabulary: vocabulary.element,
    refresh,
    choices: () => choices,
    labelsSpeakers: () => Boolean(fields.values().speakers),
    async read() {
      if (!choices) await refresh();
      return fields.read();
    },
    /** The settings in a few words. */
    summary() {
      const { language, translate, verbatim, model, prompt, track, speakers } = /** @type {any} */ (fields.values());
      return [
        language ? fields.language.input.selectedOptions[0].text : "Any language",
        speakers && "who said what",
        translate && "into English",
        verbatim && "with fillers",
        model !== "auto" && fields.model.input.selectedOptions[0].text,
        prompt && "a prompt",
        track && `track ${track}`,
      ]
        .filter(Boolean)
        .join(" · ");
    },
  };
}
