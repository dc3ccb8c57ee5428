"""A loopback server that speaks vLLM's and vLLM-Omni's protocols, and fails on demand.

It holds no model. Speech is a tone whose pitch follows from the text and whose phase follows from
the seed. In live audio, a stretch at a steady level is the word for that level.
"""

import asyncio
import base64
import io
import json
import socket
import struct
import threading
import time
import zlib
from collections import deque
from contextlib import asynccontextmanager, suppress

import numpy as np
import soundfile
import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocketDisconnect

S_PER_CHAR, CHUNKS = 0.02, 4
ANSWER = ["It", " is", " a", " test\u2028.", "<|eot|>"]
STEP, DELAY_STEPS, RIGHT_PAD_STEPS, LEVEL = 1280, 6, 17, 100


def pitch(text):
    return 300 + 20 * (zlib.crc32(text.encode()) % 250)


def tone(text, seed=0, rate=24000):
    """As 16-bit samples."""
    time_s = np.arange(round(len(text) * S_PER_CHAR * rate)) / rate
    return (8000 * np.sin(2 * np.pi * pitch(text) * time_s + seed)).astype("<i2")


def _error(status, message):
    return {"error": {"message": message, "type": "Error", "param": None, "code": status}}


def _encoded(data):
    return base64.b64encode(data).decode()


def _header(rate, n_bytes=0xFFFFFFFF):
    form = struct.pack("<IHHIIHH", 16, 1, 1, rate, 2 * rate, 2, 16)
    sizes = struct.pack("<I", min(0xFFFFFFFF, n_bytes + 36)), struct.pack("<I", n_bytes)
    return b"RIFF" + sizes[0] + b"WAVEfmt " + form + b"data" + sizes[1]


