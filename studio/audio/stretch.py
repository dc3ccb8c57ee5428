"""Changing the speed of speech without changing its pitch."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction

import av
from av.filter import Graph

from studio.audio.clip import Audio


def _graph(speed: float, rate: int) -> Graph:
    graph = Graph()
    source = graph.add_abuffer(
        format="flt", sample_rate=rate, layout="mono", time_base=Fraction(1, rate)
    )
    # One atempo stage sounds clean between half and double speed.
    stages = max(1, math.ceil(abs(math.log2(speed))))
    tempos = [graph.add("atempo", f"{speed ** (1 / stages):.6f}") for _ in range(stages)]
    graph.link_nodes(source, *tempos, graph.add("abuffersink")).configure()
    return graph


def _ready(graph: Graph, rate: int) -> Iterator[Audio]:
    while True:
        try:
            frame = graph.pull()
        except (av.BlockingIOError, av.EOFError):
            return
        assert isinstance(frame, av.AudioFrame)
        yield Audio(frame.to_ndarray()[0].astype("float32"), rate)


def stretch(chunks: Iterable[Audio], speed: float, rate: int) -> Iterator[Audio]:
    """Play a stream, all of it at `rate`, `speed` times as fast."""
    if speed == 1:
        yield from chunks
        return
    graph, position = _graph(speed, rate), 0
    for chunk in chunks:
        frame = av.AudioFrame.from_ndarray(chunk.samples[None].copy(), format="flt", layout="mono")
        frame.sample_rate, frame.pts, frame.time_base = rate, position, Fraction(1, rate)
        position += frame.samples
        graph.push(frame)
        yield from _ready(graph, rate)
    graph.push(None)
    yield from _ready(graph, rate)
