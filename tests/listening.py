"""Speech to listen to, and a client that speaks vLLM's realtime protocol."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import av
import numpy as np
import soundfile
from websockets.sync.client import connect

from studio.audio.clip import Audio
from studio.audio.resample import resample
from studio.tasks.listen.live import start_captions
from studio.tasks.listen.options import ListenOptions
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.speech import speak

RATE = 16000
# Named, because `auto` takes a larger model wherever one has been downloaded.
MODEL = "whisper-base"
THURSDAY = "Send it on Thursday."
TWO_LINES = "The morning train was late again. We walked home along the river."

_said = {}


def said(studio, text):
    """The text in Kokoro's voice, from its first sound to its last."""
    if text not in _said:
        audio = resample(Audio.join(speak(studio, SpeechOptions(model="kokoro"), text)), RATE)
        loud = np.flatnonzero(np.abs(audio.samples) > 0.01)
        _said[text] = Audio(audio.samples[loud[0] : loud[-1]], RATE)
    return _said[text]


def scene(studio, *parts):
    """Texts to say, seconds of silence and audio, one after another."""

    def sound(part):
        if isinstance(part, str):
            return said(studio, part)
        return part if isinstance(part, Audio) else Audio.silence(part, RATE)

    return Audio.join(map(sound, parts))


def wav(path, audio):
    soundfile.write(path, audio.samples, audio.rate, "PCM_16")
    return path


def blocks(audio, n_samples):
    for start in range(0, len(audio.samples), n_samples):
        yield Audio(audio.samples[start : start + n_samples], audio.rate)


@contextmanager
def captioning(studio, keep_recording=False, **options):
    """A captioner, and a list that its outputs join. Leaving the block finishes the stream."""
    options = ListenOptions(**{"model": MODEL, **options})
    captioner, outputs = start_captions(studio, options, keep_recording=keep_recording), []

    def collect():
        for output in captioner:
            outputs.append(output)

    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(collect)
        try:
            yield captioner, outputs
        finally:
            captioner.finish()
        reading.result()


class Realtime:
    """Everything received is kept in `events`."""

    def __init__(self, socket):
        self.socket, self.events = socket, []

    def send(self, kind, **fields):
        self.socket.send(json.dumps({"type": kind, **fields}))

    def start(self, **session):
        self.send("session.update", **{"model": MODEL, **session})
        self.send("input_audio_buffer.commit")

    def append(self, audio, n_samples=2048):
        for block in blocks(audio, n_samples):
            self.send(
                "input_audio_buffer.append", audio=base64.b64encode(block.to_pcm16()).decode()
            )

    def finish(self):
        self.send("input_audio_buffer.commit", final=True)
        return self.until("transcription.done")

    def receive(self):
        self.events.append(json.loads(self.socket.recv(timeout=120)))
        return self.events[-1]

    def until(self, kind):
        while (event := self.receive())["type"] != kind:
            assert event["type"] != "error", event
        return event


@contextmanager
def realtime(server):
    with connect(f"ws{server.removeprefix('http')}/v1/realtime", proxy=None) as socket:
        client = Realtime(socket)
        assert client.receive()["type"] == "session.created"
        yield client


def video(path, *tracks):
    """A moving picture, with an audio track for each `(language, audio)`."""
    with av.open(str(path), "w") as container:
        picture = container.add_stream("libvpx", rate=5, width=160, height=90)
        sounds = [container.add_stream("libopus", rate=RATE, layout="mono") for _ in tracks]
        for sound, (language, _) in zip(sounds, tracks, strict=True):
            sound.metadata["language"] = language
        for number in range(round(5 * max(audio.seconds for _, audio in tracks))):
            colour = np.full((90, 160, 3), (40, 8 * number % 256, 120), np.uint8)
            container.mux(picture.encode(av.VideoFrame.from_ndarray(colour, format="rgb24")))
        for sound, (_, audio) in zip(sounds, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(audio.samples[None], format="flt", layout="mono")
            frame.sample_rate, frame.pts = RATE, 0
            container.mux(sound.encode(frame))
        for stream in container.streams:
            container.mux(stream.encode(None))
    return path
