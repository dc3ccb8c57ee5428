// What the ways of making a voice share.

import { button, composing, find } from "../kit/dom.js";
import { keep } from "../kit/memory.js";
import { guarded, noteBox } from "../kit/notice.js";
import { call } from "../kit/server.js";

/**
 * One of the tab's text fields, which keeps what is typed in it.
 * @param {string} name
 * @returns {HTMLInputElement}
 */
export function keptField(name) {
  const input = find(`#voices-${name} :is(input, textarea)`);
  keep(input, `voices ${name}`);
  return input;
}

/**
 * A form's main button, and the place for its failure.
 * @param {string} label
 * @param {() => unknown} act
 * @param {HTMLElement} [field] Enter in it presses the button
 */
export function submitter(label, act, field) {
  const problem = noteBox();
  const element = button(label, guarded(problem, act), { kind: "primary large" });
  field?.addEventListener("keydown", (event) => event.key === "Enter" && !composing(event) && element.click());
  return { element, problem };
}

/**
 * Say how long extended learning takes. The studio times it, which takes some seconds.
 * @param {HTMLElement} element
 * @param {number} seconds of speech
 */
export async function showTime(element, seconds, subject = "That takes") {
  const asked = (element.dataset.asked = `${subject} ${seconds}`);
  element.textContent = "Working out how long it takes on this computer…";
  const time = await call("voices/learning_time", { speech_s: seconds }).catch(() => "several minutes or more");
  if (element.dataset.asked === asked) element.textContent = `${subject} ${time} on this computer.`;
}

/** @param {{ wav: string, seconds: number }} draft */
export function soundOf({ wav, seconds }) {
  return { url: `data:audio/wav;base64,${wav}`, seconds };
}
