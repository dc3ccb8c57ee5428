// The dialog of one clean-up: what it would do, how that sounds, and applying or undoing it.

import { counted } from "../document/words.js";
import { dialog } from "../kit/ask.js";
import { button, clock, h, select } from "../kit/dom.js";
import { failureOf, isRunning, jobBar } from "../kit/job.js";
import { recall, remember } from "../kit/memory.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { Player } from "../kit/player.js";
import { call } from "../kit/server.js";

const PAUSES_S = [0.3, 0.5, 0.75, 1, 1.5, 2, 3];
const PAUSE_KEY = "editing longest pause";
const IN_EXPORT = "It is heard here and in the export, but not in the transcript’s player.";

/** @typedef {{ count: number, places: number[], saved: number, noise: number | null, bySpeaker: boolean }} Proposal */
/**
 * @typedef {object} CleanUp
 * @property {string} title
 * @property {string} undo the label of the button that takes it off
 * @property {(state: any) => string | false} applied what it has done, in a word or two
 * @property {(found: Proposal) => string} summary
 * @property {string} none what to say if there is nothing to do
 */

const shorter = (/** @type {number} */ saved) =>
  `The recording becomes ${saved < 60 ? `${saved.toFixed(1)} s` : clock(saved)} shorter.`;

/** @type {Record<string, CleanUp>} */
export const CLEAN_UPS = {
  fillers: {
    title: "Remove fillers",
    undo: "Restore the fillers",
    applied: (state) => state.n_fillers > 0 && `${state.n_fillers} removed`,
    summary: ({ count, saved }) => `${counted(count, "filler")} found, such as “um” and “uh”. ${shorter(saved)}`,
    none: "No fillers were found.",
  },
  pauses: {
    title: "Shorten pauses",
    undo: "Restore the pauses",
    applied: (state) => state.n_pauses > 0 && `${state.n_pauses} shortened`,
    summary: ({ count, saved }) => `${counted(count, "long pause")} found. ${shorter(saved)}`,
    none: "No pause is longer than that.",
  },
  noise: {
    title: "Reduce noise",
    undo: "Restore the noise",
    applied: (state) => state.denoise && "On",
    summary: ({ count, noise }) =>
      `Steady noise lies ${Math.round(noise ?? 0)} dB under the speech, in ${counted(count, "channel")}. ` +
      `This reduces hiss and hum. ${IN_EXPORT}`,
    none: "There is too little steady noise to reduce.",
  },
  level: {
    title: "Level the voices",
    undo: "Restore the levels",
    applied: (state) => state.level && "On",
    summary: ({ count, bySpeaker }) =>
      `This brings ${counted(count, bySpeaker ? "speaker" : "line")} to one loudness. ${IN_EXPORT}`,
    none: "There is no speech to level.",
  },
};

/**
 * @param {string} kind one of `CLEAN_UPS`
 * @param {string} transcript
 * @param {any} state
 * @param {(name: string, values: Record<string, unknown>) => Promise<unknown>} edit
 */
export function openCleanUp(kind, transcript, state, edit) {
  const { title, undo, applied, summary, none } = CLEAN_UPS[kind];
  let [job, running] = ["", false];
  const [problem, outcome, listening] = [noteBox(), h("p", { role: "status" }), comparison(transcript)];
  const longest = select(
    "Longest pause",
    PAUSES_S.map((seconds) => [`${seconds} s`, `${seconds}`]),
  );
  longest.input.value = `${state.max_pause_s ?? recall(PAUSE_KEY, 1)}`;
  longest.element.hidden = kind !== "pauses";

  const bar = jobBar("editing/found", (now) => {
    if ((running = isRunning(now))) return;
    if (now?.state === "cancelled") return element.close();
    note(problem, failureOf(now));
    if (!now?.result) return;
    outcome.textContent = now.result.count ? summary(now.result) : none;
    apply.disabled = !now.result.count;
    if (now.result.count) listening.show(job, now.result.places);
  });
  const find = guarded(problem, async () => {
    const limit = longest.input.value;
    apply.disabled = true;
    outcome.textContent = "";
    listening.show("", []);
    const started = await call("editing/find", { transcript, kind, longest_pause: Number(limit) });
    if (limit !== longest.input.value) return;
    job = started;
    await bar.watch({ transcript, job }, true);
    if (!element.open && running) await bar.stop();
  });
  const finish = guarded(problem, async (/** @type {string} */ name, /** @type {any} */ values) => {
    await edit(name, values);
    element.close();
  });

  const apply = button("Apply", () => finish("clean_up", { job }), { kind: "primary" });
  const buttons = h(
    "div.studio-row.end",
    {},
    applied(state) && button(undo, () => finish("undo_clean_up", { kind }), { icon: "undo" }),
    button("Cancel", () => element.close()),
    apply,
  );
  const parts = [longest.element, bar.element, outcome, listening.element, problem, buttons];
  const element = dialog(title, h("div.studio-stack", {}, ...parts));
  longest.input.onchange = () => {
    remember(PAUSE_KEY, longest.input.value);
    find();
  };
  element.addEventListener("close", () => running && bar.stop());
  find();
}

/**
 * Players for the same few seconds before and after a clean-up, at each of its places in turn.
 * @param {string} transcript
 */
function comparison(transcript) {
  let [job, places, index] = ["", /** @type {number[]} */ ([]), 0];
  const sides = ["Before", "After"].map((name) => ({
    name,
    player: new Player(`the sound ${name.toLowerCase()}`, { compact: true }),
  }));
  const where = h("span.studio-muted", { role: "status" });
  const stepper = (/** @type {string} */ label, /** @type {string} */ icon, /** @type {number} */ by) =>
    button(label, () => go(index + by, true), { icon, iconOnly: true, repeats: true, kind: "quiet" });
  const [previous, next] = [stepper("Previous place", "back", -1), stepper("Next place", "forward", 1)];
  const element = h(
    "div.editing-compare",
    { role: "group", ariaLabel: "Preview", hidden: true },
    ...sides.map(({ name, player }) => h("div.editing-side", {}, player.element, h("span", {}, name))),
    h("div.editing-place", {}, previous, where, next),
  );

  function go(/** @type {number} */ to, play = false) {
    index = (to + places.length) % places.length;
    where.textContent = `${index + 1} of ${places.length}, at ${clock(Math.floor(places[index]))}`;
    const url = `/studio/recordings/${encodeURIComponent(transcript)}/preview?job=${job}&at_s=${places[index]}`;
    for (const [side, { player }] of sides.entries()) player.open({ url: `${url}&applied=${side}` });
    if (play) sides[1].player.play();
  }

  return {
    element,
    /**
     * @param {string} found the job that found them
     * @param {number[]} seconds
     */
    show(found, seconds) {
      [job, places] = [found, seconds];
      element.hidden = !places.length;
      previous.hidden = next.hidden = places.length < 2;
      if (places.length) go(0);
      else for (const { player } of sides) player.open({});
    },
  };
}
