"""Words that get the right speaker in made talks, and the error rate in real meetings."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.speakers.talks import Turn, talks
from studio.audio.clip import Audio
from studio.context import Context
from studio.engines.protocols.asr import Source
from studio.tasks.listen.speakers import prepare_diarisation
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.studio import Studio
from studio.text.transcript import Transcript
from studio.text.transcript.speakers import speakers_of

_STEP_S, _COLLAR_S, _MEETING_S = 0.01, 0.25, 30
# A shorter turn counts as a reply.
_REPLY_S = 0.9


def labelled(studio: Studio, source: Source, heard: Transcript, speakers: int | str) -> Transcript:
    diarisation = prepare_diarisation(studio, speakers, context := Context(), {})
    return diarisation.run(source, heard, context).transcript


def _both_ways(studio: Studio, model: str, audio: Audio | Path, n: int) -> dict[str, Transcript]:
    heard = transcribe(studio, audio, model=model, words=True)
    auto = labelled(studio, Source(audio), heard, "auto")
    return {"auto": auto, "given": labelled(studio, Source(audio), heard, n)}


def _right_words(transcript: Transcript, turns: Sequence[Turn]) -> np.ndarray:
    """Words that are right under the best pairing of names, and all words; then so for replies.

    A word is not scored if two people talk during most of it, or if it is in no labelled turn.
    """
    true, found = list({name for *_, name in turns}), speakers_of(transcript.segments)
    counts = np.zeros((2, len(true), len(found)), int)
    for line in transcript.segments:
        for w in line.words:
            overlaps_s = np.array([min(w.end_s, t[1]) - max(w.start_s, t[0]) for t in turns])
            talking = {
                turns[at][2] for at in np.flatnonzero(overlaps_s > (w.end_s - w.start_s) / 2)
            }
            if len(talking) < 2 and overlaps_s.max() > 0:
                start_s, end_s, name = turns[overlaps_s.argmax()]
                is_reply = end_s - start_s < _REPLY_S
                counts[:, true.index(name), found.index(line.speaker)] += (1, is_reply)
    pairs = linear_sum_assignment(-counts[0])
    return np.array([(part[pairs].sum(), part.sum()) for part in counts]).ravel()


def _shares(counts: np.ndarray) -> str:
    return "{} of {} words, {} of {} in replies".format(*counts)


def words(studio: Studio, model: str, speech: Path, group: str, only: str) -> None:
    results = defaultdict(list)
    for name, audio, turns in talks(speech, group):
        if not re.match(only, name):
            continue
        n = len({speaker for *_, speaker in turns})
        for way, transcript in _both_ways(studio, model, audio, n).items():
            counts, n_found = _right_words(transcript, turns), len(speakers_of(transcript.segments))
            results[name.partition("-")[0], way].append((*counts, n_found == n))
            print(f"{name}, {way}: {_shares(counts)}; {n_found} of {n}", flush=True)
    for (kind, way), rows in results.items():
        *counts, counted = np.sum(rows, axis=0)
        worst = min(row[0] / row[1] for row in rows)
        print(
            f"{kind}, {way}: {_shares(counts)}, the worst talk {worst:.1%}; "
            f"the count right in {counted} of {len(rows)}"
        )


def _activity(turns: Sequence[Turn], times_s: np.ndarray) -> np.ndarray:
    names = sorted({name for *_, name in turns})
    active = np.zeros((len(names), len(times_s)), int)
    for start_s, end_s, name in turns:
        active[names.index(name), (start_s <= times_s) & (times_s < end_s)] = 1
    return active


def _errors(true: Sequence[Turn], found: Sequence[Turn], collar_s: float) -> np.ndarray:
    """Frames of speech, and of those missed, added and confused. Overlapping speech counts."""
    times_s = np.arange(0, _MEETING_S, _STEP_S) + _STEP_S / 2
    edges_s = np.array([turn[:2] for turn in true]).ravel()
    times_s = times_s[np.abs(times_s[:, None] - edges_s).min(axis=1) >= collar_s]
    ours, theirs = _activity(found, times_s), _activity(true, times_s)
    shared, n_ours, n_theirs = theirs @ ours.T, ours.sum(axis=0), theirs.sum(axis=0)
    both = np.minimum(n_ours, n_theirs).sum()
    confused = both - shared[linear_sum_assignment(-shared)].sum()
    return np.array([n_theirs.sum(), n_theirs.sum() - both, n_ours.sum() - both, confused])


def meetings(studio: Studio, model: str, folders: Sequence[Path], only: str) -> None:
    """A speaker is taken to talk from the start to the end of each of their lines."""
    labels, totals = defaultdict(list), defaultdict(int)
    for file in (file for folder in folders for file in folder.glob("*.rttm")):
        for row in map(str.split, file.read_text("utf-8").splitlines()):
            start_s, path = float(row[3]), file.with_name(f"{row[1]}.wav").absolute()
            if path.exists() and re.match(only, path.stem):
                labels[path].append((start_s, start_s + float(row[4]), row[7]))
    for path, true in sorted(labels.items()):
        n = len({name for *_, name in true})
        for way, transcript in _both_ways(studio, model, path, n).items():
            found = [(line.start_s, line.end_s, line.speaker) for line in transcript.segments]
            for collar_s in (0, _COLLAR_S):
                totals[way, collar_s] += (errors := _errors(true, found, collar_s))
            n_found = len(speakers_of(transcript.segments))
            shares = _shares(_right_words(transcript, true))
            print(f"{path.stem}, {way}: {_rate(errors)}; {shares}; {n_found} of {n}", flush=True)
    for (way, collar_s), errors in totals.items():
        print(f"All, {way}, collar {collar_s} s: {_rate(errors)}")


def _rate(errors: np.ndarray) -> str:
    missed, added, confused = errors[1:] / errors[0]
    parts = f"missed {missed:.1%}, added {added:.1%}, confused {confused:.1%}"
    return f"{missed + added + confused:.1%} ({parts})"
