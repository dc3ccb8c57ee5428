// One spoken question, from the microphone.

import { showMicrophone } from "../kit/microphone-sign.js";
import { openMicrophone } from "../microphone.js";
import { Turn } from "./turn.js";

// Just inside the studio's limit on a spoken question.
const LONGEST_S = 115;
// In hands-free mode, this much audio is kept from before the first word.
const LEAD_IN_S = 3;

export class Recording {
  /** @type {ArrayBuffer[]} */
  blocks = [];
  /** @type {{ rate: number, close: () => Promise<void> } | undefined} */
  microphone;
  turn = new Turn();
  ended = false;

  /**
   * Resolves to false if `end` was called while the microphone was opening.
   * @param {{ handsFree: () => boolean, onLevel: (peak: number) => unknown, onOver: () => void }} handlers
   */
  async open({ handsFree, onLevel, onOver }) {
    const onBlock = (/** @type {ArrayBuffer} */ buffer, /** @type {number} */ peak) => {
      this.blocks.push(buffer);
      if (this.ended || !this.microphone) return;
      onLevel(peak);
      const seconds = buffer.byteLength / 2 / this.microphone.rate;
      const [over, held] = [this.turn.push(peak, seconds), this.blocks.length * seconds];
      if (handsFree() && !this.turn.started && held > LEAD_IN_S) this.blocks.shift();
      if ((handsFree() && over) || held > LONGEST_S) onOver();
    };
    const microphone = await openMicrophone({ onBlock, onLost: onOver });
    if (this.ended) await microphone.close();
    else {
      this.microphone = microphone;
      showMicrophone("converse", true);
    }
    return !this.ended;
  }

  /** Close the microphone, and return the recording. */
  async end() {
    this.ended = true;
    showMicrophone("converse", false);
    await this.microphone?.close();
    return this.microphone && this.blocks.length ? { rate: this.microphone.rate, blocks: this.blocks } : undefined;
  }
}
