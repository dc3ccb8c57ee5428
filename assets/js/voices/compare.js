// Hearing a clone's results beside its recording, and choosing the one that it speaks with.

import { ask, dialog } from "../kit/ask.js";
import { button, h } from "../kit/dom.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { Player } from "../kit/player.js";
import { call } from "../kit/server.js";

/** @type {Record<string, string>} */
const TITLES = { quick: "Quick clone", extended: "Extended clone", previous: "Previous extended clone" };

/** @typedef {{ name: string, id: string, about: string, in_use: boolean, notes: string[] }} Result */

/**
 * @param {import("./shelf.js").Own} voice
 * @param {() => unknown} onChanged
 */
export async function compareDialog({ id, name, transcript, warnings, consent }, onChanged) {
  const [rows, problem, projects] = [h("div.studio-stack"), noteBox(), noteBox()];

  async function change(/** @type {string} */ what, /** @type {Result} */ result) {
    // The id stays right even if another window has since made a newer result.
    await call(`voices/${what}`, { voice: id, result: result.id || result.name }).finally(refresh);
    await onChanged();
  }

  function row(/** @type {Result} */ result, /** @type {boolean} */ several) {
    const title = TITLES[result.name];
    const url = `/studio/voices/${id}/results/${result.id || result.name}`;
    const keep = guarded(problem, () => change("keep_result", result));
    const remove = () =>
      ask(`Delete the ${title.toLowerCase()} of “${name}”?`, "Delete", () => change("delete_result", result), {
        detail: "The recordings that only it uses are deleted too. This cannot be undone.",
      });
    const actions = [
      result.in_use ? h("strong.voices-in-use", {}, "In use") : button("Keep", keep, { ariaLabel: `Keep ${title}` }),
      result.id && button("Delete", remove, { ariaLabel: `Delete ${title}`, kind: "danger" }),
    ];
    return h(
      "section.voices-result",
      { ariaLabel: title },
      h(
        "div.studio-item",
        {},
        h("div.studio-words", {}, h("strong", {}, title), h("span.studio-muted", {}, result.about)),
        several && h("div.studio-row", {}, ...actions),
      ),
      new Player(title.toLowerCase(), { url }).element,
      ...result.notes.map((text) => h("p.studio-muted", { dir: "auto" }, text)),
    );
  }

  async function refresh() {
    /** @type {{ results: Result[], projects: import("../kit/notice.js").Notice[] }} */
    const found = await call("voices/results", { voice: id });
    const several = found.results.length > 1;
    rows.replaceChildren(...found.results.map((result) => row(result, several)));
    note(projects, several ? found.projects : "", "info");
  }

  await refresh();
  const recording = new Player("the recording", { url: `/studio/voices/${id}/reference` });
  const box = dialog(
    `“${name}” beside its recording`,
    h(
      "div.studio-stack",
      {},
      h("p", { dir: "auto" }, `“${transcript}”`),
      h("section.voices-result", {}, h("strong", {}, "The recording"), recording.element),
      rows,
      problem,
      projects,
      note(noteBox(), warnings, "warning"),
      h("p.studio-muted", {}, consent),
      h(
        "div.studio-row.end",
        {},
        button("Close", () => box.close()),
      ),
    ),
  );
}
