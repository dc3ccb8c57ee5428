// Corrections are kept by the browser as they are typed, until the studio has stored them.

import { shared } from "../kit/memory.js";
import { call, Offline, onReconnect } from "../kit/server.js";

const KEY = "transcribe corrections";
const AFTER_MS = 300;
const BUSY_MS = 3000;

/** @typedef {{ transcript: string, number: number, text: string }} Correction */

export class Corrections {
  timer = 0;
  // One at a time, so that they are stored in the order in which they were made.
  sending = Promise.resolve();
  /** @type {Correction[]} Only where the browser has no room. */
  unkept = [];
  /** @type {(Correction & { error: any })[]} These go on waiting, and are tried again with every sending. */
  refused = [];

  /** @param {(state: "saving" | "saved" | "refused" | Error) => unknown} onState */
  constructor(onState) {
    this.onState = onState;
    onReconnect(() => this.sendSoon());
    addEventListener("pagehide", () => {
      for (const one of this.waiting()) call("transcribe/correct", one, { keepalive: true }).catch(() => {});
    });
    this.sendSoon();
  }

  /** @returns {Correction[]} */
  waiting() {
    return this.unkept.length ? this.unkept : shared.recall(KEY, []);
  }

  /** @param {Correction} correction */
  add(correction) {
    this.keep([...this.waiting().filter((other) => !sameLine(other, correction)), correction]);
    this.onState("saving");
    this.sendSoon();
  }

  /** @param {string} deleted a transcript's id */
  forget(deleted) {
    this.keep(this.waiting().filter(({ transcript }) => transcript !== deleted));
  }

  /** Resolves once each is stored or refused, and throws if the studio is away. */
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
    /** @type {Corrections["refused"]} */
    const refused = [];
    const untried = () => this.waiting().find((one) => !refused.some((other) => same(one, other)));
    let stored = false;
    for (let next = untried(); next; next = untried()) {
      const sent = next;
      const error = await call("transcribe/correct", sent).catch((failure) => failure);
      if (error instanceof Offline) throw error;
      // Nothing is lost if its transcript has been deleted.
      if (error && error.code !== "not_found") refused.push({ ...sent, error });
      else this.keep(this.waiting().filter((other) => !same(other, sent)));
      stored ||= !error;
    }
    const tell = stored || refused.length || this.refused.length;
    this.refused = refused.filter((one) => this.waiting().some((other) => same(one, other)));
    if (this.refused.some(({ error }) => error.code === "queue_full")) this.sendSoon(BUSY_MS);
    if (tell) this.onState(stored ? "saved" : "refused");
  }

  /** @param {Correction[]} corrections */
  keep(corrections) {
    this.unkept = shared.remember(KEY, corrections) ? [] : corrections;
    if (this.unkept.length) shared.remember(KEY, []);
  }
}

/**
 * @param {Correction} one
 * @param {Correction} other
 */
function sameLine(one, other) {
  return one.transcript === other.transcript && one.number === other.number;
}

/**
 * @param {Correction} one
 * @param {Correction} other
 */
function same(one, other) {
  return sameLine(one, other) && one.text === other.text;
}
