"""Respellings that show their stress in capitals, such as `shiv-AWN`.

espeak-ng would spell out the capitals, and stress every syllable between hyphens. So an English
respelling is converted to phonemes here, by the conventions of dictionaries' respelling keys.
"""

import re

from studio.text.overrides import OVERRIDE, override

_HYPHENATED = re.compile(r"(?<![\w-])[^\W\d_]+(?:-[^\W\d_]+)+(?![\w-])")
_ONE_SYLLABLE = re.compile(r"[^aeiou]{0,4}[aeiouy]+[^aeiou]{0,5}(?:e|es)?")
# They look like syllables, but "open-AI" and "mac-OS" mean the letters.
_INITIALISMS = frozenset(
    [
        "AI",
        "API",
        "AR",
        "EU",
        "ID",
        "IO",
        "IOS",
        "IP",
        "IQ",
        "IT",
        "OS",
        "UI",
        "UK",
        "UN",
        "URL",
        "US",
        "USB",
        "UX",
    ]
)


def _table(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


_SOUNDS = _table(
    """eye=aɪ igh=aɪ eigh=eɪ air=ɛɹ eer=ɪɹ ear=ɪɹ oor=ʊɹ ohr=ɔːɹ ore=ɔːɹ oar=ɔːɹ awr=ɔːɹ ahr=ɑːɹ
    are=ɛɹ ire=aɪɚ ure=jʊɹ our=aʊɚ arr=æɹ err=ɛɹ irr=ɪɹ orr=ɔːɹ urr=ʌɹ ar=ɑːɹ or=ɔːɹ er=ɜːɹ ir=ɜːɹ
    ur=ɜːɹ ah=ɑː aa=ɑː aw=ɔː au=ɔː ay=eɪ ai=eɪ ey=eɪ ei=eɪ ee=iː ea=iː eh=ɛ ew=juː ih=ɪ ie=aɪ ye=aɪ
    uy=aɪ oh=oʊ oa=oʊ oe=oʊ oo=uː ue=uː uu=ʊ ow=aʊ ou=aʊ oy=ɔɪ oi=ɔɪ uh=ʌ a=æ e=ɛ i=ɪ o=ɑː u=ʌ y=aɪ
    tch=tʃ dge=dʒ ch=tʃ sh=ʃ zh=ʒ th=θ dh=ð ph=f kh=k gh=ɡ ck=k ng=ŋ nk=ŋk wh=w qu=kw
    c=k g=ɡ j=dʒ q=k r=ɹ x=ks"""
)
_SPELLING = re.compile("|".join([*sorted(_SOUNDS, key=len, reverse=True), "."]))
# A vowel before a consonant and a silent e, and a vowel that ends its syllable.
_LONG = _table("a=ay e=ee i=eye o=oh u=oo y=eye")
_OPEN = _table("a=ah e=eh i=ee o=oh u=oo")
_REDUCED = _table("ʌ=ə ɜːɹ=ɚ iː=i")


def is_stressed(word: str) -> bool:
    """Whether a hyphenated word has a syllable in capitals beside one in lower case."""
    parts = word.split("-")
    capitals = [part for part in parts if part.isupper() and len(part) > 1]
    return (
        bool(_HYPHENATED.fullmatch(word) and capitals)
        and not word.isupper()
        and all(
            part not in _INITIALISMS and _ONE_SYLLABLE.fullmatch(part.lower()) for part in capitals
        )
    )


def with_stress(respelling: str, english: bool) -> str:
    """Give phonemes to each word that shows its stress. Other languages only lose the capitals."""

    def converted(found: re.Match[str]) -> str:
        if not is_stressed(word := found[0]):
            return word
        if not (english and word.isascii()):
            return word.lower()
        # A lone capital after the syllables is a letter, as in "post-GRES-Q-L".
        letters = re.search(r"(?:-[A-Z])*$", word)
        assert letters
        word = word[: letters.start()]
        return override(word, _phonemes(word)) + letters[0].replace("-", " ", 1)

    return _HYPHENATED.sub(converted, respelling)


def as_letters(spoken: str) -> str:
    """Undo `with_stress` for a model that takes no phonemes. It gets the word in lower case."""
    return OVERRIDE.sub(lambda x: x["word"].lower() if is_stressed(x["word"]) else x[0], spoken)


def said_as(spoken: str) -> str:
    """A spoken text as people read it: each override as its respelling or its phonemes alone."""

    def shown(found: re.Match[str]) -> str:
        if is_stressed(found["word"]):
            return found["word"]
        return found["spelling"] or f"/{found['sounds'].replace('ˑ', '')}/"

    return " ".join(OVERRIDE.sub(shown, spoken).split())


def _phonemes(word: str) -> str:
    """Of several syllables in capitals, the last has the primary stress."""
    parts = word.split("-")
    capitals = [at for at, part in enumerate(parts) if part.isupper()]
    marks = dict.fromkeys(capitals, "ˌ") | dict.fromkeys(capitals[-1:], "ˈ")
    return "".join(_syllable(part.lower(), marks.get(at, "")) for at, part in enumerate(parts))


def _syllable(letters: str, mark: str) -> str:
    """An apostrophe keeps a substituted vowel apart from the letters before it."""
    letters = re.sub(r"^k(?=n)|^w(?=r)", "", re.sub("c(?=[eiy])", "s", letters))
    if silent_e := re.fullmatch(r"([^aeiou]*)([aeiouy])([^aeiouyr])e", letters):
        letters = silent_e[1] + "'" + _LONG[silent_e[2]] + silent_e[3].replace("g", "j")
    elif re.fullmatch("[^aeiouy]+le", letters):
        letters = f"{letters[:-2]}uhl"
    elif re.search("[aeiou]{2}[^aeiouy]+e$", letters):
        letters = letters[:-1]
    elif not mark and re.search("(?:^|[^aeiou])[ae]$", letters):
        letters = f"{letters[:-1]}uh"
    elif not mark and re.search("[^aeiou]y$", letters):
        letters = f"{letters[:-1]}ee"
    elif re.search("(?:^|[^aeiou])[aeiou]$", letters):
        letters = letters[:-1] + "'" + _OPEN[letters[-1]]
    # Before a vowel, y is a consonant. It is written in upper case until the others are converted.
    letters = re.sub(r"(?<![aeiou])y(?='?[aeiou])(?!e$)", "Y", letters)
    letters = re.sub(r"([b-df-hj-np-qs-tv-z])\1", r"\1", letters)
    sounds = [_SOUNDS.get(one, one) for one in _SPELLING.findall(letters)]
    sounds = ["j" if one == "Y" else one for one in sounds if one != "'"]
    return mark + "".join(sounds if mark else (_REDUCED.get(one, one) for one in sounds))
