// The author, narrator and cover in an export's tags.

import { button, h } from "../kit/dom.js";
import { dropZone } from "../kit/drop.js";
import { guarded, noteBox } from "../kit/notice.js";
import { withVersion } from "../kit/saving.js";
import { upload } from "../kit/server.js";
import { save } from "./saving.js";

/** @param {import("./project.js").Project} project */
export function creditsPanel(project) {
  const problem = noteBox();
  const [author, narrator] = [0, 1].map(() => h("input", { type: "text", dir: "auto", maxLength: 120 }));
  const fields = { author, narrator };
  /** @type {Record<string, string[]>} The values that each field has had since it last showed the stored one. */
  const seen = { author: [], narrator: [] };
  for (const [field, input] of Object.entries(fields)) {
    input.oninput = guarded(problem, async () => {
      seen[field] = withVersion(seen[field], input.value);
      const values = { project: project.id, field, value: input.value, seen: seen[field] };
      await save(`${project.id} ${field}`, "script/set_credit", values).finally(() => project.refresh());
    });
  }
  const picture = h("img", { alt: "The cover" });
  const remove = button(
    "Remove the cover",
    guarded(problem, () => project.act("set_cover")),
  );
  const zone = dropZone({ label: "Add a cover", hint: "JPEG or PNG" }, async ([file]) =>
    project.act("set_cover", await upload(file)),
  );
  const cover = h("div.studio-row", {}, picture, remove);
  const field = (/** @type {string} */ label, /** @type {Node} */ input) =>
    h("label.studio-field", {}, h("span", {}, label), input);
  const row = h("div.studio-filters", {}, field("Author", author), field("Narrator", narrator));

  /** @param {{ author: string, narrator: string, defaultNarrator: string, cover: string }} state */
  function show(state) {
    for (const [field, input] of Object.entries(fields)) {
      if (input !== document.activeElement) seen[field] = [(input.value = state[field])];
    }
    narrator.placeholder = state.defaultNarrator;
    [cover.hidden, zone.hidden] = [!state.cover, Boolean(state.cover)];
    const address = `/studio/projects/${project.id}/cover?${state.cover}`;
    if (state.cover && picture.getAttribute("src") !== address) picture.src = address;
  }

  return { element: h("div.studio-stack", {}, row, cover, zone, problem), show };
}
