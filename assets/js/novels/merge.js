// Merging two speakers who are one character.

import { form, offerUndo } from "../kit/ask.js";
import { h, select } from "../kit/dom.js";

/**
 * @param {import("../script/project.js").Project} project
 * @param {string} speaker
 */
export function askToMerge(project, speaker) {
  const words = speaker.split(" ");
  const shares = (/** @type {string} */ name) => Number(name.split(" ").includes(words[words.length - 1]));
  const others = project.text.speakers.filter((name) => name !== speaker).sort((a, b) => shares(b) - shares(a));
  const into = select(
    "Merge into",
    others.map((name) => [name, name]),
  );
  async function act() {
    const { value } = into.input;
    const merged = await project.act("remove_speaker", { speaker, into: value });
    offerUndo(project.dropped, `${speaker} is merged into ${value}.`, () => project.act("restore_speaker", merged));
  }
  const about = h("p", {}, "That character gets all the lines, and keeps their own name and voice.");
  form(`Merge ${speaker}`, "Merge", act, into.element, about);
}
