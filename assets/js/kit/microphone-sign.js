// The header's indicator that the microphone is on.

import { find } from "./dom.js";
import { goTo } from "./tabs.js";

/** @type {Set<string>} */
const listening = new Set();

/**
 * @param {string} tab the tab that is recording, which a click on the indicator opens
 * @param {boolean} on
 */
export function showMicrophone(tab, on) {
  if (on) listening.add(tab);
  else listening.delete(tab);
  const [first] = listening;
  Object.assign(find("#studio-microphone"), { hidden: !first, onclick: () => first && goTo(first) });
}
