// One live stream: a microphone sent to /v1/realtime, and the words that come back.

import { errorFrom } from "../kit/server.js";
import { openMicrophone } from "../microphone.js";

const LOST = "The connection to the studio was lost. Check that it is still running.";
const UNPLUGGED = "The microphone was disconnected.";
const UNSHARED = "The tab is no longer shared, or the microphone was disconnected.";

/** @param {ArrayBuffer} buffer */
export function base64(buffer) {
  return btoa(Array.from(new Uint8Array(buffer), (byte) => String.fromCharCode(byte)).join(""));
}

/**
 * Start listening, from a click. It throws a user-facing error if no microphone opens.
 *
 * `session` holds the fields of `session.update`. If it names a `device`, the studio records from
 * its own computer and the browser's microphone is not opened. Every handler is optional:
 *   onFinal(text)   text to append, which never changes
 *   onPartial(event)  `text` that may still change, `pause` at the end of an utterance, `backlog_s`
 *   onLevel(peak)     0 to 1, about twelve times a second
 *   onNotice(notice)
 *
 * Returns `{ stop, done, hasSound }`. `done` resolves with the `transcription.done` event after `stop`, or with
 * `transcription.labelling` if speakers are still being found, or rejects with a user-facing error.
 * `hasSound` stays false for a muted microphone.
 * @param {{ session: Record<string, any>, deviceId?: string, tab?: string } & Record<string, any>} wanted
 */
export async function listen({ session, deviceId, tab, ...handlers }) {
  // Events are queued here until the socket opens.
  /** @type {object[] | null} */
  let waiting = [];
  let socket, microphone, closing;
  const stream = { stop, hasSound: false };

  function send(event) {
    if (waiting) waiting.push(event);
    else if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(event));
  }

  function onBlock(buffer, peak) {
    onLevel(peak);
    send({ type: "input_audio_buffer.append", audio: base64(buffer) });
  }

  function onLevel(peak) {
    stream.hasSound ||= peak > 0;
    handlers.onLevel?.(peak);
  }

  function onLost() {
    handlers.onNotice?.({ code: "input_lost", message: tab ? UNSHARED : UNPLUGGED });
    stop();
  }

  function stop() {
    if (closing) return done;
    closing = Promise.resolve(microphone?.close()).then(() => send({ type: "input_audio_buffer.commit", final: true }));
    return done;
  }

  if (!session.device) microphone = await openMicrophone({ deviceId, tab, onBlock, onLost });

  socket = new WebSocket(`${location.protocol === "https:" ? "wss" : "ws"}://${location.host}/v1/realtime`);
  socket.onopen = () => {
    const opening = [
      { type: "session.update", ...session, sample_rate: microphone?.rate, channels: microphone?.channels },
      { type: "input_audio_buffer.commit" },
    ];
    const events = [...opening, ...(waiting ?? [])];
    waiting = null;
    events.forEach(send);
  };

  const done = new Promise((resolve, reject) => {
    const receivers = {
      "transcription.delta": (event) => handlers.onFinal?.(event.delta),
      "transcription.partial": (event) => handlers.onPartial?.(event),
      "transcription.notice": (event) => handlers.onNotice?.(event.details),
      "input_audio_buffer.level": (event) => onLevel(event.peak),
      "transcription.labelling": resolve,
      "transcription.done": resolve,
      error: (event) =>
        reject(Object.assign(errorFrom({ ...event, message: event.error }), { transcriptId: event.transcript_id })),
    };
    socket.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      receivers[event.type]?.(event);
    };
    socket.onclose = () => reject(new Error(LOST));
  }).finally(() => {
    closing ??= microphone?.close();
    socket.close();
  });

  return Object.assign(stream, { done });
}
