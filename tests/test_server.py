import asyncio
import socket
import struct
import sys
from contextlib import ExitStack, suppress

import httpx

from studio import server as serving
from studio.server import Server
from tests.support import wait_until


def answers(server):
    with suppress(httpx.TransportError):
        return httpx.get(f"{server.url}/health", trust_env=False).is_success


def test_callers_that_leave_at_once_do_not_close_the_port(fresh_studio):
    server, loops = Server(fresh_studio(), page=False), []

    @server._app.get("/loop")
    async def loop():
        loops.append(asyncio.get_running_loop())

    # These are reset while they wait to be accepted.
    for _ in range(5):
        with socket.create_connection(("127.0.0.1", server.port)) as caller:
            linger = struct.pack("hh" if sys.platform == "win32" else "ii", 1, 0)
            caller.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
    with server.running():
        httpx.get(f"{server.url}/loop", trust_env=False).raise_for_status()
    assert isinstance(loops[0], asyncio.SelectorEventLoop)


def test_more_callers_than_the_loop_can_hold_do_not_end_the_server(fresh_studio, monkeypatch):
    if sys.platform != "win32":
        monkeypatch.setattr(serving, "_MOST_CONNECTIONS", 20)
    server = Server(fresh_studio(), page=False)
    with server.running():
        with ExitStack() as stack:
            for _ in range(serving._MOST_CONNECTIONS + 30):
                last = stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 30))
            assert last.recv(1) == b""
        wait_until(lambda: answers(server))
