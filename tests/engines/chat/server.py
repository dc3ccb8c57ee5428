"""A loopback server that speaks OpenAI's streaming chat API from a script."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def event(content=None, finish=None):
    choice = {"index": 0, "delta": {"content": content}, "finish_reason": finish}
    return f"data: {json.dumps({'choices': [choice]}, ensure_ascii=False)}\r\n\r\n".encode()


def answer(*parts):
    return [*parts, event(finish="stop"), b"data: [DONE]\n\n"]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._reply([json.dumps({"data": [{"id": "first"}, {"id": "second"}]}).encode()])

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        script = self.server.script
        self._reply(script(body["messages"][-1]["content"]) if callable(script) else script)

    def _reply(self, script):
        self.send_response(self.server.status if self.command == "POST" else 200)
        self.end_headers()
        with suppress(OSError):
            for part in script:
                if isinstance(part, threading.Event):
                    part.wait(60)
                else:
                    self.wfile.write(event(part) if isinstance(part, str) else part)

    def log_message(self, *_):
        pass


@contextmanager
def chat_server(script, status=200):
    """A script holds text to stream, raw bytes, and events to wait for.

    It may be a function, which makes one from the last message.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.script, server.status, server.requests = script, status, []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
