// The searchable list of stored transcripts, newest first.

import { button, clock, h } from "../kit/dom.js";
import { list } from "../kit/list.js";
import { guarded, noteBox } from "../kit/notice.js";
import { call } from "../kit/server.js";

const STEP = 30;
const TYPING_MS = 200;

/** @param {{ seconds: number, language: string, created: string }} transcript */
export function describe({ seconds, language, created }) {
  const day = new Date(created).toLocaleDateString(undefined, { dateStyle: "medium" });
  return [clock(seconds), language, day].filter(Boolean).join(" · ");
}

/**
 * @param {() => string | undefined} current
 * @param {(id: string) => unknown} onOpen
 */
export function transcriptList(current, onOpen) {
  let [limit, turn, timer] = [STEP, 0, 0];
  const problem = noteBox();
  const query = h("input", { type: "search", placeholder: "A name, or words that were said" });
  const more = button(
    "Show more",
    guarded(problem, () => refresh((limit += STEP))),
    { hidden: true },
  );
  const rows = list("Transcripts", (/** @type {any} */ transcript) => ({
    title: transcript.title,
    about: describe(transcript) + (transcript.notices?.length ? " · has a notice" : ""),
    current: transcript.current,
    open: guarded(problem, () => onOpen(transcript.id)),
  }));
  const field = h("label.studio-field", {}, h("span", {}, "Your transcripts"), query);
  const element = h("div.studio-stack.transcribe-list", { hidden: true }, field, problem, rows.element, more);
  query.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(
      guarded(problem, () => refresh((limit = STEP))),
      TYPING_MS,
    );
  };

  async function refresh(most = limit) {
    const mine = ++turn;
    const found = await call("transcribe/listed", { query: query.value, limit: most + 1 });
    if (mine !== turn) return;
    const shown = found.slice(0, most).map((transcript) => ({ ...transcript, current: transcript.id === current() }));
    rows.show(shown, "No transcript matches that.");
    more.hidden = found.length <= most;
    element.hidden = !found.length && !query.value && document.activeElement !== query;
  }

  return { element, refresh };
}
