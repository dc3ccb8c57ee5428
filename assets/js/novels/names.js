// A book's names and rare words, to hear and correct before its audio is made.

import { counted } from "../document/words.js";
import { dialog } from "../kit/ask.js";
import { button, checkbox, h } from "../kit/dom.js";
import { list } from "../kit/list.js";
import { guarded, noteBox } from "../kit/notice.js";
import { call } from "../kit/server.js";
import { hearing, openDictionary } from "../script/dictionary.js";

const PAGE = 50;
const [BEFORE_CHARS, AFTER_CHARS] = [30, 40];

/** @typedef {{ written: string, count: number, is_name: boolean, example: string, spoken: string, said_as: string }} Name */

/** @param {Name} name */
function excerpt({ written, example }) {
  const at = example.indexOf(written);
  const [from, to] = [Math.max(0, at - BEFORE_CHARS), at + written.length + AFTER_CHARS];
  const start = example.slice(from, to).replace(from ? /^\S*\s/ : /^/, from ? "…" : "");
  return to < example.length ? start.replace(/\s\S*$/, "…") : start;
}

/** @param {import("../script/project.js").Project} project */
export async function openNames(project) {
  await project.settle();
  const [problem, { voice }] = [noteBox(), project.state.cast[0]];
  const { hear, player } = hearing(voice, problem);
  /** @type {Name[]} */
  let names = [];
  let limit = PAGE;

  const load = guarded(problem, async () => {
    names = await call("novel/names", { project: project.id });
    show();
  });
  const changed = () => Promise.all([load(), project.refresh()]);

  const rows = list("Names", (/** @type {Name & { id: string }} */ name) => {
    const { written, count, spoken, said_as: said } = name;
    const correct = () => openDictionary(voice, changed, project.id, written);
    return {
      title: said === written ? written : `${written} → ${said}`,
      about: `${counted(count, "time")} · ${excerpt(name)}`,
      actions: [
        button("Hear", ({ target }) => hear(spoken, target), { ariaLabel: `Hear ${written}` }),
        button("Correct", correct, { ariaLabel: `Correct ${written}` }),
      ],
    };
  });

  function show() {
    const wanted = search.value.trim().toLowerCase();
    const found = names.filter(
      (one) => (one.is_name || rare.input.checked) && one.written.toLowerCase().includes(wanted),
    );
    const shown = found.slice(0, limit).map((name) => ({ id: name.written, ...name }));
    rows.show(shown, wanted ? "No name has those letters." : "No names were found.");
    more.hidden = found.length <= limit;
  }

  const search = h("input", { type: "search", dir: "auto", oninput: show });
  const rare = checkbox("Rare words too", true);
  rare.input.onchange = show;
  const showMore = () => {
    limit += PAGE;
    show();
  };
  const more = button("Show more", showMore, { hidden: true });
  rows.show([], "Reading the book…");
  const element = dialog(
    "Names in this book",
    h(
      "div.studio-stack",
      {},
      h("p.studio-muted", {}, "The most frequent come first. Hear each one, and correct any that is wrong."),
      h("label.studio-field", {}, h("span", {}, "Find a name"), search),
      rare.element,
      problem,
      h("div.novel-names", {}, rows.element, more),
      player.element,
      h(
        "div.studio-row.end",
        {},
        button("Close", () => element.close()),
      ),
    ),
  );
  await load();
}
