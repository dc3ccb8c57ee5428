// Wording that transcripts and projects share.

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} created */
export function dayOf(created) {
  return new Date(created).toLocaleDateString(undefined, { dateStyle: "medium" });
}
