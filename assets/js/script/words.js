// Wording that the parts of the Script tab share.

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} speaker */
export function nameOf(speaker) {
  return speaker || "Narrator";
}
