// The cut words of each line, as character ranges that follow the user's typing.

/** @typedef {import("../transcribe/lines.js").Line} Line */

export class Struck {
  /** @type {Map<number, { start: number, text: string, spans: number[][] }>} By line number. */
  lines = new Map();

  /** @param {Record<string, [number, [string, boolean][]]>} stored each line's start, and its runs of text */
  set(stored) {
    this.lines.clear();
    for (const [number, [start, runs]] of Object.entries(stored)) {
      let text = "";
      const spans = runs.flatMap(([run, cut]) => {
        text = (text + run).trimStart();
        return cut ? [[text.length - run.trimStart().length, text.length]] : [];
      });
      this.lines.set(Number(number), { start, text, spans });
    }
  }

  /**
   * @param {Line} line
   * @param {number} number
   */
  spans({ start, text }, number) {
    const known = this.lines.get(number);
    if (known?.start !== start) return [];
    if (known.text !== text) Object.assign(known, { text, spans: moved(known.spans, known.text, text) });
    return known.spans;
  }

  /**
   * The parts of a range of a line that are not cut.
   * @param {Line} line
   * @param {number} number
   */
  kept(line, number, from = 0, to = line.text.length) {
    const edges = [0, ...this.spans(line, number).flat(), line.text.length];
    const within = (/** @type {number} */ at) => Math.min(to, Math.max(from, edges[at]));
    const parts = edges.flatMap((_, at) => (at % 2 ? [] : line.text.slice(within(at), within(at + 1)).trim()));
    return parts.filter(Boolean).join(" ");
  }
}

/**
 * Where ranges lie after one change to their text.
 * @param {number[][]} spans
 * @param {string} before
 * @param {string} after
 */
function moved(spans, before, after) {
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) head += 1;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail += 1;
  const shifted = (/** @type {number} */ at) => Math.max(at + after.length - before.length, after.length - tail);
  return spans
    .map(([from, to]) => [from < head ? from : shifted(from), to <= head ? to : shifted(to)])
    .filter(([from, to]) => from < to);
}
