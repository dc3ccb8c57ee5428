"""Money, measurements and fractions."""

import re
import unicodedata

from studio.text.normalise.english.numbers import (
    NUMBER,
    SCALES,
    START,
    cardinal,
    fraction,
    number,
    plural,
)
from studio.text.normalise.english.rules import DASH, DOT, Match, Rule, after, before, one_of, table

# Singular/plural of the currency, then of its hundredth part.
_CURRENCIES = table(
    """$=dollar/dollars/cent/cents; US$,USD=U S dollar/U S dollars/cent/cents;
    £,GBP=pound/pounds/penny/pence; €,EUR=euro/euros/cent/cents; ¥,JPY=yen/yen;
    C$,CA$,CAD=Canadian dollar/Canadian dollars/cent/cents; CNY,RMB=yuan/yuan;
    A$,AU$,AUD=Australian dollar/Australian dollars/cent/cents; ₩,KRW=won/won;
    NZ$,NZD=New Zealand dollar/New Zealand dollars/cent/cents; R$,BRL=real/reais;
    HK$,HKD=Hong Kong dollar/Hong Kong dollars/cent/cents; CHF=Swiss franc/Swiss francs;
    ₹,INR,Rs,Rs.=rupee/rupees/paisa/paise; ₽=ruble/rubles; ₺=lira/lira; ₪=shekel/shekels;
    ₦=naira/naira; ₱=peso/pesos; ₿,BTC=bitcoin/bitcoin"""
)
_SHORT_SCALES = table("k,K=thousand; m,M,mn,MM,mil=million; b,B,bn=billion; T,tn=trillion")
# The plural adds an s, unless it is given.
_UNITS = table(
    """km=kilometer; m=meter; cm=centimeter; mm=millimeter; nm=nanometer; µm,μm=micrometer;
    mi=mile; yd,yds=yard; ft=foot/feet; in=inch/inches; ha=hectare; kg,kgs,Kg=kilogram; g=gram;
    mg=milligram; µg,μg,mcg=microgram; lb,lbs=pound; oz=ounce; fl oz,fl. oz=fluid ounce;
    l,L=liter; ml,mL=milliliter; cl=centiliter; dL,dl=deciliter; gal=gallon; qt=quart;
    tsp=teaspoon; tbsp,Tbsp=tablespoon; h,hr,hrs=hour; min,mins=minute; s,sec,secs=second;
    ms=millisecond; µs,μs=microsecond; ns=nanosecond; yr,yrs=year; wk,wks=week; mo=month;
    mph=mile per hour/miles per hour; kph,kmh=kilometer per hour/kilometers per hour;
    mpg=mile per gallon/miles per gallon; rpm=revolution per minute/revolutions per minute;
    bpm=beat per minute/beats per minute; fps=frame per second/frames per second;
    Hz=hertz/hertz; kHz=kilohertz/kilohertz; MHz=megahertz/megahertz; GHz=gigahertz/gigahertz;
    KB,kB=kilobyte; MB=megabyte; GB=gigabyte; TB=terabyte; PB=petabyte; KiB=kibibyte;
    MiB=mebibyte; GiB=gibibyte; Mb=megabit; Gb=gigabit; px=pixel; MP=megapixel;
    kbps,Kbps=kilobit per second/kilobits per second; Mbps=megabit per second/megabits per second;
    Gbps=gigabit per second/gigabits per second; W=watt; kW=kilowatt; MW=megawatt; GW=gigawatt;
    Wh=watt hour; kWh=kilowatt hour; MWh=megawatt hour; V=volt; kV=kilovolt; mV=millivolt;
    mA=milliamp; mAh=milliamp hour; Ω=ohm; kJ=kilojoule; kcal=kilocalorie; cal=calorie;
    hp=horsepower/horsepower; dB=decibel; kPa=kilopascal; hPa=hectopascal; Nm=newton meter;
    psi=pound per square inch/pounds per square inch; ppm=part per million/parts per million;
    °C,° C,℃,ºC=degree Celsius/degrees Celsius; °F,° F,℉,ºF=degree Fahrenheit/degrees Fahrenheit;
    °N,° N=degree north/degrees north; °S,° S=degree south/degrees south;
    °E,° E=degree east/degrees east; °W,° W=degree west/degrees west; °=degree;
    %=percent/percent; ‰=per mille/per mille; ¢=cent; pts=point"""
)
_POWERS = {"²": "square ", "2": "square ", "³": "cubic ", "3": "cubic "}
_PERIODS = "second|minute|hour|day|night|week|month|year|person|head|user|gallon|liter|litre"
_NOT_NOUNS = """and or but to in on at for of per from with by a an the is was were are will would
    each every more less than that if when as so off away long wide high tall deep ago today"""

