"""A client of `/v1/audio/speech/stream`."""

import json
from contextlib import contextmanager

from websockets.sync.client import connect

TONE = {"type": "session.config", "model": "scripted"}
DONE = {"type": "input.done"}


def text(words):
    return {"type": "input.text", "text": words}


class Client:
    def __init__(self, socket):
        self.socket = socket

    def send(self, *messages):
        for message in messages:
            self.socket.send(json.dumps(message))

    def until(self, kind):
        """The frames up to the first of this type. A binary one gets the type `bytes`."""
        frames = []
        while not frames or frames[-1]["type"] != kind:
            frame = self.socket.recv(60)
            is_audio = isinstance(frame, bytes)
            frames.append({"type": "bytes", "data": frame} if is_audio else json.loads(frame))
        return frames


@contextmanager
def speech_socket(api):
    url = f"{str(api.base_url).replace('http', 'ws').rstrip('/')}/v1/audio/speech/stream"
    with connect(url, max_size=None, max_queue=None, proxy=None) as socket:
        yield Client(socket)
