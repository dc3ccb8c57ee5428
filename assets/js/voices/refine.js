// Adding recordings to a clone. The browser keeps the list of them until the learning starts.

import { form } from "../kit/ask.js";
import { button, h } from "../kit/dom.js";
import { dropZone } from "../kit/drop.js";
import { keepUploads, restoreUpload, uploadForDraft } from "../kit/kept-uploads.js";
import { recall, remember } from "../kit/memory.js";
import { call } from "../kit/server.js";
import { showTime } from "./parts.js";
import { passageRecorder } from "./passage.js";

const HINT = "Audio or video of the same person. Up to ten minutes of speech are used.";
const CONSENT = "Recordings are stored and exported with the voice, under its consent. It keeps speaking meanwhile.";

/**
 * @param {import("./shelf.js").Own} voice
 * @param {() => unknown} onStarted
 */
export function refineDialog({ id, name, language, stored_s }, onStarted) {
  const key = `voices refine ${id}`;
  /** @type {{ upload: string, name: string, speech_s: number, speech: string }[]} */
  let added = [];
  let adding = Promise.resolve();
  const [rows, time] = [h("div.studio-stack"), h("p", { role: "status" })];
  const idsOf = (/** @type {typeof added} */ all) => all.map(({ upload }) => upload);

  function show(/** @type {typeof added} */ next) {
    keepUploads(idsOf(next), idsOf(added));
    remember(key, (added = next));
    const row = (/** @type {(typeof added)[0]} */ one) =>
      h(
        "div.studio-item",
        {},
        h("div.studio-words", { dir: "auto" }, h("span", {}, one.name), h("span.studio-muted", {}, one.speech)),
        button("Remove", () => show(added.filter((other) => other !== one)), { ariaLabel: `Remove ${one.name}` }),
      );
    rows.replaceChildren(...added.map(row));
    const total = added.reduce((sum, one) => sum + one.speech_s, stored_s);
    showTime(time, total, added.length ? "Learning takes" : "Learning again, with no new recording, takes");
  }

  async function read(/** @type {File[]} */ files) {
    for (const file of files) {
      const sent = await uploadForDraft(file);
      const found = await call("voices/speech", sent);
      show([...added, { ...sent, ...found }]);
    }
  }

  const add = (/** @type {File[]} */ files) => (adding = adding.catch(() => {}).then(() => read(files)));
  const passage = passageRecorder((file) => add([file]), language);
  const start = async () => {
    if (box.querySelector("meter:not([hidden])")) throw new Error("Stop the recording first.");
    // A file that was refused has said so under the drop zone, and is not in the list.
    await adding.catch(() => {});
    for (const upload of idsOf(added)) await restoreUpload(upload);
    await call("voices/refine", { voice: id, recordings: added });
    keepUploads([], idsOf(added));
    remember(key, null);
    await onStarted();
  };
  const box = form(
    `Refine “${name}”`,
    "Start learning",
    start,
    dropZone({ label: "Drop more recordings here, or choose them", hint: HINT, multiple: true }, add),
    passage.element,
    rows,
    time,
    h("p.studio-muted", {}, CONSENT),
  );
  box.addEventListener("close", passage.discard);
  show(recall(key, []));
}
