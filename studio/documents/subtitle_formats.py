"""Convert ASS, SSA, SBV and TTML subtitles to WebVTT, which `cues` reads."""

import logging
import re
from collections.abc import Iterable, Iterator
from typing import Any
from xml.etree import ElementTree

from studio.errors import BadInput
from studio.text.transcript.subtitles import clock

_ASS = re.compile(r"(?im)\A\s*(?:;.*\s*)*+\[(?:Script Info|V4\+? Styles|Events\]\s*Format:)")
_SBV_TIMING = re.compile(r"(?m)^[ \t]*(\d+:\d\d:\d\d\.\d+) ?, ?(\d+:\d\d:\d\d\.\d+)[ \t]*$")
_SBV = re.compile(rf"(?m)\A\s*(?:\[.*\s*)*+{_SBV_TIMING.pattern.removeprefix('(?m)^')}")
_TTML = re.compile(r"(?s)\s*(?:<[?!].{0,2000}?>\s*)*+<(?:\w+:)?tt[\s>]")

# A cue's start and end in seconds, its speaker and its text.
_Cue = tuple[float, float, str, str]


def is_subtitles(head: str) -> bool:
    """Whether a text starts as one of these formats does."""
    return any(pattern.match(head) for pattern in (_ASS, _SBV, _TTML))


def as_cues(text: str, name: str) -> str:
    if _SBV.match(text):
        return _SBV_TIMING.sub(r"\1 --> \2", text).replace("[br]", "\n")
    if _ASS.match(text):
        return _vtt(_ass_cues(text, name), "")
    document = _parse_ttml(text, name)
    return _vtt(_ttml_cues(document.get_body(), 0, None, name), document.get_lang())


def _vtt(cues: Iterable[_Cue], language: str) -> str:
    parts = [f"WEBVTT\nLanguage: {language}" if language else "WEBVTT"]
    for start_s, end_s, speaker, text in cues:
        rows = "\n".join(filter(None, (" ".join(row.split()) for row in text.split("\n"))))
        voice = f"<v {re.sub('[<>]', '', speaker)[:40]}>" if speaker else ""
        parts.append(f"{clock(start_s)} --> {clock(end_s)}\n{voice}{rows.replace('-->', '→')}")
    return "\n\n".join(parts)


def _unreadable(name: str, format: str) -> BadInput:
    return BadInput(f"{name} is a {format} file that cannot be read. Save it as SRT or VTT.")


def _ass_cues(text: str, name: str) -> list[_Cue]:
    import pysubs2

    try:
        events = pysubs2.SSAFile.from_string(text, "ass")
    except (ValueError, KeyError, TypeError, pysubs2.Pysubs2Error):
        raise _unreadable(name, "SubStation Alpha") from None
    cues = (
        (one.start / 1000, one.end / 1000, one.name.strip(), one.plaintext)
        for one in events
        if one.is_text
    )
    # A line may be drawn in several layers, for its outline or shadow.
    return list(dict.fromkeys(cues))


def _parse_ttml(text: str, name: str) -> Any:
    from ttconv.imsc.reader import to_model

    # It logs each style that it does not know.
    logging.getLogger("ttconv").setLevel(logging.CRITICAL + 1)
    # DFXP, the draft of TTML, differs in its namespaces.
    text = re.sub(r"http://www\.w3\.org/2006/\d\d/ttaf1", "http://www.w3.org/ns/ttml", text)
    try:
        if "<!ENTITY" not in text:
            root = ElementTree.fromstring(text.lstrip())
            # ttconv drops a `div` that has a start but no end, if its cues end before that start.
            for group in root.iterfind(".//{*}div[@begin]"):
                if not {"end", "dur"} & set(group.keys()):
                    group.set("end", "1000h")
            if document := to_model(ElementTree.ElementTree(root)):
                return document
    except (ElementTree.ParseError, ValueError, TypeError, ArithmeticError, RecursionError):
        pass
    raise _unreadable(name, "TTML")


def _ttml_cues(element: Any, parent_s: float, limit_s: float | None, name: str) -> Iterator[_Cue]:
    """An element's times count from its parent's start."""
    from ttconv import model

    if element is None:
        return
    start_s = parent_s + float(element.get_begin() or 0)
    end_s = limit_s if element.get_end() is None else parent_s + float(element.get_end())
    if not isinstance(element, model.P):
        for child in element:
            yield from _ttml_cues(child, start_s, end_s, name)
    elif (text := _ttml_text(element)).strip():
        if end_s is None:
            raise _unreadable(name, "TTML")
        # Some files time the spans and not their paragraph.
        spans = (one for one in element if isinstance(one, model.Span) and _ttml_text(one).strip())
        late_s = min((float(span.get_begin() or 0) for span in spans), default=0)
        yield start_s + late_s, end_s, "", text


def _ttml_text(element: Any) -> str:
    from ttconv import model

    if isinstance(element, model.Text):
        return re.sub(r"\s+", " ", element.get_text())
    if isinstance(element, model.Rt | model.Rtc | model.Rp):
        return ""
    return "\n" if isinstance(element, model.Br) else "".join(map(_ttml_text, element))
