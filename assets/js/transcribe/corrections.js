// Saving what is typed in a transcript. A correction never replaces text that this window has not seen.

import { clock } from "../kit/dom.js";
import { note, noteBox } from "../kit/notice.js";
import { isStale, Saving, withVersion } from "../kit/saving.js";

/** @typedef {import("./lines.js").Line} Line */

/**
 * @param {object} given
 * @param {() => string | undefined} given.id the open transcript's
 * @param {() => Line[]} given.lines
 * @param {(message: string) => unknown} given.onStatus also called when a line's `state` has changed
 * @param {() => Promise<unknown>} given.reload
 * @param {HTMLElement} given.problem
 */
export function typedCorrections({ id, lines, onStatus, reload, problem }) {
  const [saving, element] = [new Saving("transcribe unsaved", onState), noteBox()];
  const isHere = (/** @type {import("../kit/saving.js").Change} */ { values }) => values.transcript === id();
  let reloading = false;

  /**
   * @param {number} number
   * @param {Line} line
   * @param {string[]} seen
   * @param {string} [field] its key in the queue, which all windows share
   */
  function add(number, { text, start }, seen, field = `${id()} ${Math.random()}`) {
    saving.add({ field, name: "transcribe/correct", values: { transcript: id(), number, start, text, seen } });
  }

  /** Mark the refused corrections, and say whether there are any. */
  function showRefused() {
    const refused = saving.refused.filter((change) => isHere(change) && lines()[change.values.number]);
    const reasons = refused.map(
      ({ values, error }) => `The correction at ${clock(Math.floor(values.start))} is not saved. ${error.message}`,
    );
    note(element, reasons.join(" "));
    for (const line of lines()) line.state = refused.some(({ values }) => values.number === line.key) ? "invalid" : "";
    return refused.length > 0;
  }

  function onState(/** @type {import("../kit/saving.js").State} */ state) {
    if (state === "saving") onStatus("Saving…");
    else if (state instanceof Error) onStatus("Kept here, and saved when the studio is back.");
    else onStatus(!showRefused() && state === "saved" ? "Correction saved." : "");
    if (reloading || !saving.refused.some((change) => isHere(change) && isStale(change.error))) return;
    reloading = true;
    reload()
      .catch((error) => note(problem, error))
      .finally(() => (reloading = false));
  }

  return {
    element,
    showRefused,
    send: () => saving.send(),
    /** @param {string} transcript */
    forget: (transcript) => saving.forget(({ values }) => values.transcript === transcript),
    /**
     * @param {number} number
     * @param {string} previous the line's text before this keystroke
     */
    typed(number, previous) {
      const waiting = saving.waiting().filter(isHere);
      const pending = waiting.find(({ values }) => values.number === number && values.text === previous);
      add(number, lines()[number], withVersion(pending?.values.seen ?? [], previous), pending?.field);
    },
    /** Throws unless every correction is stored. */
    async save() {
      await saving.send();
      if (showRefused()) throw new Error("Fix the unsaved correction first.");
    },
    /**
     * Apply the unsaved corrections. One whose line another window has changed is quoted in a message instead.
     * @param {Line[]} all
     */
    applyTo(all) {
      const normalised = (/** @type {string} */ text) => text.trim().replace(/\s+/g, " ");
      const conflicts = [];
      for (const { field, values } of saving.waiting().filter(isHere)) {
        const { text, start, seen = [] } = values;
        const expected = [...seen, text].map(normalised);
        const fits = (/** @type {Line | undefined} */ line) =>
          line !== undefined && line.start === start && expected.includes(normalised(line.text));
        const number = fits(all[values.number]) ? values.number : all.findIndex(fits);
        if (number >= 0) all[number].text = text;
        if (number === values.number) continue;
        saving.forget((change) => change.field === field);
        if (number >= 0) add(number, all[number], seen);
        else conflicts.push(`Another window changed the line at ${clock(start)}. Your correction of it was: “${text}”`);
      }
      if (conflicts.length) note(problem, conflicts.join(" "));
    },
  };
}
