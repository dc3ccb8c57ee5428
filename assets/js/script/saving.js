// Saving a project's fields as they are typed. A value that the server refuses is not sent again.

import { Saving } from "../kit/saving.js";

const saving = new Saving("script changes");

/**
 * @param {string} field
 * @param {string} name the function to call
 * @param {Record<string, unknown>} values
 */
export async function save(field, name, values) {
  saving.add({ field, name, values });
  const refused = (await sendUnsaved()).find((change) => change.field === field);
  if (refused) throw refused.error;
}

/** Send unsaved changes, including any left from before a reload or a restart. Returns those refused. */
export async function sendUnsaved() {
  await saving.send().catch(() => {});
  const { refused } = saving;
  saving.forget(({ field }) => refused.some((change) => change.field === field));
  return refused;
}
