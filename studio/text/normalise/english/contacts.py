"""Links, e-mail addresses, phone numbers and street addresses."""

import re

from studio.text.normalise.english.numbers import START, digits, in_pairs, number
from studio.text.normalise.english.rules import DOT, Match, Rule, before, one_of, table

_SIGNS = table(
    ".=dot; /=slash; @=at; -=dash; _=underscore; +=plus; :=colon; ~=tilde; %=percent; &=and"
)
_DOMAINS = "com|org|net|edu|gov|io|ai|dev|app|info|biz|co|uk|de|fr|eu|ca|au|jp|tv|fm|ly|xyz"
_FILES = "txt|md|pdf|docx?|xlsx?|csv|json|toml|ya?ml|xml|html|py|js|zip|exe|png|jpe?g|wav|mp[34]"
_PATH = r"(?:[/?#][^\s<>\"”]*(?<![.,;:!?)\]'’]))?"
_HOST = r"[\w-]{1,63}(?:\.[\w-]{1,63}){0,8}"

STREETS = table(
    """St=Street; Ave,Av=Avenue; Blvd=Boulevard; Rd=Road; Dr=Drive; Ln=Lane; Ct=Court; Pl=Place;
    Sq=Square; Hwy=Highway; Pkwy=Parkway; Ter=Terrace; Cres=Crescent; Cir=Circle"""
)
_COMPASS = table(
    "N=North; S=South; E=East; W=West; NE=Northeast; NW=Northwest; SE=Southeast; SW=Southwest"
)
_STATES = table(
    """AL=Alabama; AK=Alaska; AZ=Arizona; AR=Arkansas; CA=California; CO=Colorado; CT=Connecticut;
    DE=Delaware; DC=D C; FL=Florida; GA=Georgia; HI=Hawaii; ID=Idaho; IL=Illinois; IN=Indiana;
    IA=Iowa; KS=Kansas; KY=Kentucky; LA=Louisiana; ME=Maine; MD=Maryland; MA=Massachusetts;
    MI=Michigan; MN=Minnesota; MS=Mississippi; MO=Missouri; MT=Montana; NE=Nebraska; NV=Nevada;
    NH=New Hampshire; NJ=New Jersey; NM=New Mexico; NY=New York; NC=North Carolina;
    ND=North Dakota; OH=Ohio; OK=Oklahoma; OR=Oregon; PA=Pennsylvania; RI=Rhode Island;
    SC=South Carolina; SD=South Dakota; TN=Tennessee; TX=Texas; UT=Utah; VT=Vermont; VA=Virginia;
    WA=Washington; WV=West Virginia; WI=Wisconsin; WY=Wyoming"""
)
_STREET = one_of([*STREETS, *STREETS.values(), "Way"])
_CALLING = r"(?i)\b(?:call|dial|phone|tel|telephone|fax|text|ring|mobile|cell|number)\b[^.\d]*$"


def _spell(address: str) -> str:
    def part(match: Match) -> str:
        if match[0].isdecimal():
            return number(match[0]) if len(match[0]) < 3 else digits(match[0])
        return "W W W" if match[0].lower() == "www" else _SIGNS.get(match[0], match[0])

    return " ".join(map(part, re.finditer(r"\d+|[^\W\d_]+|[./@_+:~%&-]", address)))


def _link(match: Match) -> str:
    """The scheme and any query are left out, as someone reading aloud would."""
    address = re.sub(r"(?i)^[a-z]+://", "", match[0])
    return _spell(re.split("[?#]", address)[0].rstrip("/"))


def _phone(match: Match) -> str | None:
    groups = re.findall(r"\d+", match[0])
    if not 7 <= sum(map(len, groups)) <= 15:
        return None
    words = ", ".join("eight hundred" if group == "800" else digits(group) for group in groups)
    return f"plus {words}" if match[0].startswith("+") else words


def _short_phone(match: Match) -> str | None:
    """555-1234 is a phone number, but 500-1000 is a range."""
    called = re.search(_CALLING, before(match))
    round_end = match[0].endswith("0") and not match[0].startswith("555")
    return _phone(match) if called or not round_end else None


