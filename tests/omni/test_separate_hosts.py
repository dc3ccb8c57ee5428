"""The manual's recipe for stages on separate machines.

Each host is a network namespace with its own shared memory, and the two have one link between them.
"""

import ctypes.util
import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

from studio.audio.decode import decode
from studio.engines.vllm import supervisor
from tests.omni.environment import TARGET
from tests.omni.on_cpu import launch_of, studio_serving
from tests.omni.served import SENTENCE, is_sound
from tests.support import ROOT, need, wait_until

MODEL, KEY = "qwen3-tts-0.6b-customvoice-vllm", "secret"
HEAD, OTHER = "10.0.0.1", "10.0.0.2"
URL = f"http://{HEAD}:8091"
_HOLD = "mount -t tmpfs none /dev/shm && ip link set lo up && echo ready && exec cat"


class Host:
    def __init__(self, address, stack, folder, beside=None):
        self.address, self._stack, self._log = address, stack, folder / f"{address}.log"
        # Both share one user namespace, in which they may be linked without being root.
        start = [*beside.enter, "unshare"] if beside else ["unshare", "--map-root-user"]
        holder = self._open([*start, "--net", "--mount", "sh", "-c", _HOLD], stdout=subprocess.PIPE)
        need(holder.stdout.readline(), "this system does not allow user namespaces")
        self.pid = holder.pid
        self.enter = ["nsenter", f"--target={self.pid}", "--user", "--preserve-credentials"]
        self.enter += ["--net", "--mount", f"--wd={ROOT}"]

    def _open(self, command, **options):
        """The process ends when its input is closed."""
        process = subprocess.Popen(command, stdin=subprocess.PIPE, **options)
        return self._stack.enter_context(process)

    def run(self, *command, env=None):
        return subprocess.run([*self.enter, *map(str, command)], env=env).returncode == 0

    def start(self, *command, env=None):
        log = self._stack.enter_context(self._log.open("a"))
        supervised = [*self.enter, sys.executable, "-P", supervisor.__file__, *command]
        return self._open(supervised, stdout=log, stderr=log, env=env, start_new_session=True)

    @property
    def log(self):
        return self._log.read_text(errors="replace")


@pytest.fixture
def hosts(tmp_path):
    need(all(map(shutil.which, ("ip", "unshare", "nsenter"))), "install iproute2 and util-linux")
    need(ctypes.util.find_library("ibverbs"), "Mooncake needs libibverbs1, even for TCP")
    with ExitStack() as stack:
        head = Host(HEAD, stack, tmp_path)
        other = Host(OTHER, stack, tmp_path, beside=head)
        assert head.run(*f"ip link add eth0 type veth peer name eth0 netns {other.pid}".split())
        for host in (head, other):
            assert host.run("ip", "address", "add", f"{host.address}/24", "dev", "eth0")
            assert host.run("ip", "link", "set", "eth0", "up")
        yield head, other


def start_stage(host, launch, folder, *flags):
    ((shown, text),) = launch.files.items()
    extra = {
        "host": host.address,
        "master": f"{HEAD}:50051",
        "metadata_server": f"http://{HEAD}:8080/metadata",
    }
    connector = {"name": "MooncakeStoreConnector", "extra": extra}
    overlay = folder / f"{host.address}.yaml"
    # This connector crashes the receiving stage if chunks are streamed through it.
    changes = {"async_chunk": False, "connectors": {"connector_of_shared_memory": connector}}
    overlay.write_text(json.dumps(json.loads(text) | changes))
    command = [str(overlay) if part == str(shown) else part for part in launch.command]
    command += ["--omni-master-address", HEAD, "--omni-master-port", "26000", *flags]
    env = {**os.environ, **launch.env, "VLLM_HOST_IP": host.address, "VLLM_API_KEY": KEY}
    return host.start(*command, env=env)


@pytest.mark.part("separate-hosts")
def test_the_talker_on_one_host_and_the_vocoder_on_another(hosts, tmp_path):
    head, other = hosts
    with studio_serving(MODEL, tmp_path / "launcher") as studio:
        launch = launch_of(studio, MODEL)
    running = [
        head.start(TARGET / "bin" / "mooncake_master", "--enable_http_metadata_server=true"),
        start_stage(head, launch, tmp_path, "--stage-id", "0", "--host", HEAD, "--port", "8091"),
        start_stage(other, launch, tmp_path, "--stage-id", "1", "--headless"),
    ]

    def failed():
        return any(process.poll() is not None for process in running)

    wait_until(lambda: failed() or "Application startup complete" in head.log, 900)
    assert not failed(), head.log[-3000:] + other.log[-3000:]

    servers = json.dumps({MODEL: {"urls": [URL], "key": KEY}})
    env = {**os.environ, "STUDIO_SERVERS": servers, "STUDIO_HOME": str(tmp_path / "home")}
    say = ["-m", "studio", "say", SENTENCE, "--model", MODEL, "--seed", "1"]
    assert other.run(sys.executable, *say, "-o", tmp_path / "said.wav", env=env)
    assert is_sound(decode(tmp_path / "said.wav"))
    assert "[TCP GET]" in other.log
