// One conversation over /studio/converse. The page stores the history, and sends it on each new connection.

const UPLOAD_BYTES = 1 << 20;
const WAIT_MS = 20;

/** @typedef {{ rate: number, blocks: ArrayBuffer[] }} Speech 16-bit samples */

export class Conversation {
  /**
   * @param {{ onEvent: (event: any) => void, onLost: () => void }} handlers `onEvent` gets only the latest question's events
   * @param {string[][]} exchanges the earlier questions and answers
   */
  constructor({ onEvent, onLost }, exchanges) {
    this.latest = 0;
    const scheme = location.protocol === "https:" ? "wss" : "ws";
    this.socket = new WebSocket(`${scheme}://${location.host}/studio/converse`);
    this.socket.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      if (event.id === this.latest || event.id === null) onEvent(event);
    };
    this.socket.onclose = onLost;
    this.socket.addEventListener("open", () => this.socket.send(JSON.stringify({ type: "resume", exchanges })));
  }

  /**
   * It throws if a file cannot be read.
   * @param {{ speech?: Speech, files: File[], text: string }} question with any settings
   */
  async ask({ speech, files, ...fields }) {
    const id = (this.latest += 1);
    for await (const message of messages(speech, files, { type: "ask", id, ...fields })) {
      // Waiting for each part to be sent keeps a large file out of memory.
      while (this.socket.readyState === WebSocket.CONNECTING || this.backedUp) {
        await new Promise((resolve) => setTimeout(resolve, WAIT_MS));
      }
      if (id !== this.latest || !this.open) return;
      this.socket.send(message);
    }
  }

  /**
   * Have the models load while the question is still being typed or said.
   * @param {object} fields
   */
  prepare(fields) {
    const send = () => this.socket.send(JSON.stringify({ type: "prepare", ...fields }));
    if (this.open) send();
    else this.socket.onopen = send;
  }

  get open() {
    return this.socket.readyState === WebSocket.OPEN;
  }

  get backedUp() {
    return this.open && this.socket.bufferedAmount > UPLOAD_BYTES;
  }

  stop() {
    this.latest += 1;
    if (this.open) this.socket.send(JSON.stringify({ type: "stop" }));
  }

  close() {
    this.socket.onclose = this.socket.onmessage = null;
    this.socket.close();
  }
}

/**
 * @param {Speech | undefined} speech
 * @param {File[]} files
 * @param {object} ask
 */
async function* messages(speech, files, ask) {
  if (speech) {
    yield JSON.stringify({ type: "speech", rate: speech.rate });
    yield* speech.blocks;
  }
  for (const file of files) {
    yield JSON.stringify({ type: "file", name: file.name });
    for (let at = 0; at < file.size; at += UPLOAD_BYTES) {
      yield await file.slice(at, at + UPLOAD_BYTES).arrayBuffer();
    }
  }
  yield JSON.stringify(ask);
}