def _address(match: Match) -> str:
    compass = _COMPASS.get(match["compass"] or "", "")
    street = STREETS.get(match["street"], match["street"])
    words = f"{in_pairs(match['house'])} {match['flat']} {compass} {match['name']}{street}"
    return " ".join([*words.split(), _COMPASS.get(match["side"] or "", "")]).strip()


LINKS = (
    Rule(
        rf"(?:mailto:)?(?<![\w.+-])([\w.+-]{{1,64}}@{_HOST}\.[A-Za-z]{{2,}})\b",
        lambda match: _spell(match[1]),
        needs="@",
    ),
    Rule(rf"(?i)\b(?:(?:https?|ftp)://|www\.){_HOST}(?::\d+)?{_PATH}", _link, needs=r"://|\.[\w-]"),
    Rule(
        rf"(?<![\w.-]){_HOST}\.(?:{_DOMAINS})\b(?:/{_PATH.replace('[/?#]', '')})?",
        _link,
        needs=r"\.[a-z]",
    ),
    Rule(rf"(?<![\w.-]){_HOST}\.(?:{_FILES})\b", _link, needs=r"\.[a-z]"),
    Rule(r"(?<![\w@])@(?=[A-Za-z_])", "at ", needs="@"),
    Rule(r"(?<![\w#&])#(?=[A-Za-z]{2})", "hashtag ", needs="#"),
)

RULES = (
    Rule(
        r"(?<![\w+])\+\d{1,3}(?:[ .-]?\(\d{1,4}\))?(?:[ -]?\d{1,12}+){1,6}(?![\d,.]\d)",
        _phone,
        needs=r"\+",
    ),
    Rule(rf"{START}(?:1[ .-])?(?:\(\d{{3}}\) ?|\d{{3}}[.-])\d{{3}}[ .-]\d{{4}}\b", _phone),
    Rule(rf"{START}(?:\(0\d{{1,4}}\)|0\d{{2,4}})(?:[ -]\d{{3,6}}){{1,2}}\b(?<!\b000)", _phone),
    Rule(rf"{START}(?:\d{{3}} \d{{3}} \d{{4}}|\d{{3}}-\d\d-\d{{4}})\b", _phone),
    Rule(rf"{START}(?<![$£€-])\d{{3}}-\d{{4}}\b(?!-\d)", _short_phone),
    Rule(
        rf"{START}\d{{4}}(?:[ -]\d{{4}}){{3}}\b(?<!(?:19|20)\d\d.(?:19|20)\d\d)"
        r"|\b97[89](?:-\d+){4}\b",
        lambda match: ", ".join(map(digits, re.findall(r"\d+", match[0]))),
        needs=r"\d[ -]\d",
    ),
    Rule(
        r"(?i)\b(call|called|calling|dial|dialed|dialled|PIN(?: is)?|zip(?: code)?(?: is)?|"
        r"(?:pass|area |post|verification )code(?: is)?)(:? )(\d{3,})\b(?![-,.]\d)"
        r"(?<!00)(?! (?:people|times|[a-z]{3,}s)\b)",
        lambda match: match[1] + match[2] + digits(match[3]),
        needs=r"\d\d\d",
    ),
    Rule(
        r"(?i)\b(?:ext\.?|extension) ?(\d{2,5})\b",
        lambda match: f"extension {digits(match[1])}",
        needs="[xX][tT]",
    ),
    Rule(
        rf", ({one_of(_STATES)}) (\d{{5}})(?:-(\d{{4}}))?\b",
        lambda m: f", {_STATES[m[1]]} " + ", ".join(digits(g) for g in m.groups()[1:] if g),
    ),
    Rule(
        rf"{START}(?<!\b[Ii]n )(?P<house>\d{{1,5}})(?P<flat>[A-Za-z]?) "
        rf"(?:(?P<compass>{one_of(_COMPASS)})\.? )?"
        rf"(?P<name>(?:(?:[A-Z][a-z'’]+|\d+(?:st|nd|rd|th)) ){{1,3}})(?P<street>{_STREET})\b"
        rf"(?:(?<![a-z]{{4}}){DOT})?(?: (?P<side>[NS][EW])\b)?",
        _address,
    ),
)