_CURRENCY = one_of(_CURRENCIES)
_SCALE = rf"(?: (?i:{SCALES}|lakh|crore)|{one_of(_SHORT_SCALES)}| bn)\b"
_PER = rf"(?:/(?P<per>{one_of(_UNITS)}|{_PERIODS})(?P<per_power>[²³])?(?!\w))?"
_FRACTION = r"(?:\d{1,4}[ -])?\d{1,3}/[1-9]\d{0,3}(?![\d/])"
_AMOUNT = rf"(?:{_FRACTION}|{NUMBER})"


def _amount(text: str) -> str:
    if "/" not in text:
        return number(text)
    *whole, top, bottom = map(int, re.findall(r"\d+", text))
    if not whole:
        return fraction(top, bottom)
    part = re.sub("^one (?=e)", "an ", fraction(top, bottom))
    return f"{cardinal(whole[0])} and {re.sub('^one ', 'a ', part)}"


def _scale(text: str | None) -> str:
    return " " + _SHORT_SCALES.get(text.strip(), text.strip().lower()) if text else ""


def _unit(symbol: str, many: bool) -> str:
    one, _, several = _UNITS.get(symbol, symbol).partition("/")
    return (several or one + "s") if many else one


def _per(match: Match) -> str:
    if not match["per"]:
        return ""
    name, power = _unit(match["per"], many=False), _POWERS.get(match["per_power"], "")
    return " per second squared" if power and name == "second" else f" per {power}{name}"


def _describes_noun(match: Match) -> bool:
    """Whether the amount modifies a noun, as in "a $5 bill", so that its unit is singular."""
    following = re.match(r" ([A-Za-z]+)", after(match))
    article = re.search(r"\b[Aa]n? $", before(match))
    return bool(article and following and following[1] not in _NOT_NOUNS.split())


def _money(match: Match) -> str:
    one, many, *small = _CURRENCIES[match["currency"]].split("/")
    amount, parts = match["amount"], match.groupdict()
    name = one if _describes_noun(match) else many
    whole, _, cents = amount.partition(".")
    if parts.get("top"):
        low = number(amount.removesuffix(".00")) + _scale(match["scale"])
        words = f"{low} to {number(match['top'].removesuffix('.00'))}{_scale(match['top_scale'])}"
        return f"{words} {name}{_per(match)}"
    if match["scale"] or (cents and (not small or len(cents) > 2)):
        return f"{number(amount)}{_scale(match['scale'])} {name}{_per(match)}"
    n_cents = int(cents.ljust(2, "0"))
    said = []
    if whole.strip("0") or not n_cents:
        said.append(f"{number(whole.lstrip('0') or '0')} {one if whole == '1' else name}")
    if n_cents:
        said.append(f"{cardinal(n_cents)} {small[0 if n_cents == 1 else 1]}")
    return " and ".join(said) + _per(match)


