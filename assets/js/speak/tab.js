// The Speak tab: the text, its buttons, the samples and the recent takes.

import { button, checkbox, composing, find, h } from "../kit/dom.js";
import { list } from "../kit/list.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { call } from "../kit/server.js";
import { goTo, onShow } from "../kit/tabs.js";
import { openDictionary } from "../script/dictionary.js";
import { about, playButton, shortTitle } from "../takes.js";
import { speakDraft } from "./draft.js";
import { speechForm } from "./form.js";
import { performPanel } from "./perform.js";
import { presetTiles } from "./preset-tiles.js";
import { SAMPLES } from "./samples.js";
import { takeCard } from "./take.js";

export function mount() {
  const form = speechForm();
  const draft = speakDraft(form.use);
  const [problem, reading, tiles] = [noteBox(), h("div.studio-card", { hidden: true }), presetTiles(form.presetList)];
  const take = takeCard((making) => {
    if (!making && document.activeElement === stop) start.focus();
    stop.disabled = !making;
  });
  const recent = list("Recent takes", (/** @type {import("../takes.js").Item} */ item) => ({
    title: shortTitle(item),
    about: about(item),
    lead: playButton(item),
    open: () => guarded(problem, receive)({ take: item.id }),
  }));
  const showRecent = async () => recent.show(await call("speak/recent"), "What you make is kept here.");

  const speak = guarded(problem, async () => {
    await take.make(form.settled(draft.input.value).then((settings) => ({ input: draft.input.value, ...settings })));
    await showRecent();
  });
  let turn = 0;
  const phonemes = checkbox("As phonemes");
  const read = guarded(problem, async () => {
    const [text, mine] = [draft.input.value, ++turn];
    said.replaceChildren(h("p.studio-muted", {}, "Reading…"));
    const asked = { text, options: await form.settled(text), phonemes: phonemes.input.checked };
    const { spoken, more } = await call("speak/reading", asked).catch((error) => {
      [phonemes.input.checked, reading.hidden] = [false, true];
      throw error;
    });
    if (mine !== turn) return;
    const lines = spoken.map((/** @type {string} */ line) => h("li", { dir: "auto" }, line));
    const rest = more ? `And ${more} more.` : "";
    said.replaceChildren(h("ol", {}, ...lines), rest);
    reading.hidden = false;
  });
  phonemes.input.onchange = read;
  const pronunciation = button("Pronunciation", () => openDictionary(form.snapshot().voice, read));
  const said = h("div");
  reading.append(h("h2", {}, "What will be said"), said, h("div.studio-row", {}, phonemes.element, pronunciation));
  const [start, stop] = [button("Speak", speak, { kind: "primary" }), button("Stop", take.stop, { disabled: true })];
  draft.input.addEventListener("input", () => (reading.hidden = true));
  find("#tab-speak").addEventListener("keydown", (/** @type {KeyboardEvent} */ event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !composing(event)) speak();
  });

  const samples = Object.entries(SAMPLES).map(([label, text]) => button(label, () => draft.replace(text)));
  find("#speak-samples").append(h("div.studio-row", {}, h("span.studio-muted", {}, "Try"), ...samples), draft.undoBox);
  form.voice.classList.add("studio-card");
  find("#speak-voice").append(form.voice);
  find("#speak-main").append(
    form.problem,
    form.instructions,
    h("div.studio-row.speak-buttons", {}, start, stop, button("Show what will be said", read)),
    problem,
    take.element,
    reading,
    performPanel(form.settled, (id, notices) => Promise.all([take.present(id, notices), showRecent()])),
    h("h2.studio-heading", {}, "Start from a preset"),
    tiles.element,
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

  /** @param {{ text?: string, settings?: Record<string, any>, voice?: string, take?: string }} given */
  async function receive({ text, settings, voice, take: id }) {
    const held = text !== undefined && draft.replace(text, settings && form.snapshot());
    if (voice) await form.useVoice(voice);
    if (settings) {
      const used = held ? form.use(settings) : form.replace(settings);
      await used.catch((error) => note(problem, ["Only the text was reused.", error], "warning"));
    }
    await take.open(id);
    (id ? take.element.querySelector("button") : draft.input).focus();
  }

  onShow("speak", async (given) => {
    // Apply values from another tab first, or the refresh would overwrite them.
    if (given) await guarded(problem, receive)(given);
    await Promise.all([form.refresh(), given || take.open(), showRecent(), tiles.refresh()]);
  });
}
