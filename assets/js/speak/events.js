// Asking for speech. The page is an ordinary client of /v1/audio/speech.

import { errorFrom, request } from "../kit/server.js";

/**
 * The route's events, up to and including the one that says it is done. A failure throws.
 * @param {Record<string, unknown>} body
 * @param {AbortSignal} signal
 */
export async function* speechEvents(body, signal) {
  const response = await request("/v1/audio/speech", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ ...body, response_format: "pcm", stream_format: "sse", store: true }),
    signal,
  });
  const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const read = await reader.read().catch(() => null);
    signal.throwIfAborted();
    if (!read || read.done) throw new Error("The studio stopped before the end of the take. Try again.");
    const blocks = (rest + read.value).split("\n\n");
    rest = blocks.pop() ?? "";
    for (const block of blocks) {
      const event = JSON.parse(block.slice("data: ".length));
      if (event.type === "error") throw errorFrom(event.error);
      yield event;
      if (event.type === "speech.audio.done") return;
    }
  }
}
