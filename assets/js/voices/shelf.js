// The user's own voices, and the work that is under way on them.

import { ask, dialog } from "../kit/ask.js";
import { button, find, h } from "../kit/dom.js";
import { errorOf, isRunning, stopJob } from "../kit/job.js";
import { list } from "../kit/list.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { Player } from "../kit/player.js";
import { poller } from "../kit/poll.js";
import { call } from "../kit/server.js";
import { goTo, openTab } from "../kit/tabs.js";
import { voiceSample } from "../kit/voice-picker.js";

const EMPTY = "No voices of your own yet. Eight seconds of someone talking is enough to make one.";

/** @typedef {{ id: string, name: string, job: import("../kit/job.js").Job | null } & Record<string, any>} Own */

/** Returns what brings the list up to date. That goes on by itself while a voice is being learnt. */
export function mountShelf() {
  const rows = list("Your voices", describe);
  const refresh = poller({
    ask: () => call("voices/own"),
    // Showing the tab again restarts the polling.
    busy: (/** @type {Own[]} */ voices) => openTab() === "voices" && voices.some(({ job }) => isRunning(job)),
    show: (voices) => rows.show(voices, EMPTY),
  });

  function describe(/** @type {Own} */ voice) {
    const { id, name, job, learnt, blend } = voice;
    const problem = note(noteBox(), errorOf(job));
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
    if (job && isRunning(job)) {
      const about = `${job.message}. You can leave this page meanwhile.`;
      return {
        title: name,
        about,
        lead,
        working: true,
        actions: [use, action("Stop", () => stopJob(job).then(refresh))],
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
    const notices = note(noteBox(), job?.state === "done" ? job.notices : [], "info");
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
      ...warnings.map((/** @type {import("../kit/notice.js").Notice} */ warning) =>
        note(noteBox(), warning, "warning"),
      ),
      h("p.studio-muted", {}, consent),
      h(
        "div.studio-row.end",
        {},
        button("Close", () => box.close()),
      ),
    ),
  );
}
