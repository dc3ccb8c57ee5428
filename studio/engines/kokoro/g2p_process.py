"""G2P in a child process, for long texts on a GPU.

espeak-ng holds the GIL, and takes nearly as long over a sentence as a large GPU does.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import IO

from studio.engines.kokoro.emphasis import accented
from studio.engines.kokoro.phonemes import DIALECTS, Phonemiser
from studio.switches import is_off

log = logging.getLogger(__name__)


class G2PProcess:
    """Thread-safe. The child ends when its standard input closes, and so with this process."""

    def __init__(self, vocabulary: dict[str, int]) -> None:
        self._vocabulary = vocabulary
        self.ready = threading.Event()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._requests: IO[bytes] | None = None
        # The child answers in order.
        self._unanswered = deque[Future[str | None]]()

    def start(self) -> None:
        """Returns at once. Only the first call does anything."""
        with self._lock:
            if not self._thread and not is_off("KOKORO_G2P_PROCESS"):
                self._thread = threading.Thread(target=self._run, daemon=True)
                self._thread.start()

    def phonemes(self, text: str, dialect: str) -> str | None:
        """None if the caller must do it: the child is not running, or it failed on this text.

        The result is that of `emphasis.accented`. With a request for each part of the text, a
        sentence would fall behind later ones, which the studio cannot take before it.

        Japanese and Mandarin are left to the caller too, so that their dictionaries load once.
        """
        answer = Future[str | None]()
        with self._lock:
            if not self._requests or dialect not in DIALECTS:
                return None
            self._unanswered.append(answer)
            # If the child has ended, `_run` gives the answer.
            with suppress(OSError):
                _write(self._requests, (text, dialect))
        return answer.result()

    def _run(self) -> None:
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        try:
            with subprocess.Popen(command, stdin=pipe, stdout=pipe) as child:
                assert child.stdin and child.stdout
                try:
                    self._listen(child.stdin, child.stdout)
                finally:
                    child.kill()
                    self._stop()
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            log.warning("The G2P process ended (%r), so long texts will be slower.", error)

    def _listen(self, requests: IO[bytes], answers: IO[bytes]) -> None:
        _write(requests, self._vocabulary)
        pickle.load(answers)
        self._requests = requests
        self.ready.set()
        while True:
            phonemes = pickle.load(answers)
            self._unanswered.popleft().set_result(phonemes)

    def _stop(self) -> None:
        with self._lock:
            self._requests = None
            self.ready.clear()
            while self._unanswered:
                self._unanswered.popleft().set_result(None)


def _write(pipe: IO[bytes], value: object) -> None:
    pipe.write(pickle.dumps(value))
    pipe.flush()


def main() -> None:
    # Libraries print to standard output, so the answers move aside.
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    with suppress(EOFError, BrokenPipeError):
        phonemiser = Phonemiser(pickle.load(requests))
        _write(answers, phonemiser.phonemes("Ready.", "a"))
        while True:
            text, dialect = pickle.load(requests)
            try:
                phonemes = accented(text, partial(phonemiser.phonemes, dialect=dialect))
            except Exception:
                # The worker then tries it, and reports the error.
                phonemes = None
            _write(answers, phonemes)


if __name__ == "__main__":
    main()
