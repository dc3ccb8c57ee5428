// The browser's microphones, as 16-bit mono blocks at the device's own rate.

const FLUSH_MS = 1000;
const NONE = "No microphone was found. Connect one and try again.";
const BUSY = "The microphone could not be opened. Close other programs that use it and try again.";
const REASONS = {
  NotAllowedError:
    "The browser blocked the microphone. Allow it for this page, from the icon in the address bar, and try again.",
  NotFoundError: NONE,
  OverconstrainedError: "That microphone is no longer connected. Choose another.",
  NotReadableError: BUSY,
  AbortError: BUSY,
};

/** Each has `id` and `name`. Browsers list none until the user has allowed one. */
export async function listMicrophones() {
  const devices = (await navigator.mediaDevices?.enumerateDevices()) ?? [];
  return devices
    .filter((device) => device.kind === "audioinput" && device.label && device.deviceId !== "default")
    .map((device) => ({ id: device.deviceId, name: device.label }));
}

async function permitted(deviceId, echoCancellation) {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers allow a microphone only on localhost or over HTTPS. Open the studio at such an address.");
  }
  // Noise suppression is made for calls. It removes quiet sounds that a recogniser needs.
  /** @type {MediaTrackConstraints} */
  const audio = { echoCancellation, noiseSuppression: false, autoGainControl: false };
  if (deviceId) audio.deviceId = { exact: deviceId };
  try {
    return await navigator.mediaDevices.getUserMedia({ audio });
  } catch (error) {
    throw new Error(REASONS[error.name] ?? `The microphone could not be opened (${error.message}).`);
  }
}

/**
 * Open a microphone, from a click. It throws an error that is fit to show.
 * `onBlock` gets the audio, and `onLost` runs if the device goes away.
 * Returns `{ rate, close }`; `close` resolves once the last block has been delivered.
 * @param {{ deviceId?: string, echoCancellation?: boolean,
 *   onBlock: (buffer: ArrayBuffer, peak: number) => void, onLost: () => void }} options
 */
export async function openMicrophone({ deviceId, echoCancellation = false, onBlock, onLost }) {
  const stream = await permitted(deviceId, echoCancellation);
  const context = new AudioContext();
  const release = () => {
    for (const track of stream.getTracks()) track.stop();
    return context.close();
  };
  try {
    await context.audioWorklet.addModule(new URL("capture-worklet.js", import.meta.url));
  } catch {
    release();
    throw new Error("The studio did not answer. Check that it is still running.");
  }
  const node = new AudioWorkletNode(context, "capture", { numberOfOutputs: 0 });
  /** @type {Promise<void>} */
  const flushed = new Promise((resolve) => {
    node.port.onmessage = ({ data }) => {
      if (data.buffer.byteLength) onBlock(data.buffer, data.peak);
      if (data.last) resolve();
    };
  });
  const source = context.createMediaStreamSource(stream);
  source.connect(node);
  context.resume();
  stream.getAudioTracks()[0].onended = onLost;

  async function close() {
    node.port.postMessage("stop");
    // A suspended context never answers.
    await Promise.race([flushed, new Promise((resolve) => setTimeout(resolve, FLUSH_MS))]);
    source.disconnect();
    release();
  }
  return { rate: context.sampleRate, close };
}
