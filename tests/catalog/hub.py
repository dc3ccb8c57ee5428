"""A loopback stand-in for the Hugging Face hub, with one repository and faults on request."""

import hashlib
import json
import select
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import parse_qs, unquote, urlsplit

COMMIT, LATER = "1" * 40, "2" * 40


class _Running:
    daemon_threads = True

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


class Hub(_Running, ThreadingHTTPServer):
    """A `.bin` is a large file, which the hub keeps in Xet. `fetched` has names and offsets."""

    def __init__(self, files):
        self.commits, self.refs = {COMMIT: files}, {"main": COMMIT}
        self.fetched, self.tokens = [], set()
        self.status, self.garbled, self.stalls, self.drops = 200, None, None, None
        self.ranges, self.storage, self.on_fetch = True, None, lambda: None
        self.stalled, self.released = threading.Event(), threading.Event()
        # Like a mirror's, its links to a listing's next page name `upstream`.
        self.page_size, self.upstream, self.listed = 1000, self, []
        self.bad_token, self.private, self.stalls_listing = None, False, False
        # The kind of request that is rate-limited, and for how long after the first one.
        self.limited, self.limit_s, self.limit_ends, self.n_limited = None, 1, None, 0
        super().__init__(_Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def push(self, files):
        self.commits[LATER], self.refs["main"] = self.commits[COMMIT] | files, LATER

    def stop(self):
        self.released.set()
        super().stop()


def _entry(name, data):
    git_id = hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()
    entry = {"type": "file", "path": name, "size": len(data), "oid": git_id}
    if name.endswith(".bin"):
        digest = hashlib.sha256(data).hexdigest()
        entry |= {"lfs": {"oid": digest, "size": len(data), "pointerSize": 130}, "xetHash": digest}
    return entry


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path).removeprefix("/api/models")
        hub.tokens.add(self.headers["Authorization"])
        _, _, _, kind, revision, *rest = (
            path + ("/revision/main" if path.count("/") < 3 else "")
        ).split("/")
        self.commit = hub.refs.get(revision, revision)
        token = self.headers["Authorization"]
        if hub.status != 200:
            self._answer(hub.status)
        elif token == f"Bearer {hub.bad_token}" or (hub.private and not token):
            self._answer(401)
        elif kind == hub.limited and self._within_limit_window():
            hub.n_limited += 1
            self._answer(429, RateLimit=f'"api";r=0;t={hub.limit_s}')
        elif (files := hub.commits.get(self.commit)) is None:
            self._answer(404, **{"X-Error-Code": "RevisionNotFound"})
        elif kind == "revision":
            self._answer(200, json.dumps({"id": "tests/tiny", "sha": self.commit}).encode())
        elif kind == "tree":
            self._tree("/".join([*rest, ""]), files)
        elif hub.storage:
            self._answer(302, Location=hub.storage.url + self.path)
        else:
            self._file(name := "/".join(rest), files[name])

    do_HEAD = do_GET

    def _within_limit_window(self):
        hub = self.server
        hub.limit_ends = hub.limit_ends or time.monotonic() + hub.limit_s
        return time.monotonic() < hub.limit_ends

    def _tree(self, folder, files):
        hub, url = self.server, urlsplit(self.path)
        if hub.stalls_listing:
            hub.released.wait()
            return
        query = parse_qs(url.query)
        assert query["recursive"] == ["true"]
        start = int(query.get("cursor", [0])[0])
        hub.listed.append((folder, start))
        entries = [_entry(*file) for file in files.items() if file[0].startswith(folder)]
        if not entries:
            self._answer(404, **{"X-Error-Code": "EntryNotFound"})
            return
        end = start + hub.page_size
        link = f'<{hub.upstream.url}{url.path}?recursive=true&cursor={end}>; rel="next"'
        headers = {"Link": link} if end < len(entries) else {}
        self._answer(200, json.dumps(entries[start:end]).encode(), **headers)

    def _file(self, name, data):
        hub, entry = self.server, _entry(name, data)
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if hub.ranges else 0
        if self.command == "GET":
            hub.fetched.append((name, start))
            hub.on_fetch()
        body = (data[::-1] if name == hub.garbled else data)[start:]
        sent = {hub.stalls: len(body) // 2, hub.drops: len(data) // 4}.get(name)
        self._answer(206 if start else 200, body, sent, ETag=entry.get("lfs", entry)["oid"])
        if name == hub.stalls:
            hub.stalled.set()
            hub.released.wait()

    def _answer(self, status, body=b"", sent=None, **headers):
        self.send_response(status)
        for header in {
            "Content-Length": len(body),
            "X-Repo-Commit": self.commit,
            **headers,
        }.items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:sent])

    def log_message(self, *_):
        pass


class Socks(_Running, ThreadingTCPServer):
    """A SOCKS 5 proxy that leads to one hub, whatever it is asked for."""

    def __init__(self, hub):
        self.hub, self.used = hub, False
        super().__init__(_Tunnel)


class _Tunnel(StreamRequestHandler):
    def handle(self):
        self.server.used = True
        for reply in (b"\5\0", b"\5\0\0\1" + bytes(6)):
            self.request.recv(512)
            self.request.sendall(reply)
        with socket.create_connection(self.server.hub.server_address) as hub:
            other = {hub: self.request, self.request: hub}
            while data := (end := select.select(other, [], [])[0][0]).recv(65536):
                other[end].sendall(data)
