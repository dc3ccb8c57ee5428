"""A loopback stand-in for the Hugging Face hub, with one repository and faults on request."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

COMMIT = "1" * 40


class Hub(ThreadingHTTPServer):
    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.fetched = files, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.status, self.garbled, self.stalls = 200, None, None
        self.stalled, self.released = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self.released.set()
        self.shutdown()
        self.server_close()


def _entry(name, data):
    digest = hashlib.sha256(data).hexdigest()
    lfs = {"oid": digest, "size": len(data), "pointerSize": 130}
    return {"type": "file", "path": name, "size": len(data), "oid": digest[:40], "lfs": lfs}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        name = path.rpartition("/")[2]
        if hub.status != 200:
            return self._head(hub.status, b"")
        if "/tree/" in path:
            data = json.dumps([_entry(*file) for file in hub.files.items()]).encode()
        elif path.startswith("/api/models/"):
            data = json.dumps({"id": "tests/tiny", "sha": COMMIT}).encode()
        elif (data := hub.files.get(name)) is None:
            return self._head(404, b"")
        self._head(200, data)
        if self.command == "HEAD":
            return
        hub.fetched += [name] * (name in hub.files)
        if name == hub.stalls:
            self.wfile.write(data[: len(data) // 2])
            hub.stalled.set()
            hub.released.wait()
        else:
            self.wfile.write(data[::-1] if name == hub.garbled else data)

    do_HEAD = do_GET

    def _head(self, status, data):
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()

    def log_message(self, *_):
        pass
