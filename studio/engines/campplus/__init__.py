"""Speaker diarisation with CAM++: a speaker embedding for each word, then clustering."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import soxr
from numpy.typing import NDArray

from studio.audio.clip import Audio, Samples
from studio.engines.base import Call, EngineSpec, Progress
from studio.engines.campplus.cepstra import WordCepstra
from studio.engines.campplus.clustering import WINDOW_S, WordEmbeddings, cluster
from studio.engines.campplus.network import SIZE, Network
from studio.engines.protocols.asr import RATE
from studio.engines.protocols.diarisation import Diarised, Diariser, DiariseRequest

# The network embeds a run of words at a time. A run ends at a pause, at the end of a sentence or at
# the maximum length.
_PAUSE_S, _LONGEST_S, _MARGIN_S = 0.1, 8.0, 0.03
# Speed perturbation of some runs gives impostors: the same room and words in another voice.
_N_IMPOSTORS, _IMPOSTOR_EVERY_S, _SPEEDS = (4, 48), 12.0, (1.3, 0.75)
_PROGRESS_EVERY_S = 10.0


class Engine(Diariser):
    def __init__(self, spec: EngineSpec) -> None:
        self._network = Network(spec.folder / spec.options["model"], spec.cache_dir)
        self._threads = spec.compute.threads

    def describe(self) -> dict[str, str]:
        return {"device": "cpu", "dtype": "float32"}

    def diarise(self, request: DiariseRequest, call: Call) -> Iterator[Progress | Diarised]:
        with ThreadPoolExecutor(self._threads) as pool:
            embedded = yield from self.hear(request, call, pool)
            known = list(pool.map(self._embed_known, request.known))
        yield cluster(embedded, request.count, known)

    def hear(
        self, request: DiariseRequest, call: Call, pool: ThreadPoolExecutor
    ) -> Generator[Progress, None, WordEmbeddings]:
        """Embed every word. The audio is not kept, and an hour's float16 embeddings take 4 MB."""
        spans, runs = request.spans, _runs(request)
        edges = np.array([(spans[run.start, 0], spans[run, 1].max()) for run in runs])
        edges = np.maximum(0, edges + [-_MARGIN_S, _MARGIN_S])  # noqa: RUF005
        # No ASR model gives a word this long, but an edited transcript may span a line with one.
        edges[:, 1] = np.minimum(edges[:, 1], edges[:, 0] + 2 * _LONGEST_S)
        vectors, impostors = np.zeros((len(spans), SIZE), np.float16), []
        perturbed, reported_s = _runs_to_perturb(edges[:, 1] - edges[:, 0]), 0.0
        cepstra = WordCepstra(len(spans))
        running: deque[Future[None]] = deque()

        def keep(run: slice, samples: Samples, start_s: float) -> None:
            vectors[run] = self._network.along(samples, spans[run] - start_s)

        # A new `Call` discards notices of damaged audio, which transcription has already given.
        clips = _cut(request.source.chunks(Call()), edges, call)
        for number, (run, (start_s, _), samples) in enumerate(zip(runs, edges, clips, strict=True)):
            running.append(pool.submit(keep, run, samples, start_s))
            cepstra.add(run, samples, spans[run] - start_s)
            impostors += [
                pool.submit(self._impostor, samples, _SPEEDS[n % 2])
                for n in np.flatnonzero(perturbed == number)
            ]
            if len(running) > 2 * self._threads:
                running.popleft().result()
            if start_s > reported_s + _PROGRESS_EVERY_S:
                yield request.source.progress(reported_s := start_s)
        for future in running:
            future.result()
        others = np.array([future.result() for future in impostors])
        return WordEmbeddings(vectors, cepstra.whitened(), spans, request.opens, runs, others)

    def _impostor(self, samples: Samples, speed: float) -> Samples:
        changed = soxr.resample(samples[: round(WINDOW_S * speed * RATE)], speed, 1)
        return self._embed_clip(Audio(changed, RATE))

    def _embed_known(self, voice: Audio | Samples) -> Samples:
        return self._embed_clip(voice) if isinstance(voice, Audio) else voice

    def _embed_clip(self, audio: Audio) -> Samples:
        """The mean embedding of a clip's windows."""
        edges = np.linspace(0, audio.seconds, max(1, round(audio.seconds / WINDOW_S)) + 1)
        mean: Samples = self._network.along(audio.samples, np.array([*pairwise(edges)])).mean(0)
        return mean


def _runs(request: DiariseRequest) -> list[slice]:
    spans, starts = request.spans, [0]
    for at in range(1, len(spans)):
        paused = spans[at, 0] - spans[at - 1, 1] >= _PAUSE_S
        if paused or request.opens[at] or spans[at, 1] - spans[starts[-1], 0] > _LONGEST_S:
            starts.append(at)
    return [slice(*pair) for pair in pairwise([*starts, len(spans)])]


def _runs_to_perturb(lengths_s: NDArray[np.float64]) -> NDArray[np.intp]:
    """The indices of the runs to make impostors from, spread evenly over the speech."""
    n = int(np.clip(lengths_s.sum() / _IMPOSTOR_EVERY_S, *_N_IMPOSTORS))
    places_s = (np.arange(n) + 0.5) / n * lengths_s.sum()
    return np.asarray(np.searchsorted(np.cumsum(lengths_s), places_s))


def _cut(
    chunks: Iterator[Audio], edges: Iterable[Iterable[float]], call: Call
) -> Iterator[Samples]:
    """Yield the samples between each pair of times, buffering only what that pair needs."""
    held, at = np.zeros(0, np.float32), 0
    for pair in edges:
        start, end = (round(seconds * RATE) for seconds in pair)
        while at + len(held) < end and (chunk := next(chunks, None)):
            call.check()
            passed = min(len(held), max(0, start - at))
            held, at = np.concatenate([held[passed:], np.nan_to_num(chunk.samples)]), at + passed
        call.check()
        yield held[max(0, start - at) : max(0, end - at)]
