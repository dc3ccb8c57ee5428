// The searchable list of stored transcripts, newest first.

import { dayOf } from "../document/words.js";
import { button, clock, h } from "../kit/dom.js";
import { icon } from "../kit/icons.js";
import { list } from "../kit/list.js";
import { guarded, noteBox } from "../kit/notice.js";
import { call } from "../kit/server.js";
import { matchingLines } from "../library/lines.js";

const STEP = 30;
const TYPING_MS = 200;

/** @param {{ seconds: number, language: string, created: string }} transcript */
export function describe({ seconds, language, created }) {
  return [clock(seconds), language, dayOf(created)].filter(Boolean).join(" · ");
}

/** @param {(id: string) => unknown} onOpen */
export function transcriptList(onOpen) {
  let [limit, turn, timer] = [STEP, 0, 0];
  const problem = noteBox();
  const query = h("input", {
    type: "search",
    ariaLabel: "Search your transcripts",
    placeholder: "Search names and words",
  });
  const more = button(
    "Show more",
    guarded(problem, () => refresh((limit += STEP))),
    { hidden: true },
  );
  const rows = list("Transcripts", (/** @type {any} */ transcript) => ({
    title: transcript.title,
    about: describe(transcript) + (transcript.notices?.length ? " · has a notice" : ""),
    lead: h("span.doc-kind", {}, icon(transcript.picture ? "video" : "waveform")),
    open: guarded(problem, () => onOpen(transcript.id)),
  }));
  const said = matchingLines();
  const head = h("div.doc-shelf-head", {}, h("h2", {}, "Your transcripts"), h("div.studio-field", {}, query));
  const element = h("div.studio-stack.doc-shelf", { hidden: true }, head, problem, said.element, rows.element, more);
  query.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(
      guarded(problem, () => refresh((limit = STEP))),
      TYPING_MS,
    );
  };

  async function refresh(most = limit) {
    const mine = ++turn;
    await said.show(query.value);
    const found = await call("transcribe/listed", { query: query.value, limit: most + 1 });
    if (mine !== turn) return;
    rows.show(found.slice(0, most), "No transcript matches that.");
    more.hidden = found.length <= most;
    element.hidden = !found.length && !query.value && document.activeElement !== query;
  }

  return { element, refresh };
}
