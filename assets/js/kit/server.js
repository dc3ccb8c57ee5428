// Requests to the studio, and detecting when it goes offline and comes back.

import { kindOf } from "./file-kinds.js";

const SAVED_WITHIN_MS = 60_000;

const events = new EventTarget();
let answering = true;

/** The studio did not answer. The header says so, and `onReconnect` tells when it is back. */
export class Offline extends Error {
  constructor() {
    super("The studio is not answering. Start it, and try this again.");
  }
}

/**
 * Like `fetch`, but an error response throws.
 * @param {string} url
 * @param {RequestInit} [options]
 */
export async function request(url, options) {
  const response = await fetch(url, options).catch((error) => {
    if (error.name === "AbortError") throw error;
    answering = false;
    throw new Offline();
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => null);
  throw errorFrom(body?.error ?? { message: "The studio could not do that. Its terminal says why." });
}

/**
 * The `Error` for an error in the API's JSON, with its code, its action and the request's notices.
 * @param {Record<string, any>} sent
 */
export function errorFrom({ message, code, details, notice_details: notices }) {
  return Object.assign(new Error(details?.message ?? message), { code, action: details?.action, notices });
}

/**
 * Run a function that a tab gave to `Page.answer`.
 * @param {string} name such as `speak/presets`
 * @param {Record<string, unknown>} [values]
 * @param {RequestInit} [options] `keepalive` lets it outlive the page
 */
export async function call(name, values = {}, options = {}) {
  const sent = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(values) };
  const response = await request(`/studio/page/${name}`, { ...sent, ...options });
  return response.json().catch(() => Promise.reject(new Offline()));
}

/**
 * Send a file, for `Page.uploads`. One that is too large is refused before it is sent.
 * @param {File} file
 * @param {{ document?: boolean, id?: string }} [more] a document has a lower limit. `id` is the one that it had before.
 * @returns {Promise<{ upload: string, name: string }>}
 */
export async function upload(file, { document = kindOf(file) === "document", id = "" } = {}) {
  await call("uploads/admit", { name: file.name, size: file.size, document });
  const body = new FormData();
  body.append("upload", id);
  body.append("file", file);
  return (await request("/studio/page/upload", { method: "POST", body })).json();
}

/**
 * Save a file from the studio. Unlike a link, this throws the studio's error if there is no such file.
 * @param {string} url
 * @param {string} [called] a name for it, in place of the studio's
 */
export async function download(url, called) {
  const response = await request(url);
  const header = response.headers.get("Content-Disposition") ?? "";
  const encoded = /filename\*=utf-8''([^;]+)/i.exec(header)?.[1];
  const name = called || (encoded ? decodeURIComponent(encoded) : /filename="([^"]+)"/.exec(header)?.[1]);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name ?? url.split(/[?]/)[0].split("/").pop() }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVED_WITHIN_MS);
}

/** @param {() => unknown} listener */
export function onReconnect(listener) {
  events.addEventListener("reconnect", listener);
}

/**
 * The header calls this after each successful poll. It fires `reconnect` after an outage or a restart.
 * @param {boolean} restarted
 */
export function answered(restarted) {
  if (restarted || !answering) events.dispatchEvent(new Event("reconnect"));
  answering = true;
}
