// The one poller. It asks the studio again for as long as something is running.

import { Offline } from "./server.js";

/**
 * Returns `refresh`, which asks at once and throws if that fails. An outdated answer is dropped.
 * @template T
 * @param {object} given
 * @param {() => Promise<T>} given.ask
 * @param {(answer: T) => unknown} given.show
 * @param {(answer: T) => unknown} given.busy whether to ask again
 * @param {(error: Error) => unknown} [given.onError] for a repeat that fails, unless the studio is only offline
 * @param {number} [given.everyMs]
 */
export function poller({ ask, show, busy, onError = () => {}, everyMs = 700 }) {
  let [timer, turn, repeating] = [0, 0, false];

  function schedule() {
    const again = () => refresh().catch((error) => error instanceof Offline || onError(error));
    if (repeating) timer = setTimeout(again, everyMs);
  }

  async function refresh() {
    const mine = ++turn;
    clearTimeout(timer);
    const answer = await ask().catch((error) => {
      if (mine === turn && error instanceof Offline) schedule();
      throw error;
    });
    if (mine !== turn) return;
    repeating = Boolean(busy(answer));
    schedule();
    await show(answer);
  }

  return refresh;
}