def _measure(match: Match) -> str | None:
    symbol, amount, gap = match["unit"], match["amount"], match["gap"]
    if symbol == "in" and gap and not (match["power"] or re.match(r"\. [a-z(]", after(match))):
        return None
    if symbol == "s" and not gap and not match["per"]:
        if re.fullmatch("10[0,]*", amount) and after(match).startswith(" of "):
            return plural(number(amount).removeprefix("one ")).replace("ten ", "tens of ")
        if re.search(r"(?i)\b(?:the|of) $", before(match)):
            return None
    if symbol == "m" and re.match(r" (?:people|users|viewers|copies|homes|jobs)\b", after(match)):
        return f"{_amount(amount)} million"
    single = amount == "1" or re.fullmatch(r"\d+/\d+", amount)
    many = bool(match["top"]) or not (single or gap == "-" or _describes_noun(match))
    words = _amount(amount) + (f" to {_amount(match['top'])}" if match["top"] else "")
    power = _POWERS.get(match["power"] or "", "")
    power = {"sq": "square ", "cu": "cubic "}.get(match["shape"], power)
    return f"{words}{_scale(match['scale'])} {power}{_unit(symbol, many)}{_per(match)}"


def _bare_fraction(match: Match) -> str | None:
    if idiom := {"24/7": "twenty-four seven", "9/11": "nine eleven"}.get(match[0]):
        return idiom
    *whole, top, bottom = map(int, re.findall(r"\d+", match[1]))
    if not whole and top == bottom and top in (20, 50):
        return f"{cardinal(top)} {cardinal(top)}"
    rated = re.search(r"(?i)\b(?:scored?|rated?|rating|got|gave|give)\b[^.\d]*$", before(match))
    if not whole and (rated or top == bottom):
        return f"{cardinal(top)} out of {cardinal(bottom)}"
    if top > bottom:
        return " ".join([*map(cardinal, whole), f"{cardinal(top)} over {cardinal(bottom)}"])
    return _amount(match[1])


def _height(match: Match) -> str:
    feet, inches = int(match[1]), match[2]
    unit = "inch" if inches == "1" else "inches"
    return f"{cardinal(feet)} {'foot' if feet == 1 else 'feet'} {number(inches)} {unit}"


def _bearing(match: Match) -> str:
    parts = zip(match.groups(), ("degree", "minute", "second"), strict=False)
    words = [f"{number(n.lstrip('0') or '0')} {_unit(name, n != '1')}" for n, name in parts if n]
    side = {"N": "north", "S": "south", "E": "east", "W": "west"}.get(match[4], "")
    return " ".join([*words, side]).strip()


def _after_power(match: Match) -> str:
    return f" {_POWERS.get(match['power'], '')}{_unit(match['unit'], many=True)}{_per(match)}"


def _continental(match: Match) -> str:
    return match[0].replace(".", "").replace(",", ".")


def expand_symbols(text: str) -> str:
    """Rewrite ½ as 1/2 and ㎡ as m2, for the rules to read."""
    text = re.sub("[\u3380-\u33df]", lambda m: unicodedata.normalize("NFKC", m[0]), text)
    return re.sub(
        r"(?:(?<=\d) ?)?([¼-¾⅐-⅞])",
        lambda m: (" " if before(m)[-1:].isdigit() else "") + unicodedata.normalize("NFKC", m[1]),
        text,
    ).replace("⁄", "/")


_DOTTED = r"(?:(?<=\b(?:ft|oz|lb|hr|mi|yd|in))|(?<=\b(?:lbs|min|sec|tsp|hrs|gal))|(?<=tbsp))"

# Decimal commas, as in 1.486,25 and 2,5 kg. These must run before any rule that reads the dots.
CONTINENTAL = (
    Rule(rf"{START}[1-9]\d{{0,2}}(?:\.\d{{3}})+,\d\d?\b(?![.,]\d)", _continental),
    Rule(r"(?<=€)(?:\d+,\d\d?|[1-9]\d{0,2}(?:\.\d{3})+)\b(?![,.]\d| [mb]illion)", _continental),
    Rule(
        rf"{START}\d+,\d\d?(?= ?(?:€|%|{one_of(_UNITS.keys() - {'in', 's'})}(?![\w'’]))|"
        rf" (?:{SCALES}|(?:kilo|centi|milli)?(?:gram|met|lit)(?:s|ers|res))\b)",
        _continental,
    ),
)