class StandIn:
    """Each request takes the next of `faults`, if there is one.

    Before any output: an HTTP status, `stall`, or `html`. Halfway through it: `drop`, `freeze`,
    `end`, `error`, or `die`, which ends the whole server. Also `silent` and `endless`.
    A string that starts with `detail: ` is vLLM-Omni's 500 for a request that it cannot prepare.
    With `stage_dead`, the server is unhealthy, and its answers fail after their text.
    A realtime session can be `deaf`, or go `blank` after two words.
    `work_s` is the time that a request takes; with it, requests are served one at a time.
    """

    def __init__(self, model, *, key="", rate=24000, work_s=0.0, repeatable=True, port=0):
        self.model, self.key, self.rate, self.work_s = model, key, rate, work_s
        self.repeatable = repeatable
        self.faults, self.stage_dead = deque(), False
        # The model's length, and how many steps each realtime session took.
        self.max_model_len, self.sessions = 16384, []
        # (route, body) as received and as sent back, and the texts that were spoken to their end.
        self.requests, self.replies, self.spoken = [], [], []
        self.active = self.most_active = 0
        self._busy = asyncio.Lock()
        self._socket = socket.create_server(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = self._socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        routes = [
            Route("/health", lambda _: Response(status_code=503 if self.stage_dead else 200)),
            Route("/v1/models", self._models),
            Route("/v1/{route:path}", self._post, methods=["POST"]),
            WebSocketRoute("/v1/realtime", self._realtime),
        ]
        config = uvicorn.Config(Starlette(routes=routes), log_config=None, lifespan="off")
        self._server = uvicorn.Server(config)
        self._loop = asyncio.new_event_loop()
        serve = self._server.serve([self._socket])
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=(serve,))
        self._thread.daemon = True
        self._thread.start()
        while not self._server.started:
            time.sleep(0.002)

    def close(self):
        if not self._server.should_exit:
            self._loop.call_soon_threadsafe(self._die)
        self._thread.join(5)

    def _die(self):
        self._server.should_exit = True
        for listener in self._server.servers:
            listener.close()
        for connection in list(self._server.server_state.connections):
            connection.transport.abort()

    def _drop(self, request):
        for connection in list(self._server.server_state.connections):
            if connection.client == tuple(request.client):
                connection.transport.abort()

    def _admits(self, request):
        return not self.key or request.headers.get("authorization") == f"Bearer {self.key}"

    async def _models(self, request):
        if not self._admits(request):
            return JSONResponse({"error": "Unauthorized"}, 401)
        model = {"id": self.model, "root": "/models/folder", "max_model_len": self.max_model_len}
        body = {"object": "list", "data": [model]}
        self.replies.append(("models", body))
        return JSONResponse(body)

    @asynccontextmanager
    async def _working(self):
        self.active += 1
        self.most_active = max(self.most_active, self.active)
        try:
            if self.work_s:
                async with self._busy:
                    await asyncio.sleep(self.work_s)
            yield
        finally:
            self.active -= 1

    async def _until_left(self, request):
        while not await request.is_disconnected():
            await asyncio.sleep(0.01)

    async def _post(self, request):
        route = request.path_params["route"]
        if not self._admits(request):
            return JSONResponse({"error": "Unauthorized"}, 401)
        if "json" in request.headers["content-type"]:
            body = await request.json()
        else:
            async with request.form() as form:
                body = dict(form)
                heard = soundfile.info(io.BytesIO(await body.pop("file").read()))
        self.requests.append((route, body))
        if body["model"] != self.model:
            return JSONResponse(_error(404, f"The model `{body['model']}` does not exist."), 404)
        fault = self.faults.popleft() if self.faults else None
        if isinstance(fault, int):
            body = _error(fault, f"Failure {fault}.")
            self.replies.append(("error", body))
            return JSONResponse(body, fault)
        if fault and fault.startswith("detail: "):
            return JSONResponse({"detail": fault.removeprefix("detail: ")}, 500)
        if fault == "html":
            return Response("<html><body>Sign in to this network</body></html>")
        if fault == "stall":
            async with self._working():
                await self._until_left(request)
            return Response()
        if route == "audio/speech":
            return self._speech(request, body, fault)
        if route == "chat/completions":
            return self._chat(request, body, fault)
        data = json.dumps(self._transcript(route, body, heard.duration)).encode()
        return self._stream(request, [data[:9], data[9:]], fault, length=len(data))

    def _stream(self, request, blocks, fault, error=b"", length=None, text=None):
        async def send():
            async with self._working():
                for number, block in enumerate(blocks):
                    if number == len(blocks) // 2 and fault not in (None, "silent", "endless"):
                        # Let what was sent arrive first.
                        await asyncio.sleep(0.05)
                        if fault in ("drop", "die"):
                            self._die() if fault == "die" else self._drop(request)
                        if fault not in ("end", "error"):
                            await self._until_left(request)
                        yield error if fault == "error" else b""
                        return
                    if number == len(blocks) - 1 and text:
                        self.spoken.append(text)
                    yield block

        return StreamingResponse(send(), headers={"content-length": str(length)} if length else {})

    def _chunks(self, text, body, fault):
        seed = body.get("seed", 0) + (0 if self.repeatable else len(self.requests))
        samples = tone(text, seed, self.rate)
        samples = {"silent": samples[:100], "endless": np.tile(samples, 40)}.get(fault, samples)
        return [part.tobytes() for part in np.array_split(samples, CHUNKS)]

    def _speech(self, request, body, fault):
        chunks, text = self._chunks(body["input"], body, fault), body["input"]
        unfinished = fault == "endless" and body.get("task_type") == "Base"
        no_end = _error(500, "Qwen3-TTS Base did not emit codec EOS before its token budget.")
        if body.get("stream_format") != "sse":
            if unfinished:
                return JSONResponse(no_end, 500)
            n_bytes = sum(map(len, chunks))
            blocks = [_header(self.rate, n_bytes), *chunks]
            return self._stream(request, blocks, fault, length=44 + n_bytes, text=text)

        def event(kind, **fields):
            data = json.dumps({"type": f"speech.audio.{kind}", **fields})
            return f"event: speech.audio.{kind}\ndata: {data}\n\n".encode()

        form = body["response_format"]
        if form == "wav" and "Voxtral" in self.model:
            no_rate = _error(500, "First audio output must include sample rate metadata.")
            return self._stream(request, [event("error", **no_rate)], None)
        parts = [_header(self.rate), *chunks] if form == "wav" else chunks
        blocks = [event("delta", audio=_encoded(part), response_format=form) for part in parts]
        if unfinished:
            # Short of the studio's own limit, so that it reads as far as the error.
            return self._stream(request, [*blocks[:2], event("error", **no_end)], None)
        error = event("error", **_error(500, "The talker failed."))
        return self._stream(request, [*blocks, event("done")], fault, error, text=text)

    def _chat(self, request, body, fault):
        def chunk(choices, **more):
            data = {"id": "1", "created": 0, "model": self.model, "choices": choices, **more}
            self.replies.append(("chat", data))
            return f"data: {json.dumps(data, ensure_ascii=False)}\n\n".encode()

        def delta(modality, content, **more):
            return chunk([{"index": 0, "delta": {"content": content}, **more}], modality=modality)

        words, text = ANSWER[: body["max_tokens"]], None
        blocks = [delta("text", word, finish_reason=None) for word in words]
        if "audio" in body.get("modalities", ()):
            text = body["messages"][-1]["content"][-1].get("text", "An answer.")
            for part in self._chunks(text, body, fault):
                about = {"format": "pcm", "sample_rate_hz": self.rate, "channels": 1}
                about["frame_count"] = len(part) // 2
                blocks.append(delta("audio", _encoded(part), audio_metadata=about))
            # The text of a take to be spoken is over long before its audio.
            blocks = blocks[len(words) - 1 :] if fault and "seed" in body else blocks
        blocks.append(chunk([], usage={"completion_tokens": len(words)}))
        error = f"data: {json.dumps(_error(500, 'EngineCore died.'))}\n\ndata: [DONE]\n\n".encode()
        if self.stage_dead and text:
            return self._stream(request, [*blocks[: len(words)], error], None)
        return self._stream(request, [*blocks, b"data: [DONE]\n\n"], fault, error, text=text)

    def _transcript(self, route, form, seconds):
        reply = {"text": f" Heard {seconds:.2f} seconds."}
        if form["response_format"] == "verbose_json":
            segment = {"id": 0, "seek": 0, "start": 0.0, "end": seconds, "text": reply["text"]}
            segment |= {"temperature": 0.0, "tokens": [], "avg_logprob": 0, "compression_ratio": 1}
            language = form.get("language", "en")
            reply |= {"language": language, "duration": seconds, "segments": [segment]}
            self.replies.append((route, reply))
        return reply

    async def _realtime(self, client):
        if not self._admits(client):
            return await client.close()
        await client.accept()
        fault = self.faults.popleft() if self.faults else None

        async def send(kind, **fields):
            self.replies.append(("realtime", {"type": kind, **fields}))
            await client.send_json({"type": kind, **fields})

        await send("session.created")
        self.sessions.append(0)
        session = len(self.sessions) - 1
        samples, step, n_words = np.zeros(0, "<i2"), 0, 0
        named = started = final = False
        with suppress(WebSocketDisconnect, RuntimeError):
            while not (final and started):
                event = await client.receive_json()
                self.requests.append(("realtime", event))
                if event["type"] == "session.update":
                    named = event["model"] == self.model
                elif event["type"] == "input_audio_buffer.append":
                    samples = np.append(
                        samples, np.frombuffer(base64.b64decode(event["audio"]), "<i2")
                    )
                elif not named:
                    await send("error", error="Model not validated.", code="model_not_validated")
                elif final := event.get("final", False):
                    samples = np.pad(samples, (0, (RIGHT_PAD_STEPS + 1) * STEP))
                else:
                    started = True
                # One token a step, once the audio that the delay waits for is here.
                while (
                    started and fault != "stall" and (step + DELAY_STEPS + 1) * STEP < len(samples)
                ):
                    now, after = (round(samples[at * STEP] / LEVEL) for at in (step, step + 1))
                    word = f" w{now}" if now and now != after else ""
                    if fault == "deaf" or (fault == "blank" and n_words >= 2):
                        word = ""
                    self.sessions[session] = step + 1
                    await send("transcription.delta", delta=word)
                    step, n_words = step + 1, n_words + bool(word)
                    if n_words == 3 and fault:
                        await asyncio.sleep(0.05)
                        if fault == "error":
                            return await send("error", error="It failed.", code="processing_error")
                        return self._die() if fault == "die" else self._drop(client)
                final &= fault != "stall"
            await send("transcription.done", text="")
            await client.receive()
