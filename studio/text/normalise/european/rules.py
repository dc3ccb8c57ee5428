"""The rules that these languages share. Most leave digits, which the last rule spells out."""

import re
from functools import cache

from studio.text.language.locale_rules import BEFORE_NUMBER, abbreviation, table
from studio.text.normalise.english.amounts import expand_symbols
from studio.text.normalise.english.numbers import roman
from studio.text.normalise.english.rules import Match, Rule, after, before, one_of
from studio.text.normalise.european.numbers import Speller

_UNITS = table(
    """km=length-kilometer; m=length-meter; cm=length-centimeter; mm=length-millimeter;
    km²,km2=area-square-kilometer; m²,m2=area-square-meter; cm²=area-square-centimeter;
    m³,m3=volume-cubic-meter; cm³=volume-cubic-centimeter; kg,Kg=mass-kilogram; g=mass-gram;
    mg=mass-milligram; t=mass-tonne; l,L=volume-liter; ml,mL=volume-milliliter;
    cl=volume-centiliter; dl=volume-deciliter; h=duration-hour; min=duration-minute;
    s,seg=duration-second; ms=duration-millisecond; km/h=speed-kilometer-per-hour;
    m/s=speed-meter-per-second; °C,° C,ºC,℃=temperature-celsius; °F,° F,ºF=temperature-fahrenheit;
    °=angle-degree; %=concentr-percent; ‰=concentr-permille; W=power-watt; kW=power-kilowatt;
    MW=power-megawatt; kWh=energy-kilowatt-hour; V=electric-volt; Hz=frequency-hertz;
    kHz=frequency-kilohertz; MHz=frequency-megahertz; GHz=frequency-gigahertz;
    kB,KB,Ko=digital-kilobyte; MB,Mo=digital-megabyte; GB,Go=digital-gigabyte;
    TB,To=digital-terabyte; kcal=energy-kilocalorie"""
)
_SIGNS = table("€=EUR; $,US$=USD; £=GBP; ¥=JPY; R$=BRL; ₹=INR; ₽=RUB")
_CURRENCY = one_of([*_SIGNS, *_SIGNS.values(), "CHF", "MXN", "ARS", "COP", "CLP", "CAD", "CNY"])
_START = r"(?<![^\W_])(?<!\d[.,:/])"
_NUMBER = r"\d+(?:,\d+)?"
_WORD = r"[^\W\d_]+"
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻₀₁₂₃₄₅₆₇₈₉", "0123456789-0123456789")
_RAISED_LETTERS = str.maketrans("ᵉʳᵒᵃ", "erºª")
_CALLING = (
    r"(?i)\b(?:t[eé]l[eé][fp]|ll[aá]m|appel|chiam|ligu?[ea]|ruf|m[oó]vil|cell?ula|fax)[^\d.]*$"
)
_LAST = re.compile(r"[\"'”’»)\] ]*$")