RULES = (
    Rule(
        rf"{START}(\d{{1,3}})° ?(\d\d?(?:\.\d+)?)['’′](?: ?(\d\d?(?:\.\d+)?)(?:[\"”″]|['′]{{2}}))?"
        r"(?: ?([NSEW])\b)?",
        _bearing,
    ),
    Rule(
        rf"(?<=[⁰¹²³⁴-⁹]) (?P<unit>{one_of(_UNITS.keys() - {'in'})})(?P<power>[²³])?\b{_PER}",
        _after_power,
    ),
    Rule(rf"(?<=\d)({_SCALE})?{DASH}(?={_CURRENCY}\d)", r"\1-"),
    Rule(
        rf"(?<![^\W\d])(?P<currency>{_CURRENCY}) ?(?P<amount>{NUMBER})(?P<scale>{_SCALE})?"
        rf"(?:[-–]{_CURRENCY}?(?P<top>{NUMBER})(?P<top_scale>{_SCALE})?)?"
        rf"(?: dollars\b| USD\b)?{_PER}",
        _money,
    ),
    Rule(
        rf"{START}(?P<amount>{NUMBER})(?P<scale>{_SCALE})? ?(?P<currency>{_CURRENCY})(?!\w){_PER}",
        _money,
    ),
    Rule(
        rf"{START}([1-9]\d?)p\b(?!\.m)",
        lambda m: f"{number(m[1])} {_unit('penny/pence', m[1] != '1')}",
    ),
    Rule(rf"{START}(\d)['’′] ?(\d\d?(?:\.\d)?)(?:[\"”″]|'')", _height),
    Rule(rf"{START}(\d) ?ft\.? (\d\d?) ?in\b{DOT}", _height),
    Rule(rf"{START}(\d\d?) ?st (?=\d\d? ?lbs?\b)", r"\1 stone "),
    Rule(rf"{START}(\d\d?)h(\d\d)(?:m|min)?\b", r"\1 h \2 min"),
    Rule(r"(?<=\dh )(\d\d?)m\b", r"\1 min"),
    Rule(rf"{START}(\d\d?)m ?(\d\d?)s\b", r"\1 min \2 s"),
    Rule(r"(?<=\d) ?[x×] ?(?=\d+(?:\.\d+)? ?[cm]?m\b)", " by "),
    Rule(
        rf"{START}(?P<amount>{_AMOUNT})(?:%?{DASH}(?P<top>{_AMOUNT}))?(?P<scale> (?:{SCALES}))?"
        rf"(?P<gap>[ -]?)(?:(?P<shape>sq|cu)\.? ?)?(?P<unit>{one_of(_UNITS)})"
        rf"(?P<power>[²³]|(?<=m)[23])?(?:(?<=[%°])|(?![\w'’]|\.\w|-[a-z]+\b(?<=\bshaped)))"
        rf"{_PER}(?:{_DOTTED}(?<! in){DOT})?",
        _measure,
    ),
    Rule(r"(?<=inches)\.(?= [a-z(])|(?<=inch)\.(?= [a-z(])", ""),
    Rule(rf"{START}(?<!/)({_FRACTION})(?:(?:st|nd|rd|th)s?\b)?(?![.,]\d)", _bare_fraction),
    Rule(
        rf"{START}({NUMBER})(k|K|M|bn|B(?= [a-z]+s\b))\b(?<!\b[48]K)(?<!\b401[kK])(?<!\b3M)",
        lambda match: number(match[1]) + _scale(match[2]),
    ),
)
