// The user's own voices, and the work that is under way on them.

import { ask } from "../kit/ask.js";
import { button, find, h } from "../kit/dom.js";
import { icon } from "../kit/icons.js";
import { errorOf, isRunning, progressText, stopJob } from "../kit/job.js";
import { list } from "../kit/list.js";
import { moreMenu } from "../kit/menu.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { poller } from "../kit/poll.js";
import { call } from "../kit/server.js";
import { goTo, openTab } from "../kit/tabs.js";
import { voiceSample } from "../kit/voice-picker.js";
import { compareDialog } from "./compare.js";
import { refineDialog } from "./refine.js";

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
    const { id, name, job, learnt, blend, unfinished } = voice;
    const problem = note(noteBox(), !isRunning(job) && (unfinished?.failure || (!voice.refining && errorOf(job))));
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
    const use = action("Use", () => goTo("speak", { voice: id }));
    const lead = learnt ? voiceSample(voice) : h("span.studio-badge", {}, icon("person"));
    if (job && isRunning(job)) {
      const about = `${progressText(job)}. You can ${learnt ? "use the voice" : "leave this page"} meanwhile.`;
      const stop = () => (voice.refining ? run("pause") : stopJob(job).then(refresh));
      return {
        title: name,
        about,
        lead,
        working: true,
        actions: [use, action("Stop", stop)],
        below: [problem],
      };
    }
    const discard = () =>
      ask(`Discard the unfinished learning of “${name}”?`, "Discard", () => run("discard"), {
        detail: "The recordings that you added for it are deleted. The voice speaks as it does now.",
      });
    const speaker = (/** @type {string} */ label, /** @type {number} */ at) =>
      action(label, () => run("resume", { speaker: at + 1 }));
    const paused =
      unfinished &&
      h(
        "div.studio-row.voices-tools",
        {},
        h("span.studio-muted", {}, "Its extended learning has not finished."),
        ...(unfinished.speakers.length ? unfinished.speakers.map(speaker) : [action("Continue", () => run("resume"))]),
        action("Discard", discard),
      );
    const rare = moreMenu(
      `More for ${name}`,
      [
        !blend &&
          learnt && {
            label: "Compare",
            hint: "With its recording",
            icon: "waveform",
            act: () => compareDialog(voice, refresh),
          },
        !blend &&
          !unfinished && {
            label: "Refine",
            hint: "Add recordings",
            icon: "add",
            act: () => refineDialog(voice, refresh),
          },
        { label: "Rename", icon: "edit", act: rename },
        { label: "Export", icon: "download", url: `/studio/voices/${id}/export` },
        "-",
        { label: "Delete", icon: "trash", danger: true, act: remove },
      ],
      { problem },
    );
    const notices = note(noteBox(), job?.state === "done" ? job.notices : [], "info");
    const about = [voice.about, !learnt && "Not learnt yet", voice.unused && "Its newest result is not in use"];
    return {
      title: name,
      about: about.filter(Boolean).join(" · "),
      lead,
      actions: [!learnt && !unfinished && action("Learn", () => run("learn")), use, rare],
      below: [problem, paused, notices],
    };
  }

  find("#voices-own").append(rows.element);
  return refresh;
}