class Rules:
    def __init__(self, language: str) -> None:
        self._say = say = Speller(language)
        self._locale_rules = locale_rules = say.locale_rules
        self._german, self._signs = language == "de", table(locale_rules.signs)
        self._endings = {
            e: g for g, some in locale_rules.ordinal_endings.items() for e in some.split()
        }
        scale = (
            rf"(?: (?P<scale>{one_of(locale_rules.scales.split())})\b(?: {locale_rules.of}\b)?)?"
        )
        amount = rf"(?P<amount>{_NUMBER}){scale}"
        self.all = (
            *self._abbreviations(),
            *self._dates(),
            Rule(rf"{_START}(\d\d?)(?::| ?h ?|\.(?=\d\d Uhr))([0-5]\d)(?::00)?\b(?!:\d)"
                 r"(?: ?(?:h|hs|min|horas|Uhr)\b)?", self._time),
            Rule(rf"{_START}([01]?\d|2[0-4])\.([0-5]\d)(?![.,]?\d)", self._dotted_time),
            Rule(rf"{_START}\+?\d{{2,5}}(?:[ .-]\d{{2,5}}){{2,5}}(?!\d)", _phone),
            Rule(r"(?<![\w.,%)°-])[-−–](?=[$£€]?\d)", f"{self._signs['-']} "),
            Rule(rf"{_START}(?<!-)(\d[\d.,]*+) ?[-–] ?(?=\d[\d.,]*+(?!-))(?!0\d)", self._range),
            *self._german_only(),
            # The next rules remove thousands separators and turn decimal points into commas.
            Rule(rf"{_START}[1-9]\d{{0,2}}(?:,\d{{3}})+(?:\.\d+|,\d{{3}})(?!\d)", _english),
            Rule(r"(?<=\$)[1-9]\d{0,2},\d{3}(?!\d)", _english),
            Rule(rf"{_START}[1-9]\d{{0,2}}([. '’])\d{{3}}(?:\1\d{{3}})*(?!\d|\.\d)",
                 lambda match: match[0].replace(match[1], "")),
            Rule(rf"{_START}(\d+)\.(\d+)(?![.,]?\d)", r"\1,\2"),
            Rule(r"(?<=\d),[-–]+(?!\d)", ""),
            Rule(rf"(?<!\w)(?P<sign>{_CURRENCY}) ?{amount}", self._money),
            Rule(rf"{_START}{amount} ?(?P<sign>{_CURRENCY})(?!\w)", self._money),
            Rule(rf"{_START}(\d{{1,4}})\.?({one_of([*self._endings, '°'])})(?!\w)", self._ordinal),
            Rule(rf"{_START}{amount} ?(?P<unit>{one_of(_UNITS)})(?![\w'’]|-\w)", self._measure),
            Rule(rf"(?<![\w-])([IVX][IVXL]*)({one_of([*self._endings, ''])})(?![\w'’-])(\.?)",
                 self._roman),
            Rule(rf"{_START}(\d)/([2-9]|10)(?![\d/])", self._fraction),
            Rule("(?<=\\w)⁻?[⁰¹²³⁴-⁹]+", lambda m: f"{self._signs['^']} {self._raised(m[0])}"),
            Rule("[₀-₉]+", lambda match: match[0].translate(_RAISED)),
            Rule(r"(?<!\+)\+(?= ?\d)|(?<= )[=&](?= )|(?<=\d)=|[×÷±§]", lambda m: self._signs[m[0]]),
            Rule(r"\d+(?:,\d+(?!,\d))?", self._number),
        )  # fmt: skip

    def _abbreviations(self) -> list[Rule]:
        def rule(written: str, spoken: str, follows: str, closes: bool) -> Rule:
            def said(match: Match) -> str:
                opens = match[0][0].isupper() and not any(map(str.isalnum, before(match)))
                rest = match.string[match.end() :]
                ends = _LAST.match(rest) or (not self._german and re.match(r" [A-Z¿¡]", rest))
                stop = "." if closes and written.endswith(".") and ends else ""
                return (spoken[0].upper() + spoken[1:] if opens else spoken) + stop

            word_end = r"(?![^\W\d])" if written[-1].isalpha() else ""
            return Rule(abbreviation(written) + word_end + follows, said)

        locale_rules = self._locale_rules
        follows = {locale_rules.titles: r"(?= ?[^\W_])", locale_rules.before_number: BEFORE_NUMBER}
        rules = {
            written: rule(written, spoken, follows.get(kind, ""), closes=kind not in follows)
            for kind in (*follows, locale_rules.anywhere)
            for written, spoken in table(kind).items()
        }
        return [rules[written] for written in sorted(rules, key=len, reverse=True)]

    def _dates(self) -> list[Rule]:
        months = self._say.months
        short = self._say.locale.months["format"]["abbreviated"].values()
        names = {name.rstrip("."): month for name, month in zip(short, months, strict=True)}

        def date(day: str, month: str, year: str) -> str | None:
            if not (1 <= int(day) <= 31 and 1 <= int(month) <= 12):
                return None
            return self._locale_rules.date.format(
                day=int(day), month=months[int(month) - 1], year=year
            )

        def first(match: Match) -> str | None:
            return self._say.ordinal(1) if self._locale_rules.first_day_is_ordinal else None

        return [
            Rule(rf"{_START}(\d{{4}})-(\d\d)-(\d\d)\b", lambda m: date(m[3], m[2], m[1])),
            Rule(
                rf"{_START}(\d\d?)([-/.])(\d\d?)\2(\d{{4}}|\d\d)\b(?![-/.]\d)",
                lambda match: date(match[1], match[3], match[4]),
            ),
            Rule(
                rf"(?:(?<=\d )|(?<=\d\. )|(?<=\d de ))({one_of(names)})(?:\.(?= \w)|(?= \d{{4}}))",
                lambda match: names[match[1]],
            ),
            Rule(rf"{_START}0?1(?= (?:de )?{one_of(months)}\b)", first),
            Rule(rf"{_START}0(?=\d\.? (?:de )?{one_of(months)}\b)", ""),
        ]

    def _german_only(self) -> list[Rule]:
        def ordinal(match: Match) -> str:
            return self._say.german_ordinal(int(match[1]), before(match), match[2])

        def year(match: Match) -> str | None:
            counts = re.match(rf" ?(?:[A-ZÄÖÜ%]|{_CURRENCY}|{one_of(_UNITS)}\b)", after(match))
            dated = re.search(rf"(?:Jahre?|{one_of(self._say.months)}) $", before(match))
            return self._say.year(int(match[0])) if dated or not counts else None

        rules = [
            Rule(r"(?<=[a-zß])str\.(?= \d)", "straße"),
            Rule(r"(?<!\d)1 (Million|Milliarde|Stunde|Minute|Sekunde)e?n\b", r"1 \1"),
            Rule(rf"{_START}1(?= Uhr\b)", "ein"),
            Rule(rf"{_START}(\d{{1,3}})\.(?=[ –-]+(?:\d+\. )?({_WORD}))", ordinal),
            Rule(rf"{_START}(?<![€$£])1[1-9]\d\d(?![.,]?\d)", year),
        ]
        return rules if self._german else []

    def _time(self, match: Match) -> str | None:
        hour, minute, say = int(match[1]), int(match[2]), self._say
        if hour > 24:
            return None
        return (self._locale_rules.time if minute else self._locale_rules.full_hour).format(
            hour=say.gendered(hour, feminine=not self._german),
            hours=say.unit("duration-hour", str(hour)),
            minute=say.plain(minute),
        )

    def _dotted_time(self, match: Match) -> str | None:
        timed = _last_word(match) in self._locale_rules.before_time.split()
        return self._time(match) if timed else None

    def _range(self, match: Match) -> str:
        between = _last_word(match) in self._locale_rules.between.split()
        return f"{match[1]} {self._signs['&' if between else '–']} "

    def _counting(self, amount: str, scale: str | None, noun: str) -> str:
        """Join an amount to its noun, with the preposition that millions need: `2 millones de
        euros`.
        """
        millions = scale not in (None, self._locale_rules.scales.split()[0])
        of = self._locale_rules.of if millions or re.fullmatch(r"\d+000000", amount) else ""
        if of and self._locale_rules.elides and noun[0] in "aeéiouh":
            of, noun = "", f"d'{noun}"
        return " ".join(filter(None, (amount, scale, of, noun)))

    def _money(self, match: Match) -> str:
        amount, scale, sign = match["amount"], match["scale"], match["sign"]
        whole, _, decimals = amount.partition(",")

        def name(count: str) -> str:
            return self._say.currency(_SIGNS.get(sign, sign), count, short=sign in _SIGNS)

        if scale or len(decimals) > 2:
            return self._counting(amount, scale, name("5"))
        words, cents = self._counting(whole, None, name(whole)), int(decimals.ljust(2, "0"))
        cent = self._locale_rules.cent.split("/")[0 if cents == 1 else 1]
        if cents and not whole.strip("0"):
            return f"{cents} {cent}"
        return (
            self._locale_rules.cents.format(amount=words, cents=cents, cent=cent)
            if cents
            else words
        )

    def _measure(self, match: Match) -> str:
        amount, scale = match["amount"], match["scale"]
        unit = self._say.unit(_UNITS[match["unit"]], "5" if scale else amount)
        return self._counting(amount, scale, unit)

    def _noun(self, match: Match) -> str:
        """The word after a number, if the number may be counting it."""
        found = re.match(rf" ({_WORD})", after(match))
        word = found[1] if found and found[1] not in self._say.months else ""
        if self._german:
            return word if word[:1].isupper() else ""
        return "" if word.lower() in self._locale_rules.not_nouns.split() else word

    def _article(self, match: Match) -> bool:
        last = re.search(rf"({_WORD})[ '’]$", before(match))
        return bool(last and last[1].lower() in self._locale_rules.articles.split())

    def _ordinal(self, match: Match) -> str | None:
        noun = self._noun(match)
        # People often type the degree sign ° for the ordinal indicator º.
        if match[2] == "°" and (len(noun) == 1 or not self._endings or not self._article(match)):
            return None
        if match[2] == "º" and noun in ("C", "F"):
            return None
        return self._say.ordinal(
            int(match[1]), self._endings.get(match[2]) == "feminine", bool(noun)
        )

    def _roman(self, match: Match) -> str | None:
        value, say, locale_rules = roman(match[1]), self._say, self._locale_rules
        previous = re.search(rf"({_WORD}) $", before(match))
        word, noun, stop = previous[1] if previous else "", self._noun(match), match[3]
        if value is None or match[1] in ("XL", "XXL"):
            return None
        if match[2]:
            # "Ve" and "Xe" are ordinals only after an article, but "Ier" always is.
            marked = len(match[1]) > 1 or self._article(match) or match[0].startswith("Ier")
            feminine = self._endings[match[2]] == "feminine"
            return say.ordinal(value, feminine) + stop if marked else None
        if word.lower() in locale_rules.counted.split():
            return say.plain(value) + stop
        named = word[:1].isupper() and not self._article(match)
        ruler = named and len(word) > 2 and _is_ruler(match)
        if len(match[1]) == 1 and not (ruler or noun in locale_rules.counted.split()):
            return None
        feminine = locale_rules.is_feminine(word) and word not in ("Philippe", "Alexandre")
        if named and self._german:
            title = f"{'die' if feminine else 'der'} {say.german_ordinal(value, 'der', '').title()}"
            return title + stop if _LAST.match(match.string, match.end()) else title
        if named and value <= locale_rules.last_ordinal_ruler:
            return say.ordinal(value, feminine) + stop
        if noun and not stop and self._article(match):
            return say.ordinal(value, locale_rules.is_feminine(noun), before_noun=True)
        return say.plain(value) + stop

    def _fraction(self, match: Match) -> str | None:
        top, bottom = int(match[1]), int(match[2])
        if (top, bottom) == (1, 2) and (noun := self._noun(match)):
            masculine, feminine = self._locale_rules.half.split("/")
            half = feminine if self._locale_rules.is_feminine(noun) else masculine
            return (
                half if not before(match).rstrip()[-1:].isdigit() else f"{self._signs['&']} {half}"
            )
        part = self._locale_rules.parts.split()[bottom - 2].split("/")[0 if top == 1 else 1]
        return f"{self._say.gendered(top, feminine=False)} {part}" if top < bottom else None

    def _raised(self, digits: str) -> str:
        return digits.translate(_RAISED).replace("-", f"{self._signs['-']} ")

    def _number(self, match: Match) -> str:
        noun = self._noun(match)
        words = self._say.number(match[0], noun, _last_word(match))
        millions = len(noun) > 1 and re.fullmatch(r"[1-9]\d*000000", match[0])
        return f"{words} {self._locale_rules.of}".strip() if millions else words


def _last_word(match: Match) -> str:
    return "".join(before(match).split()[-1:]).lower()


def _phone(match: Match) -> str | None:
    """Separate a phone number's groups, which would otherwise be read as thousands."""
    called = match[0].startswith("+") or re.search(_CALLING, before(match))
    return ", ".join(re.split("[ .-]", match[0])) if called else None


def _english(match: Match) -> str:
    """Convert `1,250.50`, as much of Latin America writes it, to `1250,50`."""
    return match[0].replace(",", "").replace(".", ",")


def _is_ruler(match: Match) -> bool:
    """Whether a single letter is a regnal number. Between two names, it is an initial."""
    return bool("Malcolm" not in before(match) and not re.match(r" [A-Z]", after(match)))


_rules = cache(Rules)


def normalise(text: str, language: str) -> str:
    """Text that no rule recognises is left exactly as it was."""
    opens_with_letter = text[:1].isalpha()
    text = re.sub("[\u00a0\u2009\u202f]", " ", expand_symbols(text)).translate(_RAISED_LETTERS)
    for rule in _rules(language).all:
        text = rule.apply(text)
    return text if opens_with_letter else text[:1].upper() + text[1:]
