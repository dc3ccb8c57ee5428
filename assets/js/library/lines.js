// The lines of transcripts that match a search. Choosing one plays its transcript from there.

import { button, clock, h } from "../kit/dom.js";
import { call } from "../kit/server.js";
import { goTo } from "../kit/tabs.js";
import { dayOf } from "../takes.js";

const [FIRST, STEP] = [8, 40];

/**
 * @typedef {object} Hit
 * @property {string} transcript
 * @property {string} title
 * @property {string} created
 * @property {string} speaker
 * @property {number} start_s
 * @property {string[]} pieces its text, of which every second piece is a match
 */

export function matchingLines() {
  let [query, limit, turn, drawn] = ["", FIRST, 0, ""];
  const groups = h("div.found-groups");
  const more = button("More lines", showMore, { kind: "quiet" });
  const heading = h("h2.studio-heading", {}, "Lines that match");
  const element = h("section.found", { ariaLabel: "Lines that match", hidden: true }, heading, groups, more);

  async function showMore() {
    const before = limit;
    limit += STEP;
    // The header reports a lost connection.
    await show(query).catch(() => {});
    groups.querySelectorAll("button")[before]?.focus();
  }

  /** Search, and return whether any line matches. */
  async function show(/** @type {string} */ words) {
    if (words !== query) [query, limit] = [words, FIRST];
    const mine = ++turn;
    /** @type {{ hits: Hit[], more: boolean }} */
    const found = query.trim() ? await call("search/lines", { query, limit }) : { hits: [], more: false };
    const content = JSON.stringify(found);
    if (mine === turn && content !== drawn) {
      drawn = content;
      groups.replaceChildren(...grouped(found.hits).map(drawGroup));
      more.hidden = !found.more;
      element.hidden = !found.hits.length;
    }
    return found.hits.length > 0;
  }

  return { element, show };
}

/** Runs of lines from one transcript. */
function grouped(/** @type {Hit[]} */ hits) {
  /** @type {Hit[][]} */
  const runs = [];
  for (const hit of hits) {
    if (runs.at(-1)?.[0].transcript !== hit.transcript) runs.push([]);
    runs.at(-1)?.push(hit);
  }
  return runs;
}

function drawGroup(/** @type {Hit[]} */ hits) {
  const { title, created } = hits[0];
  const head = h("h3", {}, h("span", { dir: "auto" }, title), h("span.studio-muted", {}, dayOf(created)));
  return h("div.found-group", { role: "group", ariaLabel: title }, head, ...hits.map(drawLine));
}

function drawLine(/** @type {Hit} */ { transcript, speaker, start_s: at, pieces }) {
  const text = pieces.map((piece, index) => (index % 2 ? h("mark", {}, piece) : piece));
  return h(
    "button.found-line",
    { type: "button", title: "Open it at this line", onclick: () => goTo("transcribe", { transcript, at }) },
    h("span.found-time", {}, clock(at)),
    " ",
    h("span", { dir: "auto" }, speaker && h("b", {}, `${speaker}: `), ...text),
  );
}
