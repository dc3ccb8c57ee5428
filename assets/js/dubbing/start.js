// The form that starts a voice-over from a transcript, with its language or subtitles.

import { form } from "../kit/ask.js";
import { checkbox, h, select } from "../kit/dom.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { call, upload } from "../kit/server.js";

const ABOUT =
  "This makes a timed project, with a voice for each speaker. Check its lines, make the audio, and export the video.";

/**
 * @param {{ id: string, title: string }} transcript
 * @param {[string, string][]} languages
 * @param {(values: Record<string, unknown>) => unknown} start
 */
export function askForVoiceOver({ id, title }, languages, start) {
  const to = select("Language to speak", [["The original language", ""], ...languages]);
  const file = h("input.dubbing-file", { type: "file", accept: ".srt,.vtt" });
  const own = h("label.studio-field", {}, h("span", {}, "Your own translated subtitles, if you have them"), file);
  const recording = checkbox("Translate the recording with Whisper, without my corrections");
  const [how, missing] = [h("p.studio-muted"), noteBox()];
  let turn = 0;

  const preview = guarded(missing, async () => {
    const [mine, values] = [++turn, { transcript: id, to: to.input.value, from_recording: recording.input.checked }];
    const outlook = await call("dubbing/outlook", values);
    if (mine !== turn) return;
    const subtitled = file.files.length > 0;
    how.textContent = subtitled ? "Your subtitles are spoken as they are." : outlook.how;
    recording.element.hidden = subtitled || !outlook.choice;
    note(missing, [outlook.voice, !subtitled && outlook.translator], "warning");
  });
  to.input.onchange = recording.input.onchange = file.onchange = preview;
  recording.element.hidden = true;
  preview();

  async function act() {
    const subtitles = file.files[0] && (await upload(file.files[0], { document: true }));
    await start({ to: to.input.value, from_recording: recording.input.checked, ...subtitles });
  }
  const parts = [h("p", {}, ABOUT), to.element, how, missing, recording.element, own];
  form(`A voice-over for “${title}”`, "Make the project", act, ...parts);
}
