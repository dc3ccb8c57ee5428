"""Split text into sentences, and find where to split a sentence that is too long."""

import re
import unicodedata
from collections.abc import Iterator

from studio.text.language import locale_rules
from studio.text.language.scripts import base_language, is_unspaced


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Abbreviations that come before a name or another word, so never end a sentence.
_TITLES = _words(
    """Mr Mrs Ms Mx Messrs Mme Mlle Prof Rev Fr Hon Gov Sen Rep Pres Gen Col Maj Capt Cpt Lt Sgt
    Cpl Pvt Adm Cmdr Det Insp Supt Mt Ft Sra Srta Dra Dña Sig Dott Hr Hrn"""
)
_NEVER_FINAL = _TITLES | _words(
    """vs v cf viz e.g i.e E.g I.e approx Approx ca esp incl Ud Uds bzw z.B d.h vgl ggf evtl inkl
    sog MM т.е ул им г डॉ"""
)
_BEFORE_NUMBER = _words(
    """no nos nr vol vols p pp fig figs ch chap sec art eq op ext tel est c b d apt ste rm para
    ver v jan feb mar apr jun jul aug sep sept oct nov dec pág núm стр"""
)
# Abbreviations that end a sentence only before a word in `STARTERS`.
_SOMETIMES_FINAL = _words(
    """Dr St Jr Sr Esq Inc Ltd Co Corp Bros Dept Univ Assn Ave Blvd Rd Ln Hwy Ct Pl Sq Mon Tue
    Tues Wed Thu Thur Thurs Fri Sat Sun Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec Ph.D"""
)
# Abbreviations that end a sentence before any capital letter.
_USUALLY_FINAL = _words(
    "etc al usw ft in oz lb lbs min hr hrs sec mi yd sq tsp tbsp misc dept govt no"
)
# Abbreviations that are recognised in text that is all capitals, as on a title page.
_IN_CAPITALS = _TITLES | _words("Dr St Jr Sr Esq Inc Ltd Co Corp Bros Dept Vs Vol Chap")
STARTERS = _words(
    """A An The I It He She We They You This That These Those There Here His Her Its Our Their My
    Your But And So Then Yet Now When While If As In On At For After Before What Who Why How
    Where Nobody No Not Nothing Everyone Some Many Most All One Please Do Did Is Are Was Were
    Call Come Go Turn Take See Let However Later Next Yes Mr Mrs Ms Dr"""
)
_AFTER_TIME = re.compile(r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|[A-Z]{1,3}T$|UTC|Eastern")
_DOTTED_ORDINALS = _words("de da no nb fi cs sk pl hu tr hr sl et lv is")
_GERMAN_STARTERS = _words(
    "Der Die Das Ein Eine Er Sie Es Ich Wir Du Ihr Man Dann Danach Aber Und Doch Im In Am Als Wenn"
)
_GERMAN_LEAD = re.compile(r"\b(?:[Aa]m|[Dd]e[mnrs]|[Dd]as|[Ii]m|[Vv]om|[Zz]u[mr]) \d+$")

_END = re.compile(
    r"(?P<wide>[。！？｡।॥؟۔։።]++[」』）】》”’\"')]*+) ?"
    r"|(?<![.!?…])(?P<mark>[.!?…]++(?: \.)*+)(?P<close>(?:[\"'”’“«»)\]*_]| »)*+)"
    r"(?: |(?=[\u3040-\u30ff\u3400-\u9fff]))"
)
_CODE = re.compile(r"[A-Z]+[-–]?\d")
_NEXT = re.compile(r"\W{0,4}(\w*)")
_CONJUNCTIONS = re.compile(
    r"(?:and|but|or|so|yet|because|which|who|that|when|while|where|if|although|though|until)\b"
)


def split_sentences(line: str, language: str = "") -> list[str]:
    """Split a single-spaced line in any language. Only the spaces between sentences are lost."""
    sentences, start, language = [], 0, base_language(language)
    for end in _END.finditer(line):
        inside = end.end() == len(line) or _in_abbreviation(line, end.start(), language)
        if not inside and _ends_here(line, start, end, language):
            sentences.append(line[start : end.end()].strip())
            start = end.end()
    return [*sentences, line[start:]] if line else []


def _in_abbreviation(line: str, at: int, language: str) -> bool:
    if line[at] != "." or language not in ("", *locale_rules.LANGUAGES):
        return False
    near = locale_rules.non_final_abbreviations(language).finditer(line, max(0, at - 12), at + 16)
    return any(found.start() < at < found.end() for found in near)


def _ends_here(line: str, start: int, end: re.Match[str], language: str) -> bool:
    if wide := end["wide"]:
        # In Japanese, a sentence continues after a quotation that is followed by と or って.
        return not (wide[-1] in "」』" and line[end.end()] in "とっ")
    before = line[max(start, end.start() - 40) : end.start()]
    following = _NEXT.match(line, end.end())
    after = following[1] if following else ""
    if end["mark"] != "." or end["close"]:
        return not after[:1].islower()
    word = re.split(r"[^\w.'’\u0900-\u097f]", before)[-1].lstrip("'’")
    if word.isupper() and after.isupper() and word.capitalize() in _IN_CAPITALS:
        return _ends_after_capitals(word.capitalize(), after, line[end.end() + 1 :][:1] == ".")
    if word.isdigit():
        ordinal = len(word) < 3 and (language in _DOTTED_ORDINALS or _GERMAN_LEAD.search(before))
        if language == "de" and after in _GERMAN_STARTERS:
            return True
        list_number = start == 0 and word == before and len(word) < 3
        return not (ordinal or list_number)
    if language == "de" and re.fullmatch(r"[IVX]+|\w+str", word):
        return after in _GERMAN_STARTERS
    numeral = word in ("Vol", "Ch", "Chap", "Art", "Sec") and re.fullmatch("[IVXL]{2,}|[VX]", after)
    code = word in ("No", "Nos") and _CODE.match(line, end.end())
    numbered = word.lower() in _BEFORE_NUMBER and after[:1].isdigit()
    if word in _NEVER_FINAL or numeral or code or numbered:
        return False
    if re.search(r"(?i)(?<![a-z.])[ap]\.m$", word):
        return after[:1].isupper() and not _AFTER_TIME.match(after)
    initial = len(word) == 1 and word.isupper() and (word != "I" or before == word)
    if initial or word in _SOMETIMES_FINAL or re.fullmatch(r"(?:[^\W\d]{1,2}\.)+[^\W\d]", word):
        another_initial = len(after) == 1 and line[end.end() + 1 : end.end() + 2] == "."
        return after in STARTERS and not another_initial
    if word in _USUALLY_FINAL or (len(word) == 1 and word.islower()):
        return not (after[:1].islower() or after[:1].isdigit())
    return True


def _ends_after_capitals(abbreviation: str, after: str, dot_follows: bool) -> bool:
    """In capitals an abbreviation may be an initialism, as in "HE HAS MS. IT IS MILD"."""
    if abbreviation in ("Mr", "Mrs", "Vs") or dot_follows or after.capitalize() in _IN_CAPITALS:
        return False
    return after.capitalize() in STARTERS and not (after == "I" and abbreviation in ("Vol", "Chap"))


def break_points(text: str) -> Iterator[int]:
    """Places to split a sentence, best first: punctuation, then conjunctions, then spaces.

    Scripts without spaces may be split between any two letters, as a last resort.
    """
    middle = len(text) / 2
    scored = []
    for at in range(max(1, int(middle) - 400), min(len(text), int(middle) + 400)):
        if (cost := _break_cost(text, at)) is not None:
            scored.append((cost + abs(at - middle) / middle, at))
    return (at for _, at in sorted(scored))


def _break_cost(text: str, at: int) -> float | None:
    before, char = text[at - 1], text[at]
    if char == " " or unicodedata.category(char) in ("Mn", "Mc", "Pe", "Pf", "Po"):
        return None
    if before in "；：，、—":
        return 0.2
    if before != " ":
        return 1.2 if is_unspaced(before) and char.isalpha() else None
    mark = text[max(0, at - 4) : at - 1].rstrip("\"'”’)")[-1:]
    if mark and mark in ";:!?—–…؛":
        return 0.0
    if mark and mark in ",،":
        return 0.2
    return 0.65 if _CONJUNCTIONS.match(text, at) else 0.95
