"""Word errors on hard sound, beside the bare network, which gets each clip uncut in a 30 s window.

The gap between the two is what short windows and the speech detector cost.
"""

import time
from dataclasses import replace

import numpy as np

from benchmarks.corpus import arguments, english_clips, word_errors
from benchmarks.listening.sounds import SOUNDS
from studio.audio.clip import Audio
from studio.engines.base import Call
from studio.engines.protocols.asr import Hints, Source, TranscribeRequest
from studio.engines.vad.speech import FRAME, SpeechFrames
from studio.engines.whisper import Engine
from studio.settings import load_settings
from studio.tasks.studio import Studio
from studio.text.transcript import Segment


def as_a_file(engine: Engine, audio: Audio) -> str:
    outputs = engine.transcribe(TranscribeRequest(Source(audio), Hints("en")), Call())
    return "".join(output.text for output in outputs if isinstance(output, Segment))


def bare(engine: Engine, audio: Audio) -> str:
    rows = np.pad(audio.samples, (0, -len(audio.samples) % FRAME)).reshape(-1, FRAME)
    speech = SpeechFrames(rows, np.ones(len(rows), np.float32), np.arange(len(rows)))
    (draft,) = engine.decoder.decode([engine.decoder.encode(speech, full=True)], Hints("en"))
    return "".join(word.text for word in draft.without_loop())


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--sounds", nargs="+", choices=SOUNDS, default=list(SOUNDS))
    parser.add_argument("--torch", action="store_true", help="the engine that a GPU uses")
    parser.add_argument("--no-bare", action="store_true")
    given = parser.parse_args()
    clips = english_clips(given.speech)[:: given.every]
    expected = [clip.text for clip in clips]
    with Studio(load_settings(threads=given.threads)) as studio:
        spec = studio.models.engine_spec(studio.models.card(given.model))
    options = {**spec.options, "backend": "torch"} if given.torch else spec.options
    engine = Engine(replace(spec, options=options))
    print(f"{len(clips)} clips, {len(' '.join(expected).split())} words, {engine.describe()}")
    for sound in given.sounds:
        for hear in [as_a_file] if given.no_bare else [as_a_file, bare]:
            start = time.process_time()
            texts = [hear(engine, SOUNDS[sound](clip.audio)) for clip in clips]
            errors, used_s = word_errors(expected, texts), time.process_time() - start
            print(f"  {sound}, {hear.__name__}: {errors:.1f}%, {used_s:.1f} CPU s", flush=True)


if __name__ == "__main__":
    main()
