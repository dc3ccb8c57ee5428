// The browser's microphone, transcribed a phrase at a time over /v1/realtime. Nothing is stored.

import { call } from "../kit/server.js";
import { base64 } from "../live/realtime.js";
import { openMicrophone } from "../microphone.js";

const LOST = "The connection to the studio was lost. Check that it is still running.";

/**
 * Start listening, from a click. After `stop`, `done` resolves once the last phrase has been given.
 * @param {(phrase: string, language: string) => void} onPhrase
 * @param {(problem: string) => void} onProblem for a phrase that is lost, while listening goes on
 */
export async function listenForPhrases(onPhrase, onProblem) {
  /** @type {object[] | null} what is said before the socket is ready */
  let waiting = [];
  let [turns, cleared, closed] = [0, false, false];

  const send = (/** @type {object} */ event) => {
    if (waiting) waiting.push(event);
    else if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(event));
  };
  const stop = async () => {
    if (closed) return;
    closed = true;
    await microphone.close();
    send({ type: "input_audio_buffer.commit" });
    // Its answer shows that no more turns will begin.
    send({ type: "input_audio_buffer.clear" });
  };
  const microphone = await openMicrophone({
    onBlock: (buffer) => send({ type: "input_audio_buffer.append", audio: base64(buffer) }),
    onLost: stop,
  });
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/v1/realtime?intent=transcription`);

  const done = new Promise((resolve, reject) => {
    socket.onopen = () =>
      call("dictation/session", { rate: microphone.rate }).then((session) => {
        const events = [{ type: "session.update", session }, ...(waiting ?? [])];
        waiting = null;
        events.forEach(send);
      }, reject);
    socket.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      const kind = event.type.split(".").pop();
      if (kind === "committed") turns++;
      if (kind === "completed" || kind === "failed") turns--;
      if (kind === "completed" && event.transcript) onPhrase(event.transcript, event.languages[0]?.code ?? "");
      if (kind === "failed") onProblem(event.error.message);
      if (kind === "error" && event.error.code !== "input_audio_buffer_commit_empty")
        reject(new Error(event.error.message));
      cleared ||= kind === "cleared";
      if (cleared && !turns) resolve(undefined);
    };
    socket.onclose = () => reject(new Error(LOST));
  }).finally(() => {
    stop();
    socket.close();
  });
  return { stop, done };
}
