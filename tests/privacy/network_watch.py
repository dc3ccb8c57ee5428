"""Run a program with no network but loopback, and list its attempts to reach anything else.

strace sees the system calls of every process and thread, so native code cannot go unnoticed.
"""

import ipaddress
import os
import re
import shutil
import subprocess
from pathlib import Path

from tests.support import need

_SOCKET_ADDRESS = re.compile(r'sin6?_port=htons\((\d+)\)[^}]*?"([^"]+)"')
_DNS_PORT = "53"


def isolated(folder):
    """The prefix of a command that runs in a network namespace of its own."""
    need(shutil.which("bwrap") and shutil.which("strace"), "it needs Linux, bubblewrap and strace")
    command = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
    # A name that is not in /etc/hosts then becomes a DNS query on loopback, which strace sees.
    settings = {"nsswitch.conf": "hosts: files dns\n", "resolv.conf": "nameserver 127.0.0.1\n"}
    for name, text in settings.items():
        (folder / name).write_text(text)
        command += ["--ro-bind", str(folder / name), os.path.realpath(f"/etc/{name}")]
    if Path("/run/nscd").is_dir():
        command += ["--tmpfs", "/run/nscd"]
    works = subprocess.run([*command, "true"], capture_output=True).returncode == 0
    need(works, "this user may not make a network namespace")
    return command


def traced(log):
    """The prefix of a command whose connections and sent packets are added to `log`."""
    calls = "trace=connect,sendto,sendmsg,sendmmsg"
    return ["strace", "-fqq", "--seccomp-bpf", "-e", calls, "-e", "signal=none", "-Ao", str(log)]


def attempts(trace):
    """The lines of a trace that look up a name, or address anything but loopback."""
    return [
        line
        for line in trace.splitlines()
        for port, address in _SOCKET_ADDRESS.findall(line)
        if port == _DNS_PORT or not ipaddress.ip_address(address).is_loopback
    ]
