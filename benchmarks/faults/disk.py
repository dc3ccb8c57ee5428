"""A trial on a disk that is really full: a small tmpfs, which only the trial's processes see."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

from benchmarks.faults.kills import SAMPLE, checked
from benchmarks.faults.rig import FAST_VOICE, LISTENER, served
from studio.audio.decode import decode
from tests.support import run_cli

FREE_KB = (0, 32)


def full(home: Path) -> str:
    mount = 'mount -t tmpfs -o size=16m tmpfs "$0" && exec "$@"'
    inside = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, home.parent]
    if not shutil.which("unshare"):
        return "skipped: it needs Linux's unshare to mount a small disk"
    if refusal := subprocess.run([*inside, "true"], capture_output=True, text=True).stderr:
        return f"skipped: this user may not mount a small disk ({refusal.strip()})"
    return subprocess.check_output(
        [*inside, sys.executable, "-m", __name__, home], text=True
    ).strip()


def _fill(filler: Path, free_kb: int) -> None:
    with filler.open("ab", buffering=0) as file:
        with suppress(OSError):
            while True:
                file.write(bytes(4096))
        file.truncate(file.tell() - free_kb * 1024)


def _trial(home: Path) -> str:
    disk = home.parent
    clip, script, out, filler = (disk / n for n in ("clip.wav", "script.txt", "out.wav", "filler"))
    os.environ["TMPDIR"] = str(disk)
    run_cli("say", SAMPLE, "--model", FAST_VOICE, "-o", clip, home=home, check=True)
    script.write_text(SAMPLE)
    shutil.copy(clip, out)
    # Past 1 MB, the server keeps an upload on disk while it arrives.
    upload = clip.read_bytes() + bytes(2_000_000)
    commands = {
        "say": (["say", SAMPLE, "--model", FAST_VOICE, "-o", out], {}),
        "say -f": (["say", "-f", script, "--model", FAST_VOICE, "-o", out], {}),
        "transcribe": (["transcribe", clip, "--model", LISTENER, "-o", disk / "out.srt"], {}),
        "convert": (["transcribe", clip, "--model", LISTENER], {"STUDIO_CACHE_DIR": f"{disk}/c"}),
        "clone": (["clone", clip, "--name", "Mine", "--consent"], {}),
        "pull": (["models", "pull", FAST_VOICE], {"STUDIO_WEIGHTS_DIR": f"{disk}/w"}),
    }
    refusals: list[tuple[str, int, str]] = []
    with served(home) as studio:
        # The server closes a connection after a bug, which would hide what it said.
        studio.http.headers["Connection"] = "close"
        requests = {
            "store": lambda: studio.speak(SAMPLE, store=True),
            "upload": lambda: studio.hear(upload),
        }
        promised = {requests["store"]().headers["X-Studio-Take"]}
        requests["upload"]().raise_for_status()
        for free_kb in FREE_KB:
            for name, request in requests.items():
                _fill(filler, free_kb)
                if (reply := request()).is_error:
                    refusals.append((name, free_kb, reply.text))
                elif name == "store" and "X-Studio-Take" in reply.headers:
                    promised.add(reply.headers["X-Studio-Take"])
            for name, (arguments, env) in commands.items():
                _fill(filler, free_kb)
                if (done := run_cli(*arguments, home=home, env=env)).returncode:
                    refusals.append((name, free_kb, done.stderr))
                assert decode(out).seconds > 2
        filler.unlink()
        for request in requests.values():
            request().raise_for_status()
    with closing((library := checked(home)).store):
        takes = {take.id: take for take in library.takes.search()}
    assert promised <= set(takes)
    assert all(abs(decode(t.path).seconds - t.seconds) < 0.01 for t in takes.values())
    unclear = [
        f"{name} with {free_kb} kB free: {said}"
        for name, free_kb, said in refusals
        if not re.search("Free some space|disk has room", said) or "Traceback" in said
    ]
    assert not unclear, "\n".join(unclear)
    assert {name for name, _, _ in refusals} == {*requests, *commands}
    return f"all {len(refusals)} refusals named the disk, and nothing stored was lost"


if __name__ == "__main__":
    print(_trial(Path(sys.argv[1])))
