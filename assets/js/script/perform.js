// Redoing one sentence by acting it.

import { dialog } from "../kit/ask.js";
import { button, h } from "../kit/dom.js";
import { dropZone } from "../kit/drop.js";
import { recorder } from "../kit/recorder.js";
import { upload } from "../kit/server.js";

/**
 * If `act` fails, the dialog stays open and shows the error.
 * @param {{ number: number, written: string }} line
 * @param {(clip: { upload: string, name: string }) => Promise<unknown>} act
 * @param {(error: Error) => unknown} onLateFailure called if `act` fails after the dialog was closed
 */
export function askForPerformance(line, act, onLateFailure) {
  const status = h("p.studio-muted", { role: "status", hidden: true }, "Performing…");
  const take = async (/** @type {File} */ file) => {
    status.hidden = false;
    try {
      await act(await upload(file));
    } catch (error) {
      if (element.open) throw error;
      onLateFailure(error);
    } finally {
      status.hidden = true;
    }
    element.close();
  };
  const microphone = recorder(take, { tab: "script" });
  const close = button("Close", () => element.close());
  const element = dialog(
    `Perform sentence ${line.number}`,
    h(
      "div.studio-stack",
      {},
      h(
        "p.studio-muted",
        {},
        "Act these words, and the speaker's voice says them with your timing, stress and melody.",
      ),
      h("p.script-acted", { dir: "auto" }, line.written),
      microphone.element,
      dropZone({ label: "Or drop a clip here, or choose one" }, ([file]) => take(file)),
      status,
      h("div.studio-row.end", {}, close),
    ),
  );
  element.addEventListener("close", microphone.discard);
}
