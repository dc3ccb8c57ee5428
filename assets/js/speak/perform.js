// Prosody transfer: record or choose a clip, correct its words, and have the chosen voice say it.

import { offerUndo } from "../kit/ask.js";
import { button, clock, composing, fold, h } from "../kit/dom.js";
import { dropZone } from "../kit/drop.js";
import { failureOf, jobBar } from "../kit/job.js";
import { recall, remember } from "../kit/memory.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { recorder } from "../kit/recorder.js";
import { call, upload } from "../kit/server.js";

const [KEY, OPEN] = ["speak performance", "speak performance open"];
const LONGEST_S = 600;

/**
 * `awaited` is true from the press of Perform until its outcome has been shown, across a reload.
 * @typedef {{ upload: string, name: string, stamp: string, seconds: number, text: string, awaited?: boolean }} Draft
 */

/**
 * @param {(text: string) => Promise<Record<string, any>>} settings those of the tab
 * @param {(take: string, notices: import("../kit/notice.js").Notice[]) => unknown} onTake
 */
export function performPanel(settings, onTake) {
  /** @type {Draft | null} */
  let draft = null;
  const [problem, undoBox, title] = [noteBox(), noteBox(), h("span.studio-muted", { dir: "auto" })];
  const finding = h("p.studio-muted", { role: "status", hidden: true }, "Finding the words…");
  const words = h("textarea", { rows: 3, dir: "auto", oninput: () => change({ text: words.value }) });
  const bar = jobBar("perform/progress", async (job) => {
    start.ariaBusy = String(job?.state === "running");
    if (job?.state === "running" || !draft?.awaited) return;
    change({ awaited: false });
    note(problem, failureOf(job));
    if (job?.result) await onTake(job.result, job.notices);
  });

  const begin = guarded(problem, async () => {
    if (!draft || start.ariaBusy === "true") return;
    const { upload, name, text } = draft;
    if (!text.trim()) throw new Error("Type the words that the clip says.");
    const { voice, model, normalise } = await settings(text);
    await call("perform/start", { upload, name, text, options: { voice, model, normalise } });
    change({ awaited: true });
    await bar.watch({ upload }, true);
  });
  const start = button("Perform", begin, { kind: "primary" });
  words.onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || composing(event)) return;
    // Elsewhere on the tab, these keys speak the text.
    event.stopPropagation();
    begin();
  };
  const discard = button("Discard", () => replace(null, "discarded"));
  const details = h(
    "div.studio-stack",
    {},
    h("label.studio-field", {}, h("span", {}, "Words of the clip (correct any that are wrong)"), words),
    h("div.studio-row", {}, start, discard, title),
    bar.element,
    problem,
  );

  function change(/** @type {Partial<Draft>} */ values) {
    if (draft) remember(KEY, Object.assign(draft, values));
  }

  function show(/** @type {Draft | null} */ next) {
    remember(KEY, (draft = next));
    for (const box of [problem, undoBox]) note(box, "");
    details.hidden = !next;
    words.value = next?.text ?? "";
    title.textContent = next ? `${next.name}, ${clock(next.seconds)}` : "";
    if (next) bar.watch({ upload: next.upload });
  }

  function replace(/** @type {Draft | null} */ next, /** @type {string} */ fate) {
    const old = draft;
    if (old?.awaited) bar.stop();
    show(next);
    if (old) offerUndo(undoBox, `“${old.name}” was ${fate}.`, () => show(old));
  }

  async function add(/** @type {File} */ file) {
    finding.hidden = false;
    try {
      const [source, stamp] = [await upload(file), `${file.size} ${file.lastModified}`];
      // The same file again, as after a restart, keeps its corrected words.
      if (draft?.name === source.name && draft.stamp === stamp) show({ ...draft, ...source, awaited: false });
      else replace({ ...source, stamp, ...(await call("perform/words", source)) }, "replaced");
    } finally {
      finding.hidden = true;
    }
  }

  const element = fold(
    "Perform a line yourself",
    h("p.studio-muted", {}, "Act it, and the chosen voice says it with your timing, stress and melody."),
    recorder(add, { tab: "speak", longest: LONGEST_S }).element,
    dropZone({ label: "Or drop a clip here, or choose one", hint: "Audio or video of one person talking." }, ([file]) =>
      add(file),
    ),
    finding,
    details,
    undoBox,
  );
  element.open = recall(OPEN, false);
  element.ontoggle = () => remember(OPEN, element.open);
  show(recall(KEY));
  return element;
}
