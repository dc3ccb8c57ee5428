// The list of projects, newest first.

import { counted, dayOf } from "../document/words.js";
import { h } from "../kit/dom.js";
import { icon } from "../kit/icons.js";
import { list } from "../kit/list.js";
import { call } from "../kit/server.js";

/** @typedef {{ id: string, title: string, created: string, timed: boolean, speakers: number, count: number, toDo: number }} Listed */

/** @param {(id: string) => unknown} onOpen */
export function projectShelf(onOpen) {
  /** @type {Listed[]} */
  let all = [];
  const rows = list("Projects", (/** @type {Listed} */ { id, title, created, timed, speakers, count, toDo }) => {
    // The time tells apart projects that share a title.
    const when = `${dayOf(created)}, ${new Date(created).toLocaleTimeString([], { timeStyle: "short" })}`;
    const state = !toDo
      ? "Ready to export"
      : toDo < count
        ? `${Math.floor(100 - (100 * toDo) / count)}% made`
        : "Draft";
    return {
      title,
      about: [timed && "Voice-over", counted(count, "sentence"), speakers > 1 && `${speakers} voices`, when]
        .filter(Boolean)
        .join(" · "),
      open: () => onOpen(id),
      lead: h("span.doc-kind", {}, icon(timed ? "video" : speakers > 1 ? "people" : "book")),
      actions: [h(toDo ? "span.studio-tag" : "span.studio-tag.good", {}, state)],
    };
  });
  const query = h("input", {
    type: "search",
    ariaLabel: "Search your projects",
    placeholder: "Search by title",
    oninput: draw,
  });
  const head = h("div.doc-shelf-head", {}, h("h2", {}, "Your projects"), h("div.studio-field", {}, query));
  const element = h("div.studio-stack.doc-shelf", { hidden: true }, head, rows.element);

  function draw() {
    const wanted = query.value.trim().toLowerCase();
    const found = all.filter(({ title }) => title.toLowerCase().includes(wanted));
    rows.show(found, "No project matches that.");
    element.hidden = !all.length;
  }

  return {
    element,
    async refresh() {
      all = await call("script/listed");
      draw();
      return all;
    },
  };
}
