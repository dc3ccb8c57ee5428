// Uploads that a draft refers to. The studio forgets them when it restarts, and a recording has no file to
// add again, so the browser keeps a copy in IndexedDB.

import { call, upload } from "./server.js";

const STORE = "uploads";
// A larger one came from a file, which the user can add again.
const LARGEST_BYTES = 200e6;

/**
 * Those of this visit, including the ones that only Undo could still want.
 * @type {Map<string, File>}
 */
const recent = new Map();
/** @type {Promise<IDBDatabase> | undefined} */
let database;
/** @type {Promise<unknown>} */
let writing = Promise.resolve();

/** @returns {Promise<any>} */
function finished(/** @type {IDBRequest} */ request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/** Undefined if the browser refuses storage. The draft then lasts as long as the page or the studio does. */
async function stored(/** @type {(store: IDBObjectStore) => IDBRequest} */ act) {
  try {
    if (!database) {
      const opening = indexedDB.open("speech-studio");
      opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
      database = finished(opening);
    }
    return await finished(act((await database).transaction(STORE, "readwrite").objectStore(STORE)));
  } catch {
    return undefined;
  }
}

/** Like `upload`, for a file that `keepUploads` may then be asked to keep. */
export async function uploadForDraft(/** @type {File} */ file) {
  const sent = await upload(file);
  recent.set(sent.upload, file);
  return sent;
}

/** @returns {Promise<File | undefined>} */
export async function uploadedFile(/** @type {string} */ id) {
  const file = recent.get(id) ?? (await stored((store) => store.get(id)));
  if (file) recent.set(id, file);
  return file;
}

/**
 * Keep the uploads that a draft has now, in place of those that it had.
 * @param {(string | undefined)[]} now
 * @param {(string | undefined)[]} before
 */
export function keepUploads(now, before) {
  const only = (/** @type {typeof now} */ ids, /** @type {typeof now} */ others) =>
    ids.flatMap((id) => (id && !others.includes(id) ? id : []));
  writing = writing.then(async () => {
    for (const id of only(now, before)) {
      const file = recent.get(id);
      if (file && file.size <= LARGEST_BYTES) await stored((store) => store.put(file, id));
    }
    for (const id of only(before, now)) {
      await uploadedFile(id);
      await stored((store) => store.delete(id));
    }
  });
}

/** Send a file again, under the same id, if the studio no longer has it. */
export async function restoreUpload(/** @type {string} */ id) {
  if (await call("uploads/present", { upload: id })) return;
  const file = await uploadedFile(id);
  // A file that has changed on the disk can no longer be read. The caller then reports it as missing.
  const readable = await file
    ?.slice(0, 1)
    .arrayBuffer()
    .catch(() => null);
  if (file && readable) await upload(file, { id });
}
