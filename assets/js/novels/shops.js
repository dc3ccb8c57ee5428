// What an export holds: which chapters, and for audiobook shops the credits and a sample.

import { checkbox, h, offer, select } from "../kit/dom.js";
import { keep } from "../kit/memory.js";
import { call } from "../kit/server.js";

const MAX_CHARS = 1000;

/** @typedef {import("../script/chapters.js").Chapter} Chapter */

/** @param {import("../script/project.js").Project} project */
export function chapterChoice(project) {
  const { element, input } = select("Chapters");
  let drawn = "";
  /** @returns {Chapter | undefined} */
  const chosen = () => project.state.chapters.find((/** @type {Chapter} */ { number }) => `${number}` === input.value);

  return {
    element,
    input,
    show() {
      /** @type {[string, string][]} */
      const choices = project.state.chapters.map((/** @type {Chapter} */ { number, title }) => [title, `${number}`]);
      if (drawn !== JSON.stringify(choices)) offer(input, [["All", ""], ...choices]);
      drawn = JSON.stringify(choices);
      element.hidden = choices.length < 2;
    },
    /** The chapters' numbers, or null for all. */
    read: () => (chosen() ? [Number(input.value)] : null),
    lacksAudio() {
      const chapter = chosen();
      if (!chapter) return project.state.toDo > 0;
      return project.lines.slice(chapter.first, chapter.first + chapter.count).some(({ take }) => !take);
    },
  };
}

/** @param {import("../script/project.js").Project} project */
export function extrasChoice(project) {
  const [credits, sample] = [checkbox("Opening and closing credits"), checkbox("A sample of about three minutes")];
  const [opening, closing] = ["opening", "closing"].map((what) => {
    const input = h("textarea", { rows: 2, dir: "auto", maxLength: MAX_CHARS, value: project.recall(what) ?? "" });
    input.oninput = () => project.remember(what, input.value);
    return input;
  });
  const field = (/** @type {string} */ label, /** @type {Node} */ input) =>
    h("label.studio-field", {}, h("span", {}, label), input);
  const hint = h("p.studio-muted", {}, "The narrator reads the words in grey, unless you type your own.");
  const texts = h("div.studio-stack", {}, field("Opening credits", opening), field("Closing credits", closing), hint);
  const element = h("div.studio-stack", {}, h("div.studio-row", {}, credits.element, sample.element), texts);
  keep(credits.input, "script credits");
  keep(sample.input, "script sample");
  credits.input.onchange = show;
  let asked = "";

  async function show() {
    texts.hidden = !credits.input.checked;
    const { title, author, narrator, defaultNarrator } = project.state;
    const about = JSON.stringify([title, author, narrator, defaultNarrator]);
    if (element.hidden || texts.hidden || about === asked) return;
    asked = about;
    const usual = await call("novel/credits", { project: project.id }).catch(() => null);
    if (!usual) asked = "";
    else if (asked === about) [opening.placeholder, closing.placeholder] = usual;
  }

  function read() {
    if (element.hidden) return {};
    const own = credits.input.checked && { credits: true, opening: opening.value, closing: closing.value };
    return { ...own, sample: sample.input.checked };
  }

  return { element, show, read };
}
