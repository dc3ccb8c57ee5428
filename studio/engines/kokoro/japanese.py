"""Japanese G2P: Open JTalk's kana readings, mapped to Kokoro's phonemes."""

import re
import sys
from functools import cache
from pathlib import Path
from typing import Any

from studio.engines.g2p import japanese_dictionary
from studio.errors import ModelUnavailable

_ROWS = """アイウエオ=a,i,ɯ,e,o ァィゥェォ=a,i,ɯ,e,o
    カキクケコ=ka,kʲi,kɯ,ke,ko ガギグゲゴ=ɡa,ɡʲi,ɡɯ,ɡe,ɡo
    サシスセソ=sa,ɕi,sɨ,se,so ザジズゼゾ=ʣa,ʥi,zɨ,ʣe,ʣo タチツテト=ta,ʨi,ʦɨ,te,to
    ダヂヅデド=da,ʥi,zɨ,de,do ナニヌネノ=na,ɲi,nɯ,ne,no ハヒフヘホ=ha,çi,ɸɯ,he,ho
    バビブベボ=ba,bʲi,bɯ,be,bo パピプペポ=pa,pʲi,pɯ,pe,po マミムメモ=ma,mʲi,mɯ,me,mo
    ヤユヨャュョ=ja,jɯ,jo,ja,jɯ,jo ラリルレロ=ɾa,ɾʲi,ɾɯ,ɾe,ɾo ワヮヰヱヲヴ=βa,βa,i,e,o,vɯ
    ヵヶンッー=ka,ke,ɴ,ʔ,ː"""
_KANA = {
    kana: sound
    for row, sounds in (pair.split("=") for pair in _ROWS.split())
    for kana, sound in zip(row, sounds.split(","), strict=True)
}
_MORA = re.compile("([ァ-ヶー])((?<![ンッー])[ァィゥェォャュョ])?")
_SMALL_Y = {"ャ": "a", "ュ": "ɨ", "ョ": "o"}
# The moraic nasal ン assimilates to the place of articulation of the next consonant.
_NASALS = (("[mpb]", "m"), ("[kɡ]", "ŋ"), ("[ɲʨʥ]", "ɲ"), ("[ntdɾz]", "n"))


def phonemes(text: str, cache_dir: Path) -> str:
    """Punctuation is kept."""
    words: list[str] = []
    for word in _open_jtalk(cache_dir).run_frontend(text) if text.strip() else ():
        said = "".join(_mora(*found) for found in _MORA.findall(word["pron"]))
        # Endings stay with their verb, and the parts of a number with each other.
        joins = word["chain_flag"] == 1 and word["pos"] != "助詞"
        if said and words and (joins or said[0] in "ʔː" or words[-1].endswith("ʔ")):
            words[-1] += said
        else:
            words.append(said or _mark(word["string"]))
    spoken = " ".join(words)
    for consonant, nasal in _NASALS:
        spoken = re.sub(f"ɴ(?={consonant})", nasal, spoken)
    return spoken


def _mark(written: str) -> str:
    """Open JTalk returns punctuation in full-width form. Convert it to ASCII."""
    return "".join(chr(ord(c) - 0xFEE0) if "！" <= c <= "～" else c for c in written)


def _mora(kana: str, small: str) -> str:
    if not small:
        return _KANA[kana]
    consonant = {"イ": "j", "ウ": "β", "ク": "kᵝ", "グ": "ɡᵝ"}.get(kana, _KANA[kana][:-1])
    vowel = _SMALL_Y.get(small) or _KANA[small]
    soft = (small in _SMALL_Y or vowel == "i") and consonant in ("t", "d", "ɸ", "v", "ʦ")
    return consonant + ("ʲ" if soft else "") + vowel


@cache
def _open_jtalk(cache_dir: Path) -> Any:
    if not japanese_dictionary.is_here(cache_dir):
        raise ModelUnavailable(japanese_dictionary.MISSING)
    sys.path.append(str(japanese_dictionary.folder(cache_dir)))
    import pyopenjtalk

    return pyopenjtalk
