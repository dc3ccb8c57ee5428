// A project's chapters: the list at the side, and the heading of the one that is shown.

import { ask } from "../kit/ask.js";
import { button, fold, h } from "../kit/dom.js";
import { list } from "../kit/list.js";
import { guarded, noteBox } from "../kit/notice.js";
import { counted } from "./words.js";

/** @typedef {{ id: number, title: string, count: number, current?: boolean }} Chapter `id` is its first position */

/** @param {import("./project.js").Project} project */
export function chapterPanel(project) {
  /** @type {Chapter} */
  let shown;
  const problem = noteBox();
  const rows = list("Chapters", (/** @type {Chapter} */ { id, title, count, current }) => ({
    title,
    about: counted(count, "sentence"),
    current,
    open: guarded(problem, () => project.lines.leaveSearchFor(id)),
  }));
  const hint = h(
    "p.studio-muted",
    {},
    "To add a chapter, press Edit on its first sentence, then Start a chapter here.",
  );
  const element = fold("Chapters", h("div.script-chapters", {}, rows.element), problem, hint);
  element.open = matchMedia("(min-width: 821px)").matches;

  const title = h("h2", { dir: "auto" });
  const rename = button("Rename chapter", async () => {
    const { id: start, title: value } = shown;
    const act = (/** @type {string} */ name) => project.act("rename_chapter", { start, title: name });
    await ask(`Rename “${value}”`, "Rename", act, { label: "Chapter title", value });
  });
  const join = button("Join to previous", () => {
    const { id: start, title: name } = shown;
    return ask(`Join “${name}” to the chapter before it?`, "Join", () => project.act("join_chapter", { start }), {
      detail: "No sentence is removed. The title becomes a subheading.",
    });
  });

  /** @param {{ chapters: Chapter[], offset: number, timed: boolean, total: number }} state */
  function show({ chapters, offset, timed, total }) {
    const { searching } = project;
    shown = chapters.findLast(({ id }) => id <= offset) ?? chapters[0];
    rows.show(chapters.map((chapter) => ({ ...chapter, current: !searching && chapter === shown })));
    title.textContent = searching ? `${counted(total, "sentence")} found` : timed ? "Subtitles" : shown.title;
    element.hidden = timed;
    rename.hidden = timed || searching;
    join.hidden = rename.hidden || !shown.id;
  }

  return { element, heading: h("div.studio-row.script-chapter", {}, title, rename, join), show };
}
