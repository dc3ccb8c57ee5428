// Saving a field as it is typed. The browser holds each change until the studio has answered it.

import { shared } from "../kit/memory.js";
import { call, Offline } from "../kit/server.js";

const KEY = "script unsaved";

/** @type {Promise<unknown>} */
let last = Promise.resolve();

/**
 * Changes go one at a time, and one that has been typed over meanwhile is not sent.
 * @param {string} field
 * @param {string} name the function to call
 * @param {Record<string, unknown>} values
 */
export function save(field, name, values) {
  shared.remember(KEY, { ...shared.recall(KEY, {}), [field]: [name, values] });
  const sent = last.then(() => send(field));
  last = sent.catch(() => {});
  return sent;
}

/** Send what a closed page or a stopped studio left waiting. What is refused is given up. */
export async function sendUnsaved() {
  await Promise.allSettled(
    Object.entries(shared.recall(KEY, {})).map(([field, [name, values]]) => save(field, name, values)),
  );
}

/** @param {string} field */
async function send(field) {
  const waiting = shared.recall(KEY, {})[field];
  if (!waiting) return;
  const refusal = await call(waiting[0], waiting[1], { keepalive: true }).catch((error) => error);
  if (refusal instanceof Offline) return;
  const { [field]: newest, ...others } = shared.recall(KEY, {});
  if (JSON.stringify(newest) === JSON.stringify(waiting)) shared.remember(KEY, others);
  if (refusal instanceof Error) throw refusal;
}
