// The author, narrator and cover in an export's tags.

import { button, h } from "../kit/dom.js";
import { dropZone } from "../kit/drop.js";
import { guarded, noteBox } from "../kit/notice.js";
import { upload } from "../kit/server.js";
import { save } from "./saving.js";

/** @param {import("./project.js").Project} project */
export function creditsPanel(project) {
  const problem = noteBox();
  const [author, narrator] = [0, 1].map(() => h("input", { type: "text", dir: "auto", maxLength: 120 }));
  author.oninput = narrator.oninput = guarded(problem, async () => {
    const values = { project: project.id, author: author.value, narrator: narrator.value };
    await save(`${project.id} credits`, "script/set_credits", values);
    await project.refresh();
  });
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
  const fields = h("div.studio-filters", {}, field("Author", author), field("Narrator", narrator));

  /** @param {{ author: string, narrator: string, defaultNarrator: string, cover: string }} state */
  function show(state) {
    if (![author, narrator].includes(document.activeElement)) {
      author.value = state.author;
      narrator.value = state.narrator;
    }
    narrator.placeholder = state.defaultNarrator;
    [cover.hidden, zone.hidden] = [!state.cover, Boolean(state.cover)];
    const address = `/studio/projects/${project.id}/cover?${state.cover}`;
    if (state.cover && picture.getAttribute("src") !== address) picture.src = address;
  }

  return { element: h("div.studio-stack", {}, fields, cover, zone, problem), show };
}
