// Runs on the audio thread: mixes each input to mono, and posts them interleaved as 16-bit blocks.

const BLOCK_S = 0.08;

class Capture extends AudioWorkletProcessor {
  constructor({ numberOfInputs }) {
    super();
    this.block = new Int16Array(Math.round(sampleRate * BLOCK_S) * numberOfInputs);
    this.filled = 0;
    this.peak = 0;
    this.stopped = false;
    // The only message is "stop". The part-filled block holds the end of the last word.
    this.port.onmessage = () => {
      this.stopped = true;
      this.post();
    };
  }

  post() {
    const { buffer } = this.block.slice(0, this.filled);
    this.port.postMessage({ buffer, peak: this.peak, last: this.stopped }, [buffer]);
    this.filled = 0;
    this.peak = 0;
  }

  process(inputs) {
    if (this.stopped) return false;
    const length = Math.max(...inputs.map((channels) => channels[0]?.length ?? 0));
    for (let i = 0; i < length; i++) {
      for (const channels of inputs) {
        let sum = 0;
        for (const channel of channels) sum += channel[i];
        const sample = Math.max(-1, Math.min(1, sum / (channels.length || 1)));
        this.peak = Math.max(this.peak, Math.abs(sample));
        this.block[this.filled++] = Math.round(sample * 32767);
      }
      if (this.filled === this.block.length) this.post();
    }
    return true;
  }
}

registerProcessor("capture", Capture);
