// Prosody transfer: record or choose a clip, correct its words, and have the chosen voice say it.

import { offerUndo } from "../kit/ask.js";
import { button, clock, h } from "../kit/dom.js";
import { dropZone } from "../kit/drop.js";
import { failureOf, jobBar } from "../kit/job.js";
import { keepUploads, restoreUpload, uploadedFile, uploadForDraft } from "../kit/kept-uploads.js";
import { recall, remember } from "../kit/memory.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { Player } from "../kit/player.js";
import { recorder } from "../kit/recorder.js";
import { call } from "../kit/server.js";

const KEY = "speak performance";
const LONGEST_S = 600;

/**
 * `awaited` is true from the press of Perform until its outcome has been shown, across a reload.
 * @typedef {{ upload: string, name: string, stamp: string, seconds: number, text: string, awaited?: boolean }} Draft
 */

/**
 * @param {object} tab
 * @param {() => Promise<Record<string, any>>} tab.settings
 * @param {() => unknown} tab.onText is called when the clip's words change
 * @param {(take: string, notices: import("../kit/notice.js").Notice[]) => unknown} tab.onTake
 */
export function performPanel({ settings, onText, onTake }) {
  /** @type {Draft | null} */
  let draft = null;
  const [problem, undoBox, title] = [noteBox(), noteBox(), h("span.studio-muted", { dir: "auto" })];
  const finding = h("p.studio-muted", { role: "status", hidden: true }, "Finding the words…");
  const [words, player] = [h("textarea", { rows: 3, dir: "auto" }), new Player("your clip")];
  words.oninput = () => {
    change({ text: words.value });
    onText();
  };
  let running = false;
  const bar = jobBar("perform/progress", async (job) => {
    running = job?.state === "running";
    start.disabled = running || !draft;
    if (running || !draft?.awaited) return;
    change({ awaited: false });
    note(problem, failureOf(job));
    if (job?.result) await onTake(job.result, job.notices);
  });

  const begin = guarded(problem, async () => {
    if (!draft || running) return;
    const { upload, name, text } = draft;
    if (!text.trim()) throw new Error("Type the words that the clip says.");
    const { voice, model, normalise } = await settings();
    await restoreUpload(upload);
    await call("perform/start", { upload, name, text, options: { voice, model, normalise } });
    change({ awaited: true });
    await bar.watch({ upload }, true);
  });
  const start = button("Perform", begin, { kind: "primary large", icon: "play" });
  const discard = button("Discard", () => replace(null, "discarded"), { icon: "trash", kind: "quiet" });
  const details = h(
    "div.studio-stack",
    {},
    h("div.studio-row.speak-foot", {}, title, discard),
    player.element,
    h("label.studio-field", {}, h("span", {}, "Words of the clip (correct any that are wrong)"), words),
    bar.element,
    problem,
  );

  function change(/** @type {Partial<Draft>} */ values) {
    if (draft) remember(KEY, Object.assign(draft, values));
  }

  function show(/** @type {Draft | null} */ next) {
    keepUploads([next?.upload], [draft?.upload]);
    remember(KEY, (draft = next));
    start.disabled = !next;
    element.classList.toggle("has-clip", Boolean(next));
    showSound(next);
    for (const box of [problem, undoBox]) note(box, "");
    details.hidden = !next;
    words.value = next?.text ?? "";
    title.textContent = next ? `${next.name}, ${clock(next.seconds)}` : "";
    if (next) bar.watch({ upload: next.upload });
  }

  async function showSound(/** @type {Draft | null} */ wanted) {
    URL.revokeObjectURL(player.url);
    player.open({});
    const file = wanted && (await uploadedFile(wanted.upload));
    if (wanted !== draft) return;
    player.element.hidden = !file;
    if (wanted && file) player.open({ url: URL.createObjectURL(file), seconds: wanted.seconds });
  }

  function replace(/** @type {Draft | null} */ next, /** @type {string} */ fate) {
    const old = draft;
    if (old?.awaited) bar.stop();
    show(next);
    onText();
    if (old) offerUndo(undoBox, `“${old.name}” was ${fate}.`, () => show(old));
  }

  async function add(/** @type {File} */ file) {
    finding.hidden = false;
    zone.accept([]);
    try {
      const [source, stamp] = [await uploadForDraft(file), `${file.size} ${file.lastModified}`];
      // The same file again, as after a restart, keeps its corrected words.
      if (draft?.name === source.name && draft.stamp === stamp) show({ ...draft, ...source, awaited: false });
      else replace({ ...source, stamp, ...(await call("perform/words", source)) }, "replaced");
    } finally {
      finding.hidden = true;
    }
  }

  const wanted = { label: "Or drop a clip here, or choose one", hint: "Audio or video of one person talking." };
  const zone = dropZone(wanted, ([file]) => add(file));
  const element = h(
    "div.studio-stack.speak-perform",
    {},
    h("p.studio-muted", {}, "Act it, and the chosen voice says it with your timing, stress and melody."),
    h("div.speak-sources", {}, recorder(add, { tab: "speak", longest: LONGEST_S }).element, zone),
    finding,
    details,
    undoBox,
  );
  show(recall(KEY));
  return { element, button: start, add: zone.accept, text: () => draft?.text ?? "" };
}
