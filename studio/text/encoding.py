"""Turn the bytes of a text file into text, whichever program saved it."""

import re
import unicodedata

from studio.errors import BadInput

# Those that people save in. Each rare one allowed wins some short texts that are not in it.
_ENCODINGS = """ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be
    cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp1258 cp874 cp932 cp949 gb18030
    big5hkscs euc_jis_2004 koi8-r iso8859-2 mac-roman cp866"""
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")


def decode_text(data: bytes, name: str) -> str:
    """Decode a file's bytes, with `\\n` line endings. `name` is for messages."""
    # Slow to load, and some commands read no file.
    import chardet

    found = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS.split(), compat_names=False
    )
    try:
        # It names none for text that starts as a binary format does: "BMW", "OTTO: Hello".
        text = data.decode(found["encoding"] or "utf-8").replace("\ufeff", "").rstrip("\0\x1a")
    except UnicodeDecodeError:
        raise _not_text(name) from None
    if "\0" in text or len(_CONTROLS.findall(text)) > 2 + len(text) / 100:
        raise _not_text(name)
    return unicodedata.normalize("NFC", re.sub(r"\r+\n|\r", "\n", text))


def _not_text(name: str) -> BadInput:
    return BadInput(f"{name} is not text, or is damaged. Save it as UTF-8 and try again.")
