"""Turn the bytes of a text file into text, whichever program saved it."""

import codecs
import re
import unicodedata

from studio.errors import BadInput

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SAMPLE_BYTES = 200_000
# In order of preference, for text that is mostly ASCII and for text that is not.
_LATIN = ("cp1252", "mac_roman", "cp1250", "cp850")
_OTHERS = "cp932 euc_jp gb18030 big5 cp949 cp1251 koi8_r cp1253 cp1255 cp1256 cp874"
# What a wrong Latin code page makes of accents and quotes.
_ODDITIES = re.compile(
    r"\ufffd|[¤¦¨¬¯´¸ˆ˜ƒ∂∏∑∫◊ˇ˘˙˚˝˛ﬁﬂ\u2500-\u25a0]"
    r"|[a-z][À-ÖØ-ÞŠŽŒŸ]|[a-z][‚„‡†‰‹›¡¿¢£¥§ª±³¹¼½¾][a-z]|(?<!\w)[‚‡ˆ](?!\w)"
    r"|(?<!\w)[ÒÔ][A-Z]|[.,!?][À-ÿ](?!\w)|(?<!\w)[ÐÑ](?!\w)|[a-z][ŠŽŸšž](?:[ .,]|$)"
)
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")


def decode_text(data: bytes, name: str) -> str:
    """Decode a file's bytes, with `\\n` line endings. `name` is for messages."""
    text = _decode(data, name).replace("\ufeff", "").rstrip("\0\x1a")
    if "\0" in text or len(_CONTROLS.findall(text)) > 2 + len(text) / 100:
        raise _unreadable(name, "is not a text file")
    return unicodedata.normalize("NFC", re.sub(r"\r+\n|\r", "\n", text))


def _decode(data: bytes, name: str) -> str:
    marked = next((codec for mark, codec in _MARKS if data.startswith(mark)), None)
    if wide := marked or _unmarked_wide(data):
        try:
            return data.decode(wide)
        except UnicodeDecodeError:
            cause = f"is cut short or damaged {wide.upper()}" if marked else "is not a text file"
            raise _unreadable(name, cause) from None
    try:
        return _undo_double_encoding(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        return _mixed(data) or data.decode(_legacy(data[:_SAMPLE_BYTES], name), errors="replace")


def _unmarked_wide(data: bytes) -> str | None:
    """UTF-16 and UTF-32 without a mark show themselves by where their zero bytes fall."""
    sample = data[:4000].rstrip(b"\0")
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if not even + odd:
        return None
    if min(even, odd) > len(sample) / 5:
        return "utf-32-be" if sample[0] == 0 else "utf-32-le"
    if max(even, odd) < max(4 * min(even, odd), len(sample) / 100):
        return None
    return "utf-16-be" if even > odd else "utf-16-le"


def _undo_double_encoding(text: str) -> str:
    """Mend UTF-8 that was once opened as Windows-1252 and saved again, as in "cafÃ©"."""
    if not re.search("Ã[\x80-\xbf]|â€|Â[\xa0-\xbf]", text):
        return text
    try:
        raw = (char.encode("latin-1" if char < "\u0100" else "cp1252") for char in text)
        return b"".join(raw).decode()
    except UnicodeError:
        return text


def _mixed(data: bytes) -> str | None:
    """UTF-8 with stray Windows-1252 bytes, as when two files were pasted together."""
    text = data.decode("utf-8-sig", errors="surrogateescape")
    stray = len(re.findall("[\udc80-\udcff]", text))
    sound = len(re.findall("[\u00a0-\u00ff\u2010-\u20ac\u3000-\u9fff]", text))
    if sound < stray / 2:
        return None
    return re.sub(
        "[\udc80-\udcff]", lambda m: bytes([ord(m[0]) & 0xFF]).decode("cp1252", "replace"), text
    )


def _legacy(sample: bytes, name: str) -> str:
    high = sum(map(len, re.findall(rb"[\x80-\xff]+", sample)))
    in_long_runs = sum(map(len, re.findall(rb"(?:[\x80-\xff][\x40-\xff]?){4,}", sample)))
    if in_long_runs < high / 2 or high < 8:
        return min(_LATIN, key=lambda c: len(_ODDITIES.findall(sample.decode(c, "replace"))))

    # Its tables take a moment to load, and few files get this far.
    from charset_normalizer import from_bytes

    whole_lines = sample.rpartition(b"\n")[0] if len(sample) == _SAMPLE_BYTES else sample
    guess = from_bytes(whole_lines or sample, cp_isolation=[*_OTHERS.split(), "cp1252"]).best()
    if guess is None:
        raise _unreadable(name, "is not text in any encoding that the studio knows")
    return guess.encoding


def _unreadable(name: str, cause: str) -> BadInput:
    return BadInput(f"{name} {cause}. Save it as UTF-8 text and try again.")
