// Recording a clone's sample from the microphone.

import { withRetry } from "../kit/ask.js";
import { button, clock, guarded, h, noteBox } from "../kit/dom.js";
import { showMicrophone } from "../kit/microphone-sign.js";
import { silence } from "../kit/player.js";
import { openMicrophone } from "../microphone.js";

const LONGEST_S = 60;
const PROMPT =
  "Talk for ten seconds, or read this: “The morning train was late again, so I walked along " +
  "the river and watched the boats go by. By noon the fog had lifted.”";

/** @param {(file: File) => unknown} take its failure shows under the button */
export function recorder(take) {
  /** @type {{ blocks: ArrayBuffer[], rate: number, close: () => Promise<void> } | null} */
  let open = null;
  const [problem, level] = [noteBox(), h("meter", { ariaLabel: "Microphone level" })];
  const prompt = h("p.voices-prompt", {}, PROMPT);
  const toggle = button("", () => (open ? finish() : begin()));

  function show(/** @type {boolean} */ on) {
    showMicrophone("voices", on);
    level.hidden = prompt.hidden = !on;
    toggle.textContent = on ? "Stop recording" : "Record with the microphone";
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
      toggle.textContent = `Stop recording (${clock(seconds)})`;
      if (seconds >= LONGEST_S) finish();
    };
    silence();
    toggle.disabled = true;
    try {
      open = { blocks, ...(await openMicrophone({ onBlock, onLost: finish })) };
      show(true);
    } finally {
      toggle.disabled = false;
      toggle.focus();
    }
  });

  const finish = guarded(problem, async () => {
    if (!open) return;
    const { blocks, rate, close } = open;
    open = null;
    await close();
    show(false);
    const file = new File([wavHeader(new Blob(blocks).size, rate), ...blocks], "Your recording");
    await withRetry(problem, () => take(file));
  });

  show(false);
  return h("div.studio-stack", {}, h("div.studio-row", {}, toggle, level), prompt, problem);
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
