"""Exporting a transcript as text, subtitles, JSON or a Word document."""

import io
import re
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

from studio.text.transcript import Segment, Transcript, subtitles

_OFFICE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
MEDIA_TYPES = {**subtitles.MEDIA_TYPES, "docx": _OFFICE}

_SCHEMAS = "http://schemas.openxmlformats.org"
_PARTS = {
    "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
    '<Default Extension="rels" ContentType='
    '"application/vnd.openxmlformats-package.relationships+xml"/>'
    f'<Override PartName="/word/document.xml" ContentType="{_OFFICE}.main+xml"/></Types>',
    "_rels/.rels": f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
    '<Relationship Id="rId1" Target="word/document.xml" '
    f'Type="{_SCHEMAS}/officeDocument/2006/relationships/officeDocument"/></Relationships>',
}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_RIGHT_TO_LEFT = ("ar", "fa", "he", "ps", "sd", "ur", "yi")
# A turn is split into paragraphs at a pause this long, or at this duration.
_PAUSE_S, _PARAGRAPH_S = 2.5, 60.0


def format_of(path: Path) -> str:
    return subtitles.format_of(path, MEDIA_TYPES)


def content(transcript: Transcript, format: str, title: str) -> bytes:
    if format != "docx":
        return subtitles.render(transcript, format).encode()
    body = _paragraph(_run(title, '<w:b/><w:sz w:val="32"/>'))
    body += "".join(_turn(lines, transcript.language) for lines in _paragraphs(transcript))
    document = f'<w:document xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main">'
    parts = _PARTS | {"word/document.xml": f"{document}<w:body>{body}</w:body></w:document>"}
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as package:
        for name, xml in parts.items():
            package.writestr(name, f'<?xml version="1.0" encoding="UTF-8"?>{xml}')
    return file.getvalue()


def _paragraphs(transcript: Transcript) -> list[list[Segment]]:
    paragraphs: list[list[Segment]] = []
    for line in (segment for segment in transcript.segments if segment.text.strip()):
        above = paragraphs[-1] if paragraphs else []
        if not (
            above
            and (line.speaker, line.language) == (above[0].speaker, above[0].language)
            and line.start_s <= min(above[-1].end_s + _PAUSE_S, above[0].start_s + _PARAGRAPH_S)
        ):
            paragraphs.append([])
        paragraphs[-1].append(line)
    return paragraphs


def _turn(lines: list[Segment], language: str) -> str:
    first, language = lines[0], lines[0].language or language
    time = _run(f"[{subtitles.clock(first.start_s)[:-4]}] ", '<w:color w:val="666666"/>')
    name = _run(f"{first.speaker}: ", "<w:b/>") if first.speaker else ""
    text = "".join(line.text for line in lines).strip()
    # `language` is the spoken one, so check that the text is not an English translation.
    right_to_left = language in _RIGHT_TO_LEFT and not text.isascii()
    said = _run(text, "<w:rtl/>" if right_to_left else "")
    return _paragraph(time + name + said, "<w:bidi/>" if right_to_left else "")


def _paragraph(runs: str, direction: str = "") -> str:
    return f'<w:p><w:pPr>{direction}<w:spacing w:after="160"/></w:pPr>{runs}</w:p>'


def _run(text: str, style: str) -> str:
    text = escape(_NOT_IN_XML.sub("", text))
    return f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'
