"""Abbreviations, Roman numerals and signs that stand for words."""

import re

from studio.text.language import lexicon
from studio.text.normalise.english.contacts import STREETS
from studio.text.normalise.english.numbers import cardinal, ordinal, roman, year
from studio.text.normalise.english.rules import DOT, Match, Rule, after, before, one_of, table
from studio.text.sentences import STARTERS

_TITLES = table(
    """Mr=Mister; Mrs=Missus; Ms=Miz; Messrs=Messers; Mme=Madame; Mlle=Mademoiselle; Dr=Doctor;
    Prof=Professor; Capt,Cpt=Captain; Lt=Lieutenant; Sgt=Sergeant; Cpl=Corporal; Pvt=Private;
    Cmdr=Commander; Supt=Superintendent; Insp=Inspector; St=Saint; Mt=Mount; Ft=Fort"""
)
# Without their full stop, these are ordinary words or names.
_DOTTED_TITLES = table(
    """Rev=Reverend; Fr=Father; Hon=Honorable; Gov=Governor; Sen=Senator; Rep=Representative;
    Pres=President; Gen=General; Col=Colonel; Maj=Major; Adm=Admiral; Det=Detective"""
)
_ANYWHERE = table(
    """etc,&c=et cetera; e.g=for example; E.g=For example; i.e=that is; I.e=That is; vs,Vs=versus;
    approx=approximately; Approx=Approximately; Jr=Junior; Sr=Senior; Esq=Esquire; Ltd=Limited;
    Inc=Incorporated; Corp=Corporation; Bros=Brothers; Dept=Department; dept=department;
    Univ=University; Assn=Association; govt=government; misc=miscellaneous; et al=and others;
    Ph.D,PhD=P H D; a.k.a=also known as; Blvd=Boulevard; Hwy=Highway; Pkwy=Parkway; Rd=Road;
    w/o=without; N/A,n/a=not applicable; c/o=care of; and/or=and or; viz=namely"""
)
_DOTTED = table("cf=compare; incl=including; esp=especially; avg=average; Ave=Avenue; Co=Company")
_BEFORE_NUMBER = table(
    """no=number; nos=numbers; p=page; pp=pages; vol=volume; vols=volumes; fig=figure; figs=figures;
    ch,chap=chapter; sec=section; art=article; eq=equation; op=opus; para=paragraph; rm=room;
    apt=apartment; ste=suite; tel=telephone; est=established; ca=circa; ver=version"""
)
_COUNTED = """chapter part book volume act scene section article appendix canto psalm title phase
    stage level type class grade tier episode season round plate table figure war bowl mark
    apollo vatican rocky schedule division category series"""
_RULERS = """Henry Edward George Charles James William Richard Elizabeth Mary Louis Philip Francis
    Napoleon Frederick Wilhelm Peter Ivan Nicholas Alexander Catherine Leo Pius Paul John Gregory
    Benedict Clement Innocent Urban Boniface Sixtus Julius Ferdinand Alfonso Felipe Carlos Otto
    Leopold Joseph Gustav Carl Christian Ramses Ramesses Thutmose Ptolemy Cleopatra Darius Xerxes
    Constantine Justinian Mehmed Selim Robert David Albert Harald Isabella Emmanuel Abdullah"""
_AFTER_INITIALS = """desk department support staff manager services team army navy government
    dollar dollars troops citizens embassy economy president"""
_BEFORE_PLACE = frozenset(("OF", "AT", "TO", "IN", "AND", "THE", "FROM", "BY", "ON", "FOR", "NEAR"))
_SUBJECTS = STARTERS - {"Mr", "Mrs", "Ms", "Dr"}
_NEVER_LAST = ("e.g", "i.e", "vs", "cf", "viz")
_NOT_NUMERALS = frozenset(["XL", "XXL", "XXX", "LI", "LIV", "LX"])
_SIGNS = table(
    """&=and; ±=plus or minus; ×=times; ÷=divided by; ≈=approximately; ≠=is not equal to;
    ≤=less than or equal to; ≥=greater than or equal to; →=to; ∞=infinity; π=pi; §§=sections;
    §=section; ¶=paragraph; ©=copyright; №=number; √=the square root of"""
)


def _street_or_title(match: Match) -> str | None:
    """Expand "St." and the like as a street in "Baker St.", but not in "St. Paul's"."""
    previous = re.search(r"(\S+ )?([A-Z][\w'’]*|\d+(?:st|nd|rd|th)) $", before(match))
    following = re.match(r" ([A-Z]\w*)", after(match))
    if not previous or previous[2] in STARTERS or (following and following[1] not in STARTERS):
        return None
    return STREETS[match[1]] + ("." if following and match[0].endswith(".") else "")


