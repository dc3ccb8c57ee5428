// The voice picker. It previews, searches, filters by language and keeps favourites.

import { dialog } from "./ask.js";
import { button, h, offer, select } from "./dom.js";
import { icon } from "./icons.js";
import { list } from "./list.js";
import { shared } from "./memory.js";
import { Player } from "./player.js";
import { call } from "./server.js";

/** @typedef {{ id: string, name: string, language: string, about: string, own: boolean, model?: string }} Voice */

/**
 * The button that plays a voice's sample, in a colour derived from the voice's id.
 * @param {{ id: string, name: string }} voice
 */
export function voiceSample({ id, name }, model = "") {
  const url = `/studio/voices/preview?${new URLSearchParams({ voice: id, model })}`;
  const { element } = new Player(`a sample of ${name}`, { compact: true, url });
  const hue = [...id].reduce((sum, char) => (sum * 31 + char.charCodeAt(0)) % 360, 0);
  element.style.setProperty("--studio-play", `oklch(0.5 0.11 ${hue})`);
  return element;
}

/**
 * The searchable list, which the Voices tab also shows by itself.
 * @param {(voice: Voice) => unknown} choose
 */
export function voiceBrowser(choose) {
  /** @type {{ voices: Voice[], current?: string, model?: string }} */
  let offered = { voices: [] };
  const query = h("input", { type: "search", placeholder: "Name or accent", oninput: () => filter() });
  const language = select("Language");
  const rows = list("Voices", (/** @type {Voice & { liked: boolean, current: boolean }} */ voice) => ({
    title: voice.name,
    about: [voice.language, voice.about].filter(Boolean).join(" · "),
    current: voice.current,
    open: () => choose(voice),
    lead: voice.id ? voiceSample(voice, voice.model ?? offered.model) : h("span.studio-badge", {}, icon("sparkle")),
    actions: [
      voice.id &&
        button(`Favourite ${voice.name}`, () => like(voice), {
          icon: "star",
          iconOnly: true,
          kind: "quiet favourite",
          ariaPressed: String(voice.liked),
        }),
      button("Use", () => choose(voice), { ariaLabel: `Use ${voice.name}` }),
    ],
  }));
  language.input.onchange = filter;

  function like(/** @type {Voice} */ { id }) {
    const liked = new Set(shared.recall("favourite voices", []));
    if (!liked.delete(id)) liked.add(id);
    shared.remember("favourite voices", [...liked]);
    filter();
  }

  function filter() {
    const [words, liked] = [
      query.value.toLowerCase().split(/\s+/).filter(Boolean),
      shared.recall("favourite voices", []),
    ];
    const found = offered.voices
      .filter((voice) => ["", voice.language].includes(language.input.value))
      // From the start of a word, so that "male" does not find "female".
      .filter(({ name, language, about }) =>
        words.every((word) => ` ${name} ${language} ${about}`.toLowerCase().includes(` ${word}`)),
      )
      .map((voice) => ({ ...voice, liked: liked.includes(voice.id), current: voice.id === offered.current }));
    rows.show(
      found.sort((a, b) => Number(!b.id) - Number(!a.id) || b.liked - a.liked),
      "No voice matches that.",
    );
  }

  const search = h("label.studio-field", {}, h("span", {}, "Search voices"), query);
  return {
    element: h(
      "div.studio-stack.studio-voices",
      {},
      h("div.studio-filters", {}, search, language.element),
      rows.element,
    ),
    /** @param {typeof offered} given */
    show(given) {
      offered = given;
      const names = [...new Set(given.voices.map((voice) => voice.language))].filter(Boolean).sort();
      offer(language.input, [["All", ""], ...names.map((name) => /** @type {[string, string]} */ ([name, name]))]);
      filter();
    },
  };
}

/**
 * A field that shows a voice, and opens the list to change it.
 * @param {string} label
 * @param {(voice: Voice) => unknown} onChoose
 * @param {string} [automaticMeans] if given, the list starts with Automatic, whose id is empty
 */
export function voicePicker(label, onChoose, automaticMeans = "") {
  /** @type {{ voices: Voice[], current: string, model: string, automatic?: boolean, language?: string }} */
  let offered = { voices: [], current: "", model: "" };
  let sampled = "";
  const [sample, name, about] = [h("div"), h("span.studio-title", { dir: "auto" }), h("span.studio-muted")];
  const change = h("button.studio-words", { type: "button", ariaHasPopup: "dialog", onclick: open }, name, " ", about);

  function open() {
    const browser = voiceBrowser((voice) => {
      element.close();
      offered = { ...offered, automatic: false, language: "" };
      draw(voice.id);
      onChoose(voice);
    });
    const first = automaticMeans
      ? [{ id: "", name: "Automatic", language: "", about: automaticMeans, own: false }]
      : [];
    browser.show({
      ...offered,
      voices: [...first, ...offered.voices],
      current: offered.automatic ? "" : offered.current,
    });
    const close = button("Close", () => element.close());
    const element = dialog("Choose a voice", browser.element, h("div.studio-row.end", {}, close));
    element.querySelector("li[aria-current]")?.scrollIntoView({ block: "center" });
  }

  function draw(/** @type {string} */ id) {
    const voice = offered.voices.find((one) => one.id === id);
    // Replacing the same sample would cut it short.
    const content = JSON.stringify([voice, offered.model]);
    if (content !== sampled) sample.replaceChildren(voice ? voiceSample(voice, voice.model ?? offered.model) : "");
    sampled = content;
    offered.current = id;
    name.textContent = voice?.name ?? (id ? "A voice that is no longer available" : "Automatic");
    const facts = voice && [
      offered.language || voice.language,
      offered.automatic ? "Chosen automatically" : voice.about,
    ];
    about.textContent = facts ? facts.filter(Boolean).join(" · ") : (!id && automaticMeans) || "Choose a voice";
    change.ariaLabel = `${label}: ${name.textContent} ${about.textContent}`;
    return voice;
  }

  return {
    element: h("div.studio-field", {}, h("span", { dir: "auto" }, label), h("div.studio-picker", {}, sample, change)),
    /**
     * Show one of a model's voices, and return it. Returns undefined if the model lacks it.
     * @param {string} id
     * @param {{ model?: string, voices?: Voice[], automatic?: boolean, language?: string }} [among] `voices` saves asking
     *   for them again. `automatic` means that the studio chose the voice, and `language` is the one that it will speak.
     */
    async show(id, { model = "", voices, ...used } = {}) {
      offered = { current: id, model, voices: voices ?? (await call("studio/voices", { model })), ...used };
      return draw(id);
    },
  };
}
