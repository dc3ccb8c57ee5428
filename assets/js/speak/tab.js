// The Speak tab: the text or the performed clip, the main button, and the recent takes.

import { button, composing, find, h, relabel } from "../kit/dom.js";
import { list } from "../kit/list.js";
import { recall, remember } from "../kit/memory.js";
import { moreMenu } from "../kit/menu.js";
import { guarded, note, toast } from "../kit/notice.js";
import { call } from "../kit/server.js";
import { goTo, onShow } from "../kit/tabs.js";
import { segments } from "../kit/tiles.js";
import { openDictionary } from "../script/dictionary.js";
import { about, leadOf, shortTitle } from "../takes.js";
import { speakDraft } from "./draft.js";
import { MissingVoice, speechForm } from "./form.js";
import { performPanel } from "./perform.js";
import { readingCard } from "./reading.js";
import { SAMPLES } from "./samples.js";
import { takeCard } from "./take.js";

const MODE = "speak mode";

export function mount() {
  const performing = () => recall(MODE) === "perform";
  const form = speechForm(() => (performing() ? perform.text() : draft.input.value));
  const draft = speakDraft(form.use);
  const { problem } = form;
  const reading = readingCard(() => draft.input.value, form.settled, problem);
  const take = takeCard(showButton, showRecent);
  const perform = performPanel({
    settings: async () => ({ ...(await form.settled()), voice: form.voiceInUse() }),
    onText: form.follow,
    onTake: (id, notices) => Promise.all([take.present(id, notices), showRecent()]),
  });
  const recent = list("Recent takes", (/** @type {import("../takes.js").Item} */ item) => ({
    title: shortTitle(item),
    about: about(item),
    lead: leadOf(item),
    open: () => guarded(problem, receive)({ take: item.id }),
  }));
  // Once the text has changed, the main button speaks it, even while the last take is still playing.
  let edited = false;
  const stops = () => take.making() || (take.playing() && !edited);

  const speak = guarded(problem, async () => {
    edited = false;
    await take.make(form.settled().then((settings) => ({ input: draft.input.value, ...settings })));
    draft.dismiss();
    await showRecent();
  });
  const main = button("Speak", () => (stops() ? take.stop() : void speak()), {
    kind: "primary large",
    icon: "play",
    title: "Ctrl+Enter",
  });

  function showButton() {
    relabel(main, stops() ? "Stop" : "Speak", stops() ? "stop" : "play");
  }

  async function showRecent() {
    recent.show(await call("speak/recent"), "What you make is kept here.");
  }

  const pronunciation = () => openDictionary(form.voiceInUse(), reading.refresh);
  const rare = moreMenu("More for this text", () => [
    { label: "Show what will be said", icon: "list", act: reading.show },
    { label: "Pronunciation", icon: "edit", act: pronunciation },
    { label: "Clone a voice", icon: "people", act: () => goTo("voices", { clone: true }) },
    "-",
    ...draft.menuItems(),
  ]);
  const chips = Object.entries(SAMPLES).map(([label, text]) => button(label, () => draft.replace(text)));
  const samples = h("div.studio-row.speak-samples", {}, h("span.studio-muted", {}, "Try"), ...chips);
  const showSamples = () => (samples.hidden = !["", ...Object.values(SAMPLES)].includes(draft.input.value));
  const typing = h("div.studio-stack", {}, samples, draft.undoBox, form.instructions);
  const modes = segments("Source", { text: "Type a text", perform: "Perform a line" }, (mode) => {
    remember(MODE, mode);
    for (const one of [find("#speak-text"), typing, form.speed, main, rare]) one.hidden = performing();
    for (const one of [perform.element, perform.button]) one.hidden = !performing();
  });
  modes.element.addEventListener("click", form.follow);

  draft.input.addEventListener("input", () => {
    edited = reading.element.hidden = true;
    showButton();
    showSamples();
    form.follow();
  });
  find("#tab-speak").addEventListener("keydown", (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || composing(event) || event.repeat) return;
    if (performing()) perform.button.click();
    else if (edited || !take.making()) speak();
  });
  find("#speak-top").append(modes.element, rare);
  find("#speak-controls").append(
    typing,
    perform.element,
    h("div.speak-bar", {}, form.voice, form.speed, main, perform.button),
  );
  find("#speak-main").append(problem, take.element, reading.element);
  find("#speak-side").append(...form.side, h("h2.studio-heading", {}, "Recent takes"), recent.element);
  modes.choose(performing() ? "perform" : "text");
  showSamples();

  /** Apply a take's settings. If only its voice is gone, the rest still apply. */
  async function reuse(
    /** @type {Record<string, any>} */ settings,
    /** @type {(given: any) => Promise<void>} */ apply,
  ) {
    try {
      await apply(settings).catch(async (error) => {
        if (!(error instanceof MissingVoice)) throw error;
        await apply({ ...settings, voice: "", model: "auto" });
        toast("That take's voice is no longer here, so the voice is automatic.", "warning");
      });
    } catch (error) {
      toast(["Only the text was reused.", error], "warning");
    }
  }

  /** @param {{ text?: string, settings?: Record<string, any>, voice?: string, take?: string, files?: File[] }} given */
  async function receive({ text, settings, voice, take: id, files }) {
    if (files) {
      modes.choose("perform");
      return perform.add(files);
    }
    if (!id && !voice) modes.choose("text");
    const held = text !== undefined && draft.replace(text, settings && form.snapshot());
    if (voice) await form.useVoice(voice);
    if (settings) await reuse(settings, held ? form.use : form.replace);
    if (id && take.making()) return void note(problem, "A take is being made. Stop it to open another.", "info");
    await take.open(id);
    (id ? take.element.querySelector("button") : draft.input).focus();
  }

  onShow("speak", async (given) => {
    await Promise.all([form.refresh(), given ? guarded(problem, receive)(given) : take.open(), showRecent()]);
  });
}
