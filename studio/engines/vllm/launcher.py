"""Start a local vLLM server on loopback, check its health, restart it and stop it."""

import os
import re
import secrets
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import httpx

from studio.engines.base import Call
from studio.engines.protocols.server_spec import START_TIMEOUT_S, Launch
from studio.engines.vllm.supervisor import GRACE_S
from studio.errors import Cancelled, ModelUnavailable
from studio.files import write_text

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_PHASES = (
    (r"Loading \w+ checkpoint shards: +(\d+%)", r"Loading weights, \1"),
    (r"Starting to load model", "Loading weights"),
    (r"Dynamo bytecode transform|Compiling a graph", "Compiling"),
    (r"Capturing CUDA graphs.*?(\d+%)", r"Capturing graphs, \1"),
    (r"Loading weights took|KV cache size", "Warming up"),
    (r"Starting vLLM (API )?server", "Opening the server"),
)
_FAILURE = re.compile(r"\b\w*(?:Error|Exception): .+|\berror: .+|No module named .+")
# A healthy start logs exceptions too, such as those of optional packages that are missing.
_HARMLESS = re.compile(r"\b(?:DEBUG|INFO|WARNING)\b|\wWarning: ")
_STATUS_EVERY_S, _HEALTH_EVERY_S = 10, 2


class _ServerProcess:
    """One run of the server, under `supervisor.py`."""

    def __init__(self, launch: Launch, key: str) -> None:
        for path, text in launch.files.items():
            write_text(path, text)
        with socket.socket() as spare:
            spare.bind(("127.0.0.1", 0))
            port = spare.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self.began, self.ready, self.phase = time.monotonic(), False, "Starting vLLM"
        self._failures: deque[str] = deque(maxlen=20)
        print("Running:", *launch.command, "--port", port, file=sys.stderr)
        # Kernels that are compiled at run time need the environment's own ninja.
        tools = [str(Path(launch.command[0]).parent), os.environ.get("PATH", os.defpath)]
        self.supervisor = subprocess.Popen(
            [sys.executable, "-P", _SUPERVISOR, *launch.command, "--port", str(port)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            # The key stays off the command line, which other users of the machine can read.
            env={**os.environ, "PATH": os.pathsep.join(tools), **launch.env, "VLLM_API_KEY": key},
            text=True,
            errors="replace",
            # Outside the worker's process group, so that it survives a kill of that group and can
            # clean up.
            start_new_session=True,
        )
        self._reader = threading.Thread(target=self._relay, daemon=True)
        self._reader.start()
        self._stopping = threading.Event()
        threading.Thread(target=self._watch_health, daemon=True).start()

    def _relay(self) -> None:
        assert self.supervisor.stdout
        with self.supervisor.stdout as lines:
            for line in lines:
                if line.strip() and not (self.ready and "GET /health" in line):
                    sys.stderr.write(line)
                if (failure := _FAILURE.search(line)) and not _HARMLESS.search(line):
                    self._failures.append(failure[0].strip())
                for pattern, phase in () if self.ready else _PHASES:
                    if found := re.search(pattern, line):
                        self.phase = found.expand(phase)

    def health(self, timeout_s: float) -> Literal["healthy", "unhealthy", "silent"]:
        try:
            # Plain HTTP on loopback, so neither certificates nor proxies are wanted.
            reply = httpx.get(
                f"{self.url}/health", timeout=timeout_s, trust_env=False, verify=False
            )
        except httpx.ConnectError:
            return "unhealthy"
        except httpx.HTTPError:
            return "silent"
        return "healthy" if reply.is_success else "unhealthy"

    def _watch_health(self) -> None:
        """A server that loses a stage can leave its streams open for ever. Stopping it ends them.

        A server that is silent may only be busy, so it is left alone until a request fails.
        """
        while not self._stopping.wait(_HEALTH_EVERY_S) and self.supervisor.poll() is None:
            if self.ready and self.health(timeout_s=10) == "unhealthy":
                self.stop_as_unhealthy()

    def stop_as_unhealthy(self) -> None:
        if not self._stopping.is_set():
            print("The server is unhealthy, and will be replaced.", file=sys.stderr)
        self.stop()

    def cause(self) -> str:
        """Why it failed. vLLM's last error only points further up the log, so prefer another."""
        self._reader.join(2)
        telling = [text for text in self._failures if "root cause above" not in text]
        status = f"it exited with status {self.supervisor.returncode}"
        return (telling or [*self._failures] or [status])[-1][:400].rstrip(".")

    def stop(self) -> None:
        assert self.supervisor.stdin
        self._stopping.set()
        self.supervisor.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self.supervisor.wait(GRACE_S + 4)


class LocalServer:
    def __init__(self, name: str, launch: Launch, on_status: Callable[[str], None]) -> None:
        self.key = secrets.token_urlsafe(24)
        self._name, self._launch, self._on_status = name, launch, on_status
        self._lock = threading.Lock()
        self._run: _ServerProcess | None = None
        self._closed = False

    def url(self, call: Call) -> str:
        """Wait until a server answers, starting one if none is running."""
        with self._lock:
            if self._closed:
                raise Cancelled("The model is being unloaded.")
            if self._run is None or self._run.supervisor.poll() is not None:
                if self._run:
                    self._run.stop()
                self._run = _ServerProcess(self._launch, self.key)
            run = self._run
        if not run.ready:
            self._await(run, call)
        return run.url

    def recover(self) -> None:
        """After a failed request, stop the server if its engine has died or it has hung."""
        with self._lock:
            if (run := self._run) and run.ready and run.health(timeout_s=10) != "healthy":
                run.stop_as_unhealthy()

    def close(self) -> None:
        self._closed = True
        if self._run:
            self._run.stop()

    def _await(self, run: _ServerProcess, call: Call) -> None:
        said = None
        while run.health(timeout_s=2) != "healthy":
            waited_s = time.monotonic() - run.began
            if run.supervisor.poll() is not None:
                raise self._failed(run.cause())
            if waited_s > START_TIMEOUT_S:
                run.stop()
                raise self._failed(f"it was not ready after {START_TIMEOUT_S // 60} minutes")
            if said != (said := (run.phase, waited_s // _STATUS_EVERY_S)):
                self._on_status(f"{run.phase} ({waited_s:.0f} s)")
            call.cancelled.wait(min(1.0, 0.1 + waited_s / 20))
            call.check()
        run.ready = True

    def _failed(self, cause: str) -> ModelUnavailable:
        fix = "Its log is on the System tab."
        if re.search(r"(?i)out of memory|free memory|KV cache|cache blocks", cause):
            fix = f"Unload other models and close programs that use the GPU. {fix}"
        return ModelUnavailable(f"The vLLM server for {self._name} did not start: {cause}. {fix}")
