// The dialog to transcribe a recording again, with other settings or another audio track.

import { form } from "../kit/ask.js";
import { h, select } from "../kit/dom.js";
import { call } from "../kit/server.js";
import { listeningFields } from "../listening/fields.js";

/**
 * @param {{ id: string, title: string, settings: Record<string, any>, tracks?: string[] }} opened
 * @param {any} choices the studio's models and languages
 * @param {(id: string) => unknown} onQueued
 */
export function askToRunAgain({ id, title, settings, tracks = [] }, choices, onQueued) {
  const fields = listeningFields("transcribe");
  const here = choices.models.filter(([, model]) => !choices.missing.includes(model));
  fields.write(
    { ...settings, track: null, ...(settings.automatic && { model: "auto" }) },
    { ...choices, models: here },
  );
  const track = select("Audio track", [["Default", ""]]);
  tracks.forEach((name, index) => {
    const number = index + 1;
    track.input.add(
      new Option(`Track ${number}${name && ` (${name})`}`, `${number}`, false, number === settings.track),
    );
  });

  async function queue() {
    const options = { ...fields.read(), track: Number(track.input.value) || null };
    const queued = await call("transcribe/run_again", { transcript: id, options });
    // Close first, because closing restores the previous focus.
    element.close();
    onQueued(queued);
  }

  const element = form(
    `Run “${title}” again`,
    "Run again",
    queue,
    h("p", {}, "This makes a new transcript. The current one is kept, with your corrections."),
    tracks.length > 1 && track.element,
    ...fields.main,
    ...fields.more.filter((field) => field !== fields.figure.element),
  );
}