def _title_in_capitals(match: Match) -> str | None:
    title = (_TITLES | _DOTTED_TITLES).get(match[1].capitalize())
    previous, following = before(match).split()[-1:], re.split(r"\W", after(match))[0]
    # After a name, "ST." is a street and "FT." may be feet.
    after_name = any(word[-1].isalnum() and word not in _BEFORE_PLACE for word in previous)
    if not title or (match[1] in ("ST", "FT") and after_name):
        return None
    return None if len(following) > 1 and following.capitalize() in _SUBJECTS else f"{title} "


def _abbreviation(match: Match) -> str:
    words = (_ANYWHERE | _DOTTED)[match[1]]
    following = re.match(r" ([A-Z]\w*)", after(match))
    can_close = match[0].endswith(".") and match[1].lower() not in _NEVER_LAST
    closes = can_close and following and (match[1] == "etc" or following[1] in STARTERS)
    return words + ("." if closes else "")


def _before_number(match: Match) -> str | None:
    if match[1] == "no" and re.search(r"\b(?:said|says?|was|or) $", before(match)):
        return None
    words = _BEFORE_NUMBER[match[1].lower()]
    return (words.capitalize() if match[1][0].isupper() else words) + " "


def _numeral(match: Match) -> str | None:
    word, numeral = match[1], match[2]
    value = roman(numeral.upper())
    if value is None:
        return None
    if word.lower() in _COUNTED.split():
        # "The part I played", "a Class C licence" and "the book mix" hold no numeral.
        lettered = value >= 50 and ((len(numeral) < 3 and numeral[0] != "L") or len(numeral) == 1)
        pronoun = numeral == "I" and (word.islower() or re.match(r"['’]", after(match)))
        if lettered or pronoun or (numeral.islower() and (value > 39 or word.islower())):
            return None
        return f"{word} {cardinal(value).title()}"
    if numeral.islower() or not word[0].isupper() or value > 39:
        return None
    titled = re.search(r"\b(?:King|Queen|Pope|Emperor|Empress|Tsar|Czar|Sultan) $", before(match))
    if not (titled or word in _RULERS.split()):
        return None
    initial = len(numeral) == 1 and re.match(r"\.? [A-Z]", after(match)) and not titled
    pronoun = numeral == "I" and not titled and not _after_first(match)
    return None if initial or pronoun else f"{word} the {ordinal(value).title()}"


def _after_first(match: Match) -> bool:
    """Whether "Charles I" is a king here, unlike in "I told Charles I was leaving"."""
    if re.match(r"[.,;:)]|['’]s\b| of\b|$", after(match)):
        return True
    opens = re.search(r"(?:^|\b(?:of|under|by|and) )$", before(match))
    return bool(opens and re.match(r" (?:was|ruled|reigned|died|became|came)\b", after(match)))


def _lone_numeral(match: Match) -> str | None:
    value = roman(match[0])
    if value is None or match[0] in _NOT_NUMERALS or (match[0] == "IV" and not _is_sequel(match)):
        return None
    if value > 1000:
        return year(value)
    family = re.search(r"\b[A-Z][a-z]+ [A-Z][a-z]*\.? [A-Z][a-z]+ $", before(match))
    return f"the {ordinal(value).title()}" if family and value < 5 else cardinal(value).title()


def _is_sequel(match: Match) -> bool:
    return bool(re.search(r"\w [A-Z][a-z]+ $|\b(?:Two|Three|III),? (?:and )?$", before(match)))


def _heading(match: Match) -> str | None:
    value = roman(match[1])
    return cardinal(value).title() if value and value < 100 else None


def _lettered_heading(match: Match) -> str | None:
    """ "I. The Mill" is a heading, but "I. Newton wrote" has an initial."""
    words = re.findall(r"[^\W\d_]+", after(match))
    titled = all(word[0].isupper() for word in words if len(word) > 4) and len(match.string) < 80
    heading = titled and words[0].lower() in lexicon.tags() and match.string[-1] != "."
    return _heading(match) if heading else None


def _in_capitals(match: Match) -> str | None:
    """Lower-case "IT" and "US" where they are ordinary words in capitals, and not initialisms."""
    last = re.search(r"([^\W\d_]+)\W{1,3}$", before(match))
    following = re.match(r"\W{1,3}([^\W\d_]+)", after(match))
    previous, ahead = (found[1] if found else "" for found in (last, following))
    shouted = [w for w in (previous, ahead) if w.isupper() and w.lower() in lexicon.tags()]
    if previous.lower() in ("the", "an", "a") or ahead.lower() in _AFTER_INITIALS.split():
        return None
    if match[0] == "US":
        return "us" if previous in shouted else None
    opens_book = not previous and ahead in ("was", "is", "had", "seemed", "began", "happened")
    word = match[0].lower() if previous else match[0].capitalize()
    return word if shouted or opens_book or len(word) > 2 else None


