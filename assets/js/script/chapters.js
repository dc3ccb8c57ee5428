// A project's chapters, in the side panel.

import { sidePanel } from "../document/frame.js";
import { ask } from "../kit/ask.js";
import { button, h } from "../kit/dom.js";
import { moreMenu } from "../kit/menu.js";
import { guarded } from "../kit/notice.js";

/** @typedef {{ number: number, first: number, count: number, title: string, titleIsRead: boolean }} Chapter */

/** @param {import("./project.js").Project} project */
export function chapterPanel(project) {
  const { text, problem } = project;
  const rows = h("div.doc-rows.script-chapters");
  /** @type {Chapter} */
  let current;
  let drawn = "";

  /**
   * The chapter that holds a line.
   * @returns {Chapter}
   */
  const at = (/** @type {number} */ number) =>
    project.state.chapters.findLast((/** @type {Chapter} */ { first }) => first <= number);

  const add = guarded(problem, async () => {
    await project.settle();
    const line = text.selected && project.lines[text.selected.first];
    const detail = line
      ? `It starts at the selected sentence: “${line.text}”`
      : "It is added at the end. To start one elsewhere, click its first sentence first.";
    const act = async (/** @type {string} */ title) => {
      const first = text.selected?.first ?? project.lines.length;
      await project.change("the new chapter", "start_chapter", { line: line?.key ?? null, title });
      go(first);
    };
    await ask("Add a chapter", "Add chapter", act, { label: "Chapter title", detail });
  });

  /** @returns {import("../kit/menu.js").MenuItems} */
  function items() {
    const { number, first, count, title: value } = current;
    const line = project.lines[first].key;
    const rename = (/** @type {string} */ title) => project.change("the renaming", "rename_chapter", { line, title });
    const join = () => project.change("the join", "join_chapter", { line });
    return [
      {
        label: "Make this chapter",
        icon: "sparkle",
        disabled: project.lines.slice(first, first + count).every(({ take }) => take),
        act: () => project.act("render", { chapters: [number] }),
      },
      { label: "Export this chapter…", icon: "download", act: () => project.export.open(number) },
      {
        label: "Rename chapter",
        icon: "edit",
        act: () => ask(`Rename “${value}”`, "Rename", rename, { label: "Chapter title", value }),
      },
      { label: "Join to previous", icon: "up", disabled: !first, act: join },
    ];
  }

  function go(/** @type {number} */ first) {
    project.frame.showSide(false);
    text.select(null);
    text.reveal(first, true);
    mark(at(first));
    project.sound.point(first);
  }

  function mark(/** @type {Chapter} */ chapter) {
    current = chapter;
    const index = project.state.chapters.indexOf(chapter);
    [...rows.children].forEach((row, number) => {
      row.ariaCurrent = String(number === index);
    });
  }

  function show() {
    /** @type {{ chapters: Chapter[], timed: boolean }} */
    const { chapters, timed } = project.state;
    const progress = chapters.map(({ first, count }) => {
      const made = project.lines.slice(first, first + count).filter(({ take }) => take).length;
      return made === count ? "✓" : made ? `${Math.floor((100 * made) / count)}%` : "";
    });
    element.hidden = timed;
    if (drawn !== JSON.stringify(chapters)) {
      const row = (/** @type {Chapter} */ { first, title }) =>
        h(
          "button.doc-row",
          { type: "button", onclick: () => go(first) },
          h("span", { dir: "auto" }, title),
          h("span.studio-muted", { ariaHidden: "true" }),
        );
      rows.replaceChildren(...chapters.map(row));
      drawn = JSON.stringify(chapters);
    }
    progress.forEach((made, number) => {
      rows.children[number].lastChild.textContent = made;
    });
    mark(at(current?.first ?? 0));
  }

  // The current chapter is the selection's, or else the one at the top of the window.
  text.addEventListener("select", () => text.selected && mark(at(text.selected.first)));
  for (const kind of ["wheel", "touchend", "keyup", "pointerup"])
    text.element.addEventListener(kind, () => text.selected || mark(at(text.top)), { passive: true });
  const buttons = [button("Add chapter", add, { icon: "add" }), moreMenu("More for this chapter", items, { problem })];
  const element = sidePanel("Chapters", rows, h("div.studio-row.script-spread", {}, ...buttons));
  return { element, show, at, add };
}
