// The user's own voices, and the work that is under way on them.

import { ask, dialog } from "../kit/ask.js";
import { button, find, guarded, h, note, noteBox } from "../kit/dom.js";
import { list } from "../kit/list.js";
import { Player } from "../kit/player.js";
import { call, Offline } from "../kit/server.js";
import { goTo, openTab } from "../kit/tabs.js";
import { voiceSample } from "../kit/voice-picker.js";

const ASK_EVERY_MS = 1000;
const EMPTY = "No voices of your own yet. Eight seconds of someone talking is enough to make one.";

/** @typedef {{ id: string, name: string, fraction?: number } & Record<string, any>} Own */

/** Returns what brings the list up to date. That goes on by itself while a voice is being learnt. */
export function mountShelf() {
  const rows = list("Your voices", describe);
  let timer = 0;

  async function refresh() {
    /** @type {Own[]} */
    const voices = await call("voices/own");
    rows.show(voices, EMPTY);
    clearTimeout(timer);
    if (voices.some(({ step }) => step)) timer = setTimeout(again, ASK_EVERY_MS);
  }

  // Showing the tab, or the studio's coming back, starts it anew.
  async function again() {
    try {
      if (openTab() === "voices") await refresh();
    } catch (error) {
      if (!(error instanceof Offline)) throw error;
    }
  }

  function describe(/** @type {Own} */ voice) {
    const { id, name, step, learnt, blend } = voice;
    const problem = note(noteBox(), voice.problem ?? "");
    const run = (/** @type {string} */ what, values = {}) =>
      call(`voices/${what}`, { voice: id, ...values }).then(refresh);
    const action = (/** @type {string} */ label, /** @type {() => unknown} */ act, kind = "") =>
      button(label, guarded(problem, act), { ariaLabel: `${label} ${name}`, kind });
    const rename = () =>
      ask(`Rename “${name}”`, "Rename", (answer) => run("rename", { name: answer }), { label: "Name", value: name });
    const remove = () =>
      ask(`Delete the voice “${name}”?`, "Delete", () => run("delete"), {
        detail: "This cannot be undone. Its takes stay; presets and projects that use it will need another voice.",
      });
    const use = action("Use", () => goTo("speak", { voice: id }), "primary");
    const lead = learnt && voiceSample(voice);
    if (step) {
      const about = `${step}. You can leave this page meanwhile.`;
      return {
        title: name,
        about,
        lead,
        working: true,
        actions: [use, action("Stop", () => run("stop"))],
        below: [problem],
      };
    }
    const tools = [
      !learnt && action("Learn", () => run("learn")),
      !blend && learnt && action("Compare", () => compare(voice)),
      !blend && learnt && action("Refine", () => run("refine")),
      action("Rename", rename),
      h(
        "a.studio-button",
        { href: `/studio/voices/${id}/export`, download: "", ariaLabel: `Export ${name}` },
        "Export",
      ),
      action("Delete", remove, "danger"),
    ];
    const notices = note(noteBox(), voice.notices?.join(" ") ?? "", "info");
    return {
      title: name,
      about: learnt ? voice.about : `${voice.about} · Not learnt yet`,
      lead,
      actions: [use],
      below: [h("div.studio-row.voices-tools", {}, ...tools), problem, notices],
    };
  }

  find("#voices-own").append(rows.element);
  return refresh;
}

/** @param {Own} voice */
function compare({ id, name, transcript, warnings, consent }) {
  const sources = {
    "The recording": `/studio/voices/${id}/reference`,
    "The clone": `/studio/voices/preview?voice=${id}&same_words=true`,
  };
  const players = Object.entries(sources).map(([label, url]) =>
    h("div.studio-field", {}, h("span", {}, label), new Player(label.toLowerCase(), { url }).element),
  );
  const box = dialog(
    `“${name}” beside its recording`,
    h(
      "div.studio-stack",
      {},
      h("p", { dir: "auto" }, `“${transcript}”`),
      ...players,
      ...warnings.map((/** @type {string} */ warning) => note(noteBox(), warning, "warning")),
      h("p.studio-muted", {}, consent),
      h(
        "div.studio-row.end",
        {},
        button("Close", () => box.close()),
      ),
    ),
  );
}