RULES = (
    Rule(r"[®™]", ""),
    Rule(r"\b(?:IT(?:['’](?:S|LL))?|US)\b(?!\$)", _in_capitals, needs="IT|US"),
    Rule(
        rf"\b((?i:{one_of(_COUNTED.split())}|track|lesson|step|day|week)) 0+"
        r"(?=[1-9]\d?\b(?![.,:/-]\d))",
        r"\1 ",
        needs=" 0",
    ),
    Rule(r"^([IVX])(?=[.:] [A-Z])", _lettered_heading),
    Rule(r"(?<= )[-=]>(?= )", "→", needs=">"),
    Rule(rf"\b(St|Dr|Ln|Ct|Pl|Sq|Ave)\b{DOT}", _street_or_title, needs="St|Dr|Ln|Ct|Pl|Sq|Ave"),
    Rule(
        rf"\b({one_of(_TITLES)}|MRS?(?=\.)|DR(?=\.))(?:\. ?| )(?=[A-ZÀ-Þ]|(?:and|&|de|van|von) )",
        lambda match: _TITLES[match[1].capitalize()] + " ",
        needs=one_of([*_TITLES, "MR", "DR"]),
    ),
    Rule(r"\b([A-Z]{2,6})\. (?=[A-ZÀ-Þ](?:[A-ZÀ-Þ'’]|\.))", _title_in_capitals, needs=r"\. "),
    Rule(r"\b(MRS?) (?=[A-ZÀ-Þ]{2})(?!IMAG|SCAN)", _title_in_capitals, needs="MR"),
    Rule(
        rf"\b({one_of(_DOTTED_TITLES)})\. (?=[A-Z])",
        lambda m: _DOTTED_TITLES[m[1]] + " ",
        needs=r"\. ",
    ),
    Rule(
        rf"(?<![\w./])({one_of(_ANYWHERE)})(?![\w/]){DOT}", _abbreviation, needs=one_of(_ANYWHERE)
    ),
    Rule(rf"(?<![\w./])({one_of(_DOTTED)})(?=\.){DOT}", _abbreviation, needs=one_of(_DOTTED)),
    Rule(r"(?<![\w/])w/ ?(?=\w)", "with ", needs="w/"),
    Rule(r"(?<=[a-z] )v\.(?= [A-Z])", "versus", needs=r"v\."),
    Rule(
        rf"(?<![\w.'’])((?i:{one_of(_BEFORE_NUMBER)}))\. ?(?=\d)", _before_number, needs=r"\. ?\d"
    ),
    Rule(r"\b(Nos?)\. (?=[A-Z]+[-–]?\d)", _before_number, needs=r"\. "),
    Rule(r"\b(Vol|Ch|Chap|Art|Sec)\. (?=[IVXL]+\b)", _before_number, needs=r"\. "),
    Rule(r"(?<![\w.])c\. ?(?=\d{3,4})", "circa ", needs=r"c\."),
    Rule(
        r"\bWW ?(II?|[12])\b",
        lambda m: f"World War {'Two' if m[1] in ('II', '2') else 'One'}",
        needs="WW",
    ),
    Rule(r"^([IVX]|[IVXL]{2,7})(?=\.?$|[.:] [A-Z]\w+ )(?<!^I(?=\. ))", _heading),
    Rule(
        rf"\b((?i:{one_of(_COUNTED.split())})|[A-Z][a-z]+(?= [IVX]+\b)) ([IVXLC]+|[ivx]+)\b(?!-\w)",
        _numeral,
        needs=r" (?:[IVXLC]+|[ivx]+)\b",
    ),
    Rule(
        r"(?<![\w-])(?:[IVXL]{2,}|M(?:CM|M|DC)[CLXVI]{2,})(?![\w-])",
        _lone_numeral,
        needs="[IVXLM][IVXLMCD]",
    ),
    Rule(r"\b([CF])#(?!\w)", r"\1 sharp", needs="#"),
    Rule(r"\bC\+\+", "C plus plus", needs=r"\+"),
    Rule(r"(?<=\d)×(?! ?\d)", " times", needs="×"),
    Rule(r"(?<=\d) ?× ?(?=\d{3})", " by ", needs="×"),
    Rule(r"(?<=[±×÷≈≠≤≥→√∞])(?=[±√∞π(])|(?<=\))(?=[±×÷≈≠≤≥→√])", " ", needs="[±√∞π×÷≈≠≤≥→]"),
    Rule(one_of(_SIGNS), lambda match: _SIGNS[match[0]]),
)
