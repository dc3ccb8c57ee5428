// Endpointing by level: detects when someone has spoken and then paused.

const QUIETEST_SPEECH = 0.015;
const ABOVE_ROOM = 3;
// The noise floor is the level of the quietest block in this many seconds.
const ROOM_S = 4;
// Anything shorter is a knock or a click.
const SHORTEST_SPEECH_S = 0.2;
const PAUSE_S = 1;

export class Turn {
  /** @type {number[]} */
  levels = [];
  loud = 0;
  quiet = 0;

  get started() {
    return this.loud >= SHORTEST_SPEECH_S;
  }

  /**
   * Take one block. Returns whether the turn is over.
   * @param {number} peak
   * @param {number} seconds
   */
  push(peak, seconds) {
    // Exact zeros come from a device that is still starting, not from the room.
    if (peak) this.levels = [...this.levels.slice(-ROOM_S / seconds), peak];
    if (peak > Math.max(QUIETEST_SPEECH, ABOVE_ROOM * Math.min(...this.levels))) {
      this.loud += seconds;
      this.quiet = 0;
    } else {
      this.quiet += seconds;
    }
    if (this.quiet < PAUSE_S) return false;
    if (!this.started) this.loud = 0;
    return this.started;
  }
}
