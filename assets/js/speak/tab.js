// The Speak tab: the text, its buttons, and what invites a first try.

import { button, composing, find, guarded, h, note, noteBox } from "../kit/dom.js";
import { list } from "../kit/list.js";
import { call } from "../kit/server.js";
import { goTo, onShow } from "../kit/tabs.js";
import { about, playButton, shortTitle } from "../takes.js";
import { speakDraft } from "./draft.js";
import { speechForm } from "./form.js";
import { SAMPLES } from "./samples.js";
import { takeCard } from "./take.js";

export function mount() {
  const form = speechForm();
  const draft = speakDraft(form.use);
  const [problem, reading, tiles] = [noteBox(), h("div.studio-card", { hidden: true }), h("div.speak-presets")];
  const take = takeCard((making) => {
    if (!making && document.activeElement === stop) start.focus();
    stop.disabled = !making;
  });
  const recent = list("Recent takes", (/** @type {import("../takes.js").Item} */ item) => ({
    title: shortTitle(item),
    about: about(item),
    lead: playButton(item),
    open: guarded(problem, () => take.open(item.id)),
  }));
  const showRecent = async () => recent.show(await call("speak/recent"), "What you make is kept here.");

  const speak = guarded(problem, async () => {
    await take.make({ input: draft.input.value, ...form.read() });
    await showRecent();
  });
  const read = guarded(problem, async () => {
    const { spoken, more } = await call("speak/reading", { text: draft.input.value, options: form.read() });
    const lines = spoken.map((/** @type {string} */ line) => h("li", { dir: "auto" }, line));
    const rest = more ? `And ${more} more.` : "";
    reading.replaceChildren(h("h2", {}, "What will be said"), h("ol", {}, ...lines), rest);
    reading.hidden = false;
  });
  const [start, stop] = [button("Speak", speak, { kind: "primary" }), button("Stop", take.stop, { disabled: true })];
  draft.input.addEventListener("input", () => (reading.hidden = true));
  find("#tab-speak").addEventListener("keydown", (/** @type {KeyboardEvent} */ event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !composing(event)) speak();
  });

  const samples = Object.entries(SAMPLES).map(([label, text]) => button(label, () => draft.replace(text)));
  find("#speak-samples").append(h("div.studio-row", {}, h("span.studio-muted", {}, "Try"), ...samples), draft.wayBack);
  find("#speak-voice").append(form.voice);
  find("#speak-main").append(
    form.problem,
    form.instructions,
    h("div.studio-row.speak-buttons", {}, start, stop, button("Show what will be said", read)),
    problem,
    take.element,
    reading,
    h("h2.studio-heading", {}, "Start from a preset"),
    tiles,
  );
  find("#speak-side").append(
    ...form.side,
    h(
      "div.studio-card.studio-stack.speak-invitation",
      {},
      h("h2", {}, "Hear it in your own voice"),
      h("p", {}, "Eight seconds of speech is enough, and it stays on this computer."),
      h(
        "div",
        {},
        button("Clone a voice", () => goTo("voices", { clone: true })),
      ),
    ),
    h("h2.studio-heading", {}, "Recent takes"),
    recent.element,
  );

  async function showPresets() {
    /** @type {Record<string, any>[]} */
    const presets = await call("presets/listed", { kind: "speak" });
    const tile = (/** @type {Record<string, any>} */ { id, name, description }) =>
      h(
        "button.studio-card",
        { type: "button", onclick: () => form.usePreset(id) },
        h("span.studio-title", {}, name),
        h("span.studio-muted", {}, description),
      );
    tiles.replaceChildren(...presets.filter(({ own, needs }) => !own && !needs).map(tile));
  }

  /** @param {{ text?: string, settings?: Record<string, any>, voice?: string, take?: string }} given */
  async function receive({ text, settings, voice, take: id }) {
    if (text !== undefined) draft.replace(text, settings && form.snapshot());
    if (voice) await form.useVoice(voice);
    if (settings)
      await form.use(settings).catch((error) => note(problem, `Only the text was reused. ${error.message}`, "warning"));
    (id ? take.element.querySelector("button") : draft.input).focus();
  }

  onShow("speak", async (given) => {
    await Promise.all([form.refresh(), take.open(given?.take), showRecent(), showPresets()]);
    if (given) await guarded(problem, receive)(given);
  });
}
