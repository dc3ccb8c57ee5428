// Recording a clip from the microphone.

import { openMicrophone } from "../microphone.js";
import { withRetry } from "./ask.js";
import { button, clock, h, relabel } from "./dom.js";
import { showMicrophone } from "./microphone-sign.js";
import { guarded, noteBox } from "./notice.js";
import { silence } from "./player.js";

/**
 * @param {(file: File) => unknown} take its failure shows under the button
 * @param {{ tab: string, prompt?: HTMLElement, longest?: number }} wanted `prompt` shows while it records
 */
export function recorder(take, { tab, prompt, longest = 60 }) {
  /** @type {{ blocks: ArrayBuffer[], rate: number, close: () => Promise<void> } | null} */
  let open = null;
  const [problem, level] = [noteBox(), h("meter", { ariaLabel: "Microphone level" })];
  const toggle = button("", () => (open ? finish() : begin()));
  // Leaving the page would drop the recording.
  const askFirst = (/** @type {Event} */ event) => event.preventDefault();

  function show(/** @type {boolean} */ on) {
    showMicrophone(tab, on);
    level.hidden = !on;
    if (prompt) prompt.hidden = !on;
    relabel(toggle, on ? "Stop recording" : "Record with the microphone", on ? "stop" : "microphone");
    (on ? addEventListener : removeEventListener)("beforeunload", askFirst);
    toggle.classList.toggle("danger", on);
  }

  const begin = guarded(problem, async () => {
    /** @type {ArrayBuffer[]} */
    const blocks = [];
    let seconds = 0;
    const onBlock = (/** @type {ArrayBuffer} */ buffer, /** @type {number} */ peak) => {
      blocks.push(buffer);
      if (!open) return;
      seconds += buffer.byteLength / 2 / open.rate;
      level.value = Math.sqrt(peak);
      relabel(toggle, `Stop recording (${clock(seconds)})`, "stop");
      if (seconds >= longest) finish();
    };
    silence();
    open = { blocks, ...(await openMicrophone({ onBlock, onLost: finish })) };
    show(true);
    // Its dialog may have closed while the browser asked for permission.
    if (!toggle.isConnected) await discard();
  });

  async function discard() {
    if (!open) return;
    const { close } = open;
    open = null;
    await close();
    show(false);
  }

  const finish = guarded(problem, async () => {
    if (!open) return;
    const { blocks, rate } = open;
    await discard();
    const file = new File([wavHeader(new Blob(blocks).size, rate), ...blocks], "Your recording");
    await withRetry(problem, () => take(file));
  });

  show(false);
  return { element: h("div.studio-stack", {}, h("div.studio-row", {}, toggle, level), prompt, problem), discard };
}

/**
 * @param {number} size in bytes
 * @param {number} rate
 */
function wavHeader(size, rate) {
  const text = (/** @type {string} */ letters) => new TextEncoder().encode(letters);
  const [pcmMono, sixteenBits] = [0x00010001, 0x00100002];
  const format = Uint32Array.of(16, pcmMono, rate, 2 * rate, sixteenBits);
  const riff = [text("RIFF"), Uint32Array.of(36 + size), text("WAVEfmt "), format];
  return new Blob([...riff, text("data"), Uint32Array.of(size)]);
}
