// Saving fields as they are typed. The browser keeps each change until the studio has confirmed it.

import { shared } from "./memory.js";
import { call, Offline, onReconnect } from "./server.js";

const AFTER_MS = 300;
const BUSY_MS = 3000;
// How many of a field's earliest and latest unconfirmed values are sent with a change.
const KEPT_VERSIONS = 40;

/** @typedef {{ field: string, name: string, values: Record<string, any> }} Change `name` is the function to call. */
/** @typedef {"saving" | "saved" | "refused" | Error} State */

/** Whether a save was refused because another window had changed the same thing. */
export function isStale(/** @type {any} */ error) {
  return error?.code === "stale_edit";
}

/**
 * Add to the values that a change may replace. Until a save is confirmed, the stored value may be any of those typed.
 * @template T
 * @param {T[]} seen
 * @param {T} value
 */
export function withVersion(seen, value) {
  const all = [...seen, value];
  if (all.length > 2 * KEPT_VERSIONS) all.splice(KEPT_VERSIONS, 1);
  return all;
}

/**
 * Make a change, and then show the stored result. If it is refused as stale, show the newer version, and throw.
 * @param {string} name
 * @param {Record<string, unknown>} values
 * @param {() => Promise<unknown>} reload
 */
export async function callOrReload(name, values, reload) {
  const answer = await call(name, values).catch(async (error) => {
    if (isStale(error) || error.code === "not_found") await reload();
    throw error;
  });
  await reload();
  return answer;
}

export class Saving {
  timer = 0;
  // One at a time, so that they are stored in the order in which they were made.
  sending = Promise.resolve();
  /** @type {Change[]} Changes held in memory, because the browser's storage is full. */
  unkept = [];
  /** @type {(Change & { error: any })[]} Refused changes stay queued, and are retried with every send. */
  refused = [];

  /**
   * @param {string} key under which the browser keeps them
   * @param {(state: State) => unknown} onState
   */
  constructor(key, onState = () => {}) {
    this.key = key;
    this.onState = onState;
    onReconnect(() => this.sendSoon());
    addEventListener("pagehide", () => {
      for (const { name, values } of this.waiting()) call(name, values, { keepalive: true }).catch(() => {});
    });
    this.sendSoon();
  }

  /** @returns {Change[]} */
  waiting() {
    return this.unkept.length ? this.unkept : shared.recall(this.key, []);
  }

  /**
   * Queue a change, replacing any queued change to the same field.
   * @param {Change} change
   */
  add(change) {
    this.keep([...this.waiting().filter(({ field }) => field !== change.field), change]);
    this.onState("saving");
    this.sendSoon();
  }

  /** @param {(change: Change) => boolean} unwanted */
  forget(unwanted) {
    this.keep(this.waiting().filter((change) => !unwanted(change)));
    this.refused = this.refused.filter((change) => !unwanted(change));
  }

  /** Resolves once every change is stored or refused. Throws if the studio is offline. */
  send() {
    clearTimeout(this.timer);
    const sent = this.sending.then(() => this.sendAll());
    this.sending = sent.catch((error) => void this.onState(error));
    return sent;
  }

  sendSoon(after = AFTER_MS) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.send().catch(() => {}), after);
  }

  async sendAll() {
    /** @type {Saving["refused"]} */
    const refused = [];
    const untried = () => this.waiting().find((one) => !refused.some((other) => same(one, other)));
    let stored = false;
    for (let next = untried(); next; next = untried()) {
      const sent = next;
      const error = await call(sent.name, sent.values).then(
        () => null,
        (failure) => failure,
      );
      if (error instanceof Offline) throw error;
      // A change to a deleted item is dropped.
      if (error && error.code !== "not_found") refused.push({ ...sent, error });
      else this.keep(this.waiting().filter((other) => !same(other, sent)));
      stored ||= !error;
    }
    const tell = stored || refused.length || this.refused.length;
    this.refused = refused.filter((one) => this.waiting().some((other) => same(one, other)));
    if (this.refused.some(({ error }) => error.code === "queue_full")) this.sendSoon(BUSY_MS);
    if (tell) this.onState(stored ? "saved" : "refused");
  }

  /** @param {Change[]} changes */
  keep(changes) {
    this.unkept = shared.remember(this.key, changes) ? [] : changes;
    if (this.unkept.length) shared.remember(this.key, []);
  }
}

/**
 * @param {Change} one
 * @param {Change} other
 */
function same(one, other) {
  return one.field === other.field && JSON.stringify(one.values) === JSON.stringify(other.values);
}
