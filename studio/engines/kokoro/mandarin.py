"""Mandarin G2P: pinyin, mapped to Kokoro's phonemes."""

import re

import rjieba
from pypinyin import Style, lazy_pinyin
from pypinyin.contrib.tone_convert import to_finals, to_initials

from studio.text.transcript.chinese import convert


def _table(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


_INITIALS = _table("""b=p p=pʰ d=t t=tʰ g=k k=kʰ h=x j=ʨ q=ʨʰ x=ɕ zh=ꭧ ch=ꭧʰ sh=ʂ r=ɻ z=ʦ c=ʦʰ""")
# The finals whose phonemes differ from their pinyin spelling. The tone follows the last vowel.
_FINALS = _table(
    """ao=au e=ɤ en=ən eng=əŋ er=ɚ ang=aŋ ong=ʊŋ o=wo ia=ja ian=jɛn iang=jaŋ iao=jau ie=je ing=iŋ
    iou=jou iong=jʊŋ ua=wa uai=wai uan=wan uang=waŋ uei=wei uen=wən ueng=wəŋ uo=wo v=y ve=ɥe
    van=ɥɛn vn=yn"""
)
_INTERJECTIONS = _table("o=ɔ yo=jɔ n=ən ng=əŋ m=mu hm=xən hng=xəŋ ê=ɛ")
_TONES = {"1": "→", "2": "↗", "3": "↓", "4": "↘", "5": ""}
# Polyphonic characters whose reading as a single word is not the dictionary's first.
_ALONE = _table("地=de5 得=de5 长=chang2 只=zhi3 都=dou1 还=hai2 谁=shei2")
_HAN = re.compile("([\u3007\u3400-\u9fff\U00020000-\U0002ffff]+)")


def phonemes(text: str) -> str:
    """Anything but Chinese characters is kept unchanged."""
    parts = _HAN.split(convert(text, "simplified"))
    return "".join(_words(part) if index % 2 else part for index, part in enumerate(parts))


def _words(text: str) -> str:
    said = []
    for word in rjieba.cut(text, hmm=False):
        pinyin = lazy_pinyin(word, Style.TONE3, errors="ignore", neutral_tone_with_five=True)
        said.append("".join(map(_syllable, [_ALONE[word]] if word in _ALONE else pinyin)))
    return " ".join(said)


def _syllable(pinyin: str) -> str:
    bare, tone = pinyin[:-1], _TONES[pinyin[-1]]
    initial, final = to_initials(bare), to_finals(bare)
    if final == "i" and initial[:1] in ("z", "c", "s", "r"):
        final = "ɨ"
    sounds = _INTERJECTIONS.get(bare) or _INITIALS.get(initial, initial) + _FINALS.get(final, final)
    return re.sub("(?=[nŋ]?$)", tone, sounds, count=1)
