"""Storing a take in the library while it streams."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import soundfile

from studio.audio.clip import Audio
from studio.audio.encode import SYNTHETIC
from studio.context import Context, Notice
from studio.errors import StorageError
from studio.library.scratch import Scratch
from studio.library.store import new_id
from studio.library.takes import Takes
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.prepare import SpeechSetup
from studio.text.transcript import Segment


class TakeRecorder:
    """If the take cannot be stored, `take_id` becomes None with a notice, and streaming goes on."""

    def __init__(
        self, takes: Takes, scratch: Scratch, context: Context, chosen: SpeechOptions | None = None
    ) -> None:
        """`chosen` is what was asked for, before the plan filled its gaps."""
        self.take_id: str | None = new_id()
        self._takes, self._scratch, self._context = takes, scratch, context
        self._chosen = chosen.to_dict() if chosen else None

    def record(
        self,
        chunks: Iterable[Audio],
        setup: SpeechSetup,
        cues: Sequence[Segment],
        final: Callable[[], SpeechSetup] | None = None,
    ) -> Iterator[Audio]:
        """Pass the chunks on. `cues` is read after the last one, when the take is stored.

        So is `final`, which replaces `setup` where the text was not known at the start.
        """
        file, n_samples, rate = None, 0, setup.card.sample_rate
        with self._scratch.file(".flac") as path:
            with self._storing():
                file = soundfile.SoundFile(path, "w", rate, 1, "PCM_16")
                file.comment = SYNTHETIC["comment"]
            try:
                for chunk in chunks:
                    yield chunk
                    n_samples += len(chunk.samples)
                    if file is not None and self.take_id:
                        with self._storing():
                            file.write(chunk.samples.clip(-1, 1))
            finally:
                if file is not None:
                    with self._storing():
                        file.close()
            if take_id := self.take_id:
                setup = final() if final else setup
                with self._storing():
                    made = (setup.plan.text, n_samples / rate, setup.options.to_dict())
                    self._takes.add(take_id, path, *made, self._chosen)
                    self._takes.keep_cues(take_id, cues)

    @contextmanager
    def _storing(self) -> Iterator[None]:
        try:
            yield
        # On a short write, soundfile fails an assertion.
        except (soundfile.SoundFileError, AssertionError, StorageError):
            message = (
                "The take was not kept in the library. The disk holding "
                f"{self._scratch.folder.parent} is probably full. Free some space."
            )
            self._context.notify(Notice("not_stored", message))
            self.take_id = None
