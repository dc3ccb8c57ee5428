// The Library tab: takes, projects and transcripts, newest first and grouped by day.

import { button, find, h } from "../kit/dom.js";
import { list } from "../kit/list.js";
import { keep } from "../kit/memory.js";
import { menu, moreMenu } from "../kit/menu.js";
import { guarded, noteBox } from "../kit/notice.js";
import { call } from "../kit/server.js";
import { onShow } from "../kit/tabs.js";
import { segments } from "../kit/tiles.js";
import { about, askToRename, dayOf, exportItems, leadOf, openItem, reuse, shortTitle } from "../takes.js";
import { matchingLines } from "./lines.js";
import { askToDelete, selection } from "./selection.js";

const STEP = 30;
const TYPING_MS = 200;
const KINDS = { "": "All", take: "Takes", project: "Projects", transcript: "Transcripts" };

/** @typedef {import("../takes.js").Item} Item */

export function mount() {
  /** @type {HTMLInputElement} */
  const query = find("#library-query :is(input, textarea)");
  let [kind, limit, turn, timer] = ["", STEP, 0, 0];
  /** @type {Map<string, ReturnType<typeof dayGroup>>} */
  const days = new Map();
  const [problem, groups, empty] = [noteBox(), h("div.library-days"), h("p.studio-empty", { hidden: true })];
  const said = matchingLines();
  const selected = selection(refresh);
  const showFirst = guarded(problem, (/** @type {number} */ count) => {
    limit = count;
    return refresh();
  });
  const kinds = segments("Show", KINDS, (value) => {
    kind = value;
    return showFirst(STEP);
  });
  const showMore = async () => {
    const before = limit;
    await showFirst(limit + STEP);
    groups.querySelectorAll("button.studio-title")[before]?.focus();
  };
  const more = button("Show more", showMore, { hidden: true });

  async function refresh() {
    const mine = ++turn;
    const anySaid = await said.show(["", "transcript"].includes(kind) ? query.value : "");
    /** @type {{ rows: Item[], more: boolean }} */
    const found = await call("library/items", { query: query.value, kind, limit });
    if (mine !== turn) return;
    const wanted = [...new Set(found.rows.map(({ created }) => dayOf(created)))];
    for (const [day, group] of days) {
      if (wanted.includes(day)) continue;
      group.element.remove();
      days.delete(day);
    }
    wanted.forEach((day, at) => {
      const group = days.get(day) ?? dayGroup(day);
      days.set(day, group);
      group.show(found.rows.filter(({ created }) => dayOf(created) === day));
      if (groups.children[at] !== group.element) groups.insertBefore(group.element, groups.children[at] ?? null);
    });
    selected.among(found.rows);
    Object.assign(empty, { textContent: whyEmpty(), hidden: anySaid || found.rows.length > 0 });
    more.hidden = !found.more;
  }

  function whyEmpty() {
    if (query.value.trim()) return `Nothing matches that search${kind && ` among your ${kind}s`}.`;
    return kind
      ? `You have no ${kind}s yet.`
      : "Nothing here yet. What you speak, caption and transcribe is kept here.";
  }

  function dayGroup(/** @type {string} */ day) {
    const rows = list(day, describe);
    return { element: h("section", {}, h("h2.studio-heading", {}, day), rows.element), show: rows.show };
  }

  /** @returns {import("../kit/list.js").Row} */
  function describe(/** @type {Item} */ item) {
    const name = `“${shortTitle(item)}”`;
    const look = { icon: "download", iconOnly: true, kind: "quiet" };
    const rare = moreMenu(`More for ${name}`, [
      item.kind === "take" && {
        label: "Reuse",
        hint: "Its text and settings",
        icon: "refresh",
        act: () => reuse(item.id),
      },
      { label: "Rename", icon: "edit", act: () => askToRename(item, refresh) },
      "-",
      { label: "Delete", icon: "trash", danger: true, act: () => askToDelete([item], refresh) },
    ]);
    return {
      title: item.title,
      about: about(item, new Date(item.created).toLocaleTimeString(undefined, { timeStyle: "short" })),
      open: () => openItem(item),
      lead: h("div.library-lead", {}, selected.checkbox(item), leadOf(item)),
      actions: [item.kind !== "project" && menu(`Export ${name}`, exportItems(item), look), rare],
      below: [item.text && h("p.library-text.studio-excerpt", { dir: "auto" }, item.text)],
    };
  }

  find("#library-kind").append(kinds.element);
  find("#library-items").append(
    problem,
    said.element,
    groups,
    empty,
    h("div.library-more", {}, more),
    selected.element,
  );
  keep(query, "library query");
  query.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(showFirst, TYPING_MS, STEP);
  });
  onShow("library", () => kinds.choose(kind));
}
