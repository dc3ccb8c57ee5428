// The form that starts a voice-over from a transcript, with its language or subtitles.

import { form } from "../kit/ask.js";
import { h, select } from "../kit/dom.js";
import { upload } from "../kit/server.js";

const ABOUT =
  "This makes a timed project on the Script tab, with a voice for each speaker. " +
  "Correct it there, make the audio, and export the video.";
const HOW = "Whisper translates into English. Other languages need a chat server or model, or your own subtitles.";

/**
 * @param {string} title
 * @param {[string, string][]} languages
 * @param {(values: Record<string, unknown>) => unknown} start
 */
export function askForVoiceOver(title, languages, start) {
  const to = select("Language to speak", [["The original language", ""], ...languages]);
  const file = h("input", { type: "file", accept: ".srt,.vtt" });
  const own = h("label.studio-field", {}, h("span", {}, "Your own translated subtitles, if you have them"), file);
  const act = async () => start({ to: to.input.value, ...(file.files[0] && (await upload(file.files[0]))) });
  const parts = [h("p", {}, ABOUT), to.element, h("p.studio-muted", {}, HOW), own];
  form(`A voice-over for “${title}”`, "Make the project", act, ...parts);
}
