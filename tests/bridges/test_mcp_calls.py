"""MCP calls that are slow, cancelled or terminated, against a server that answers on demand."""

import asyncio
import json
import os
import queue
import select
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from mcp.server.mcpserver.exceptions import ToolError

from studio.audio import devices
from studio.bridges import mcp, mcp_calls
from tests.support import wait_until


@pytest.fixture
def slow():
    """A server that holds each request until `release` is set, or its client disconnects."""
    state = SimpleNamespace(
        requests=queue.Queue(), release=threading.Event(), left=threading.Event()
    )

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            state.requests.put(self.rfile.read(int(self.headers["Content-Length"])))
            while not state.release.is_set():
                if select.select([self.connection], [], [], 0.01)[0]:
                    return state.left.set()
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 6\r\n\r\nresult")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}"
        address = SimpleNamespace(url=state.url, headers={})
        state.tools = mcp.Tools(SimpleNamespace(address=lambda: address))
        yield state
        state.tools.close()
        server.shutdown()


def at_once(call):
    """The answer of a call whose time is up immediately."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mcp_calls, "ANSWER_WITHIN_S", 0)
        return asyncio.run(call)


def test_a_repeated_call_collects_the_running_transcription(slow, tmp_path):
    (path := tmp_path / "talk.wav").write_bytes(b"audio")
    for _ in range(2):
        assert "again with the same arguments" in at_once(slow.tools.transcribe(str(path)))
    slow.release.set()
    assert asyncio.run(slow.tools.transcribe(str(path))) == "result"
    assert slow.requests.qsize() == 1


def test_speech_outlasts_its_call_until_it_is_stopped(slow, monkeypatch):
    played = []
    monkeypatch.setattr(devices, "play", played.extend)
    assert "still being said" in at_once(slow.tools.speak("First."))
    slow.requests.get(timeout=30)
    asyncio.run(slow.tools.speak(""))
    assert slow.left.wait(30)
    assert "still being said" in at_once(slow.tools.speak("Second."))
    slow.release.set()
    assert [len(audio.samples) for audio in wait_until(lambda: played)] == [3]


def test_a_cancelled_call_stops_the_studio_s_work_and_writes_nothing(slow, tmp_path):
    async def cancel():
        call = asyncio.create_task(slow.tools.speak("Text.", str(tmp_path / "a.wav")))
        await asyncio.to_thread(slow.requests.get, timeout=30)
        call.cancel()

    asyncio.run(cancel())
    assert slow.left.wait(30)
    assert list(tmp_path.iterdir()) == []


def test_a_file_created_during_the_call_is_not_overwritten(slow, tmp_path):
    path = tmp_path / "a.wav"
    assert "still being made" in at_once(slow.tools.speak("Text.", str(path)))
    slow.requests.get(timeout=30)
    path.write_text("mine")
    slow.release.set()
    with pytest.raises(ToolError, match="never overwritten"):
        asyncio.run(slow.tools.speak("Text.", str(path)))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to handle")
def test_termination_leaves_no_file(slow, tmp_path):
    script = (
        "import sys, types; from studio.bridges import mcp;"
        "address = types.SimpleNamespace(url=sys.argv[1], headers={});"
        "mcp.StudioLocator.address = lambda _: address;"
        "mcp.serve()"
    )
    client = {"capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    speak = {"name": "speak", "arguments": {"text": "Text.", "path": str(tmp_path / "a.wav")}}
    messages = [
        {"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18", **client}},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": speak},
    ]
    command = [sys.executable, "-c", script, slow.url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as process:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
        slow.requests.get(timeout=90)
        process.terminate()
        assert process.wait(30) == -signal.SIGTERM
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has the variable")
def test_the_runtime_folder_is_found_unless_it_is_given(tmp_path, monkeypatch):
    (folder := tmp_path / str(os.getuid())).mkdir()
    monkeypatch.setenv("XDG_RUNTIME_DIR", "given")
    mcp.default_runtime_dir(tmp_path)
    assert os.environ.pop("XDG_RUNTIME_DIR") == "given"
    mcp.default_runtime_dir(tmp_path)
    assert os.environ["XDG_RUNTIME_DIR"] == str(folder)
