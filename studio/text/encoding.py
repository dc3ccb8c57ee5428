"""Decode the bytes of a text file, whichever program saved it."""

import re
import unicodedata
from dataclasses import dataclass

from studio.context import Notice
from studio.errors import BadInput

SAVE_AS_UTF8 = (
    "save it as UTF-8 (in Save As, choose “CSV UTF-8” in Excel, or the encoding UTF-8 in Notepad "
    "or TextEdit)"
)

# Only encodings in common use. Each rare one that is allowed is wrongly chosen for some short text.
_ENCODINGS = """ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be
    cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp1258 cp874 cp932 cp949 gb18030
    big5hkscs euc_jis_2004 koi8-r iso8859-2 mac-roman cp866"""
# chardet gives Unicode and declared encodings over 0.9. It gives single-byte code pages up to
# about 0.4, and often the same score to two that disagree.
_MIN_CONFIDENCE = 0.5
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")


@dataclass(frozen=True)
class Decoded:
    text: str
    # The name of the encoding, if it is an unsure guess.
    guess: str = ""

    def notices(self, name: str) -> list[Notice]:
        if not self.guess:
            return []
        message = (
            f"{name} is not UTF-8, and was read as {self.guess}, which is a guess. "
            f"If any letters are wrong, {SAVE_AS_UTF8}."
        )
        return [Notice("encoding_guessed", message)]


def decode(data: bytes, name: str) -> Decoded:
    """Decode a file's bytes, with `\\n` line endings. `name` is used in error messages."""
    # Slow to import, and some commands read no file.
    import chardet

    found = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS.split(), compat_names=False
    )
    # chardet names no encoding for text that starts like a binary format: "BMW", "OTTO: Hello".
    encoding = found["encoding"] or "utf-8"
    try:
        text = data.decode(encoding).replace("\ufeff", "").rstrip("\0\x1a")
    except UnicodeDecodeError:
        raise _not_text(name) from None
    if "\0" in text or len(_CONTROLS.findall(text)) > 2 + len(text) / 100:
        raise _not_text(name)
    text = unicodedata.normalize("NFC", re.sub(r"\r+\n|\r", "\n", text))
    if found["confidence"] >= _MIN_CONFIDENCE or encoding == "utf-8":
        return Decoded(text)
    return Decoded(text, encoding.replace("cp125", "Windows-125"))


def decode_text(data: bytes, name: str) -> str:
    """The text alone, for callers that cannot show a notice."""
    return decode(data, name).text


def _not_text(name: str) -> BadInput:
    return BadInput(f"{name} is not text, or is damaged. Save it as UTF-8 and try again.")
