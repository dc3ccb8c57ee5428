"""Normalise numbers in Mandarin and Japanese.

Japanese keeps its digits, because their reading depends on the counter word after them, which Open
JTalk's dictionary handles.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from studio.text.normalise.english.rules import Match, after, before, one_of, table

_Rule = tuple[str, str | Callable[[Match], str]]

_NUMBER = r"\d+(?:\.\d+)?"
_FROM_FULL_WIDTH = str.maketrans("０１２３４５６７８９％＄￥", "0123456789%$¥")
# Mandarin, then Japanese.
_UNITS = table(
    """km=公里/キロメートル; m=米/メートル; cm=厘米/センチ; mm=毫米/ミリ;
    kg=公斤/キログラム; g=克/グラム;
    mg=毫克/ミリグラム; L=升/リットル; ml,mL=毫升/ミリリットル; °C,℃=摄氏度/度; °=度/度;
    m²,㎡=平方米/平方メートル; km²=平方公里/平方キロメートル; km/h=公里每小时/キロメートル毎時"""
)
_MONEY = table("$=美元/ドル; ¥=元/円; €=欧元/ユーロ; £=英镑/ポンド")
# Before these measure words, 2 is read as 两 rather than 二.
_MEASURE_WORDS = "个個只隻本张張条條件位名次天周週岁歲点點种種家台辆輛"
_MEASURE_WORDS += "杯瓶块塊元米斤克倍份双雙小分秒公美万萬千亿億年人"


def normalise(text: str, language: str) -> str:
    text = text.translate(_FROM_FULL_WIDTH)
    for pattern, say in _rules(language) if re.search(r"\d", text) else ():
        text = re.sub(pattern, say, text)
    return text


@cache
def _rules(language: str) -> list[_Rule]:
    japanese = language == "ja"

    def word(pair: str) -> str:
        return pair.split("/")[1 if japanese else 0]

    def time(match: Match) -> str:
        minutes = "" if match[2] == "00" else f"{int(match[2]) if japanese else match[2]}分"
        return f"{int(match[1])}{word('点/時')}{minutes}"

    shared: list[_Rule] = [
        (r"(?<=\d),(?=\d{3}(?!\d))", ""),
        (r"(?<!\d)(\d{4})[-/.]0?(\d\d?)[-/.]0?(\d\d?)(?!\d)", r"\1年\2月\3日"),
        (r"(?<![\d:])([01]?\d|2[0-4])[:：]([0-5]\d)(?![\d:])", time),
        (rf"([$¥€£]) ?({_NUMBER}[万萬亿億]?)", lambda m: m[2] + word(_MONEY[m[1]])),
        (r"(?<![\dA-Za-z%℃C])[-−](?=\d)", word("负/マイナス")),
        (rf"(?<=\d) ?({one_of(_UNITS)})(?![A-Za-z])", lambda m: word(_UNITS[m[1]])),
        (r"(?<=[\d%])[~〜～–](?=\d)", word("到/から")),
        (r"(?<![\d-])(\d{1,4})-(?=[1-9]\d{0,3}(?![\d-]))", word(r"\1到/\1から")),
        (r"(?<![\d/])(\d+)/(\d+)(?![\d/])", word(r"\2分之\1/\2分の\1")),
    ]
    if japanese:
        return shared
    return [*shared, (rf"({_NUMBER})%", r"百分之\1"), (_NUMBER, _mandarin)]


def _mandarin(match: Match) -> str:
    whole, _, decimals = match[0].partition(".")
    following = after(match).lstrip()[:1]
    year = len(whole) == 4 and re.match(r" ?(?:到\d{4})?年", after(match))
    if year or len(whole.rstrip("0")) > 8 or len(whole) > 15 or (whole[0] == "0" and whole != "0"):
        words = _digits(whole)
    elif (
        match[0] == "2" and following and following in _MEASURE_WORDS and before(match)[-1:] != "第"
    ):
        words = "两"
    else:
        words = re.sub("^二(?=[千万亿])", "两", _speller().format_number(int(whole)).text)
    return words.replace("〇", "零") + (f"点{_digits(decimals)}" if decimals else "")


def _digits(text: str) -> str:
    return "".join("零一二三四五六七八九"[int(digit)] for digit in text)


@cache
def _speller() -> Any:
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language("zh")
