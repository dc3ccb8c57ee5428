// Remembered speakers: asking to remember one, and the list in which they can be forgotten.

import { ask } from "../kit/ask.js";
import { button, checkbox, fold, h } from "../kit/dom.js";
import { call } from "../kit/server.js";

const ABOUT = "Only a speaker embedding is stored, on this computer. It holds no audio and makes no clone.";

/**
 * For the dialog that names a speaker. `apply` remembers them if the user asked for that.
 * @param {string} transcript
 * @param {string} speaker
 */
export function rememberChoice(transcript, speaker) {
  const [wanted, list] = [
    checkbox("Remember this speaker, to offer the name in later recordings"),
    rememberedSpeakers(),
  ];
  // The header reports a lost connection.
  list.refresh().catch(() => {});
  return {
    element: h("div.studio-stack", {}, wanted.element, h("p.studio-muted", {}, ABOUT), list.element),
    /** @param {string} name */
    apply: (name) => wanted.input.checked && call("speakers/remember", { transcript, speaker, name: name || " " }),
  };
}

/** The list, which is hidden while it is empty. */
export function rememberedSpeakers() {
  const rows = h("div.studio-stack");
  const element = Object.assign(fold("Remembered speakers", rows), { hidden: true });

  /** @param {string} name */
  function row(name) {
    const act = () => call("speakers/forget", { name }).finally(refresh);
    const detail = "Their embeddings are deleted. Transcripts keep the name.";
    const forget = button("Forget", () => void ask(`Forget ${name}?`, "Forget", act, { detail }), {
      ariaLabel: `Forget ${name}`,
    });
    return h("div.studio-row", {}, h("span.studio-words", { dir: "auto" }, name), forget);
  }

  async function refresh() {
    const names = await call("speakers/listed");
    rows.replaceChildren(...names.map(row));
    element.hidden = !names.length;
  }

  return { element, refresh };
}
