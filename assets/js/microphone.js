// The browser's microphones and tab audio, as 16-bit blocks at the device's own rate.

const FLUSH_MS = 1000;
const NONE = "No microphone was found. Connect one and try again.";
const BUSY = "The microphone could not be opened. Close other programs that use it and try again.";
const NOT_SHARED = "No tab was shared. Start again, and choose the tab to caption.";
const NO_TAB_SOUND =
  "That was shared without its sound. In Chrome or Edge, choose a tab and switch on sharing its audio. " +
  "Firefox and Safari share no sound.";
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

async function sharedTab() {
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  // Browsers share audio only together with video. The video is not used.
  const wanted = { audio, video: { displaySurface: "browser", frameRate: 1 }, systemAudio: "include" };
  const stream = await navigator.mediaDevices.getDisplayMedia(wanted).catch((error) => {
    throw new Error(error.name === "NotAllowedError" ? NOT_SHARED : `The tab could not be shared (${error.message}).`);
  });
  if (stream.getAudioTracks().length) return stream;
  shut([stream]);
  throw new Error(NO_TAB_SOUND);
}

/** @param {MediaStream[]} streams */
function shut(streams) {
  for (const track of streams.flatMap((stream) => stream.getTracks())) track.stop();
}

/**
 * Open a microphone, from a click. It throws a user-facing error.
 * `onBlock` gets the audio, and `onLost` runs if the device goes away.
 * `tab` has the user choose a tab, to be heard `alone` or `mixed`: as a second channel after the microphone.
 * Returns `{ rate, channels, close }`; `close` resolves once the last block has been delivered.
 * @param {{ deviceId?: string, echoCancellation?: boolean, tab?: string,
 *   onBlock: (buffer: ArrayBuffer, peak: number) => void, onLost: () => void }} options
 */
export async function openMicrophone({ deviceId, echoCancellation = false, tab, onBlock, onLost }) {
  const streams = tab ? [await sharedTab()] : [];
  try {
    // Otherwise the microphone would hear the tab a second time, from the speakers.
    if (tab !== "alone") streams.unshift(await permitted(deviceId, echoCancellation || Boolean(tab)));
  } catch (error) {
    shut(streams);
    throw error;
  }
  const context = new AudioContext();
  const release = () => {
    shut(streams);
    return context.close();
  };
  try {
    await context.audioWorklet.addModule(new URL("capture-worklet.js", import.meta.url));
  } catch {
    release();
    throw new Error("The studio did not answer. Check that it is still running.");
  }
  const node = new AudioWorkletNode(context, "capture", { numberOfInputs: streams.length, numberOfOutputs: 0 });
  /** @type {Promise<void>} */
  const flushed = new Promise((resolve) => {
    node.port.onmessage = ({ data }) => {
      if (data.buffer.byteLength) onBlock(data.buffer, data.peak);
      if (data.last) resolve();
    };
  });
  const sources = streams.map((stream) => context.createMediaStreamSource(stream));
  for (const [input, source] of sources.entries()) source.connect(node, 0, input);
  context.resume();
  for (const stream of streams) stream.getAudioTracks()[0].onended = onLost;

  async function close() {
    node.port.postMessage("stop");
    // A suspended context never answers.
    await Promise.race([flushed, new Promise((resolve) => setTimeout(resolve, FLUSH_MS))]);
    for (const source of sources) source.disconnect();
    release();
  }
  return { rate: context.sampleRate, channels: streams.length, close };
}
