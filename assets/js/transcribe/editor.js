// The open transcript: its name, sound, search and exports on top, and its lines below.

import { ask } from "../kit/ask.js";
import { button, clock, h, note, noteBox } from "../kit/dom.js";
import { recall, remember } from "../kit/memory.js";
import { call } from "../kit/server.js";
import { exportButtons } from "../listening/exports.js";
import { Corrections } from "./corrections.js";
import { Lines } from "./lines.js";
import { playback } from "./playback.js";
import { describe } from "./shelf.js";

const KEY = "transcribe open";
const EMPTY = "Drop a file, or choose a transcript. It shows here, to hear, search, correct and export.";

/** @param {{ onChange: () => unknown, onRunAgain: (opened: any) => unknown }} handlers */
export function editor({ onChange, onRunAgain }) {
  /** @type {any} */
  let opened = null;
  // Counts openings and corrections, so that an answer that either has overtaken is not shown.
  let turn = 0;
  const [title, about] = [h("h2", { dir: "auto", tabIndex: -1 }), h("p.studio-muted")];
  const [notices, problem, unsaved] = [h("div"), noteBox(), noteBox()];
  const [status, count] = [h("p.studio-muted", { role: "status" }), h("span.studio-muted", { role: "status" })];
  const corrections = new Corrections(showSaving);
  const lines = new Lines({
    onPlay: (number, alone) => sound.play(number, alone),
    onEdit(number) {
      turn += 1;
      corrections.add({ transcript: opened.id, number, text: lines.all[number].text });
    },
  });
  const sound = playback(lines);
  const exports = exportButtons(
    problem,
    () => lines.text,
    async () => {
      await corrections.send();
      if (showRefused()) throw new Error("The file would lack a correction that is not saved.");
    },
  );
  const query = h("input", { type: "search", placeholder: "Search", ariaLabel: "Search this transcript" });
  query.oninput = () => {
    lines.search(query.value);
    const found = lines.found.length;
    count.textContent = lines.sought ? `${found} ${found === 1 ? "line" : "lines"}` : "";
  };
  const again = button("Run again", () => onRunAgain(opened));
  const panel = h(
    "section.studio-card.studio-stack.transcript",
    { ariaLabel: "Transcript", hidden: true },
    h(
      "div.studio-item",
      {},
      h("div.studio-words", {}, title, about),
      h("div.studio-row", {}, button("Rename", rename), again, button("Delete", remove, { kind: "danger" })),
    ),
    notices,
    sound.element,
    h("div.transcript-tools", {}, h("div.studio-field", {}, query), count, exports.element),
    problem,
    unsaved,
    lines.element,
    status,
  );
  const empty = h("p.studio-empty.transcript-empty", {}, EMPTY);
  addEventListener("pagehide", () => opened && remember(`${KEY} at`, [opened.id, lines.touched]));

  function rename() {
    const { id, title: value } = opened;
    const act = async (/** @type {string} */ name) => {
      await call("library/rename", { id, title: name });
      await open();
    };
    ask(`Rename “${value}”`, "Rename", act, { label: "Transcript name", value });
  }

  function remove() {
    const { id, title: name, recorded } = opened;
    const detail = `Its corrections${recorded ? " and its recording" : ""} go with it. This cannot be undone.`;
    const act = () => call("library/delete", { kind: "transcript", id }).then(() => open());
    ask(`Delete the transcript “${name}”?`, "Delete", act, { detail });
  }

  /** Mark the open transcript's refused corrections, and say whether it has any. */
  function showRefused() {
    const refused = corrections.refused.filter(
      ({ transcript, number }) => transcript === opened?.id && lines.all[number],
    );
    const reasons = refused.map(
      ({ number, error }) =>
        `The correction at ${clock(Math.floor(lines.all[number].start))} is not saved. ${error.message}`,
    );
    note(unsaved, reasons.join(" "));
    lines.flag(refused.map(({ number }) => number));
    return refused.length > 0;
  }

  function showSaving(/** @type {"saving" | "saved" | "refused" | Error} */ state) {
    if (state === "saving") status.textContent = "Saving…";
    else if (state instanceof Error) status.textContent = "Kept here, and saved when the studio is back.";
    else status.textContent = !showRefused() && state === "saved" ? "Correction saved." : "";
  }

  /** With no id, the one that is open already is brought up to date. */
  async function open(id = recall(KEY, "")) {
    const mine = ++turn;
    remember(KEY, id);
    await corrections.send().catch(() => {});
    const found = id ? await call("transcribe/opened", { transcript: id }) : null;
    if (id !== recall(KEY, "") || (mine !== turn && id === opened?.id)) return;
    const before = opened;
    opened = found;
    panel.hidden = !found;
    empty.hidden = Boolean(found);
    if (found) draw(before);
    else {
      remember(KEY, "");
      corrections.forget(id);
      sound.open({ id: "" });
    }
    await onChange();
  }

  function draw(/** @type {any} */ before) {
    const { id, recorded, picture } = opened;
    title.textContent = opened.title;
    about.textContent = describe(opened);
    notices.replaceChildren(...(opened.notices ?? []).map((notice) => note(noteBox(), notice, "warning")));
    again.hidden = !recorded;
    const all = opened.lines.map(([text, start, end]) => ({ text, start, end }));
    for (const { transcript, number, text } of corrections.waiting()) {
      if (transcript === id && all[number]) all[number].text = text;
    }
    const other = id !== before?.id || recorded !== before.recorded;
    if (other || picture !== before.picture) sound.open(opened);
    if (!other && JSON.stringify(all) === JSON.stringify(lines.all)) return;
    const [last, at] = before ? [before.id, lines.touched] : recall(`${KEY} at`, []);
    lines.open(all, recorded, last === id ? at : 0);
    query.value = count.textContent = "";
    note(problem, "");
    showRefused();
    exports.show(all.length > 0, id);
    const hint = recorded ? "Click a line to hear it, and type to correct it." : "Type in a line to correct it.";
    status.textContent = all.length ? hint : "";
  }

  return {
    elements: [panel, empty],
    open,
    id: () => opened?.id,
    /** Whether someone is at work on the open transcript. */
    busy: () => panel.contains(document.activeElement) && document.activeElement !== title,
    focus: () => title.focus(),
  };
}
