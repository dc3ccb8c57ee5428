// Corrections are kept by the browser as they are typed, until the studio has stored them.

import { recall, remember } from "../kit/memory.js";
import { call, Offline, onReconnect } from "../kit/server.js";

const KEY = "transcribe corrections";
const AFTER_MS = 300;
// These pass. Any other refusal would be repeated for ever.
const WORTH_RETRYING = ["storage_error"];

/** @typedef {{ transcript: string, number: number, text: string }} Correction */

export class Corrections {
  timer = 0;
  // One at a time, so that they are stored in the order in which they were made.
  sending = Promise.resolve();
  /** @type {Correction[]} Only where the browser has no room. */
  unkept = [];

  /** @param {(state: "saving" | "saved" | Error) => unknown} onState */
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
    return this.unkept.length ? this.unkept : recall(KEY, []);
  }

  /** @param {Correction} correction */
  add(correction) {
    this.keep([...this.waiting().filter((other) => !sameLine(other, correction)), correction]);
    this.onState("saving");
    this.sendSoon();
  }

  /** Resolves once all are stored, and throws if one is not. */
  send() {
    clearTimeout(this.timer);
    const sent = this.sending.then(() => this.sendAll());
    this.sending = sent.catch((error) => void this.onState(error));
    return sent;
  }

  sendSoon() {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.send().catch(() => {}), AFTER_MS);
  }

  async sendAll() {
    let refusal;
    for (let [next] = this.waiting(); next; [next] = this.waiting()) {
      const sent = next;
      try {
        await call("transcribe/correct", sent);
      } catch (error) {
        if (error instanceof Offline || WORTH_RETRYING.includes(error.code)) throw error;
        // Nothing is lost if its transcript has been deleted.
        if (error.code !== "not_found") refusal = error;
      }
      this.keep(this.waiting().filter((other) => !sameLine(other, sent) || other.text !== sent.text));
      if (!this.waiting().length && !refusal) this.onState("saved");
    }
    if (refusal) throw refusal;
  }

  /** @param {Correction[]} corrections */
  keep(corrections) {
    this.unkept = remember(KEY, corrections) ? [] : corrections;
    if (this.unkept.length) remember(KEY, []);
  }
}

/**
 * @param {Correction} one
 * @param {Correction} other
 */
function sameLine(one, other) {
  return one.transcript === other.transcript && one.number === other.number;
}
