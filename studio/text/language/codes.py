"""Language codes and names. The list is Whisper's."""

from studio.errors import BadInput

_TABLE = """
af Afrikaans, sq Albanian, am Amharic, ar Arabic, hy Armenian, as Assamese, az Azerbaijani,
ba Bashkir, eu Basque, be Belarusian, bn Bengali, bs Bosnian, br Breton, bg Bulgarian, my Burmese,
yue Cantonese, ca Catalan, zh Chinese, hr Croatian, cs Czech, da Danish, nl Dutch, en English,
et Estonian, fo Faroese, fi Finnish, fr French, gl Galician, ka Georgian, de German, el Greek,
gu Gujarati, ht Haitian Creole, ha Hausa, haw Hawaiian, he Hebrew, hi Hindi, hu Hungarian,
is Icelandic, id Indonesian, it Italian, ja Japanese, jw Javanese, kn Kannada, kk Kazakh, km Khmer,
ko Korean, lo Lao, la Latin, lv Latvian, ln Lingala, lt Lithuanian, lb Luxembourgish, mk Macedonian,
mg Malagasy, ms Malay, ml Malayalam, mt Maltese, mi Maori, mr Marathi, mn Mongolian, ne Nepali,
no Norwegian, nn Nynorsk, oc Occitan, ps Pashto, fa Persian, pl Polish, pt Portuguese, pa Punjabi,
ro Romanian, ru Russian, sa Sanskrit, sr Serbian, sn Shona, sd Sindhi, si Sinhala, sk Slovak,
sl Slovenian, so Somali, es Spanish, su Sundanese, sw Swahili, sv Swedish, tl Tagalog, tg Tajik,
ta Tamil, tt Tatar, te Telugu, th Thai, bo Tibetan, tr Turkish, tk Turkmen, uk Ukrainian, ur Urdu,
uz Uzbek, vi Vietnamese, cy Welsh, yi Yiddish, yo Yoruba
"""
NAMES = dict(entry.strip().split(" ", 1) for entry in _TABLE.split(","))
_OTHER_SPELLINGS = {"cmn": "zh", "mandarin": "zh", "fil": "tl", "jv": "jw", "nb": "no", "auto": ""}


def language_code(text: str) -> str:
    """Convert `de`, `de-AT` or `German` to `de`. An empty string or `auto` gives ""."""
    wanted = text.strip().casefold().replace("_", "-").partition("-")[0]
    wanted = _OTHER_SPELLINGS.get(wanted, wanted)
    for code, name in NAMES.items():
        if wanted in (code, name.casefold()):
            return code
    if wanted:
        raise BadInput(
            f"There is no language {text[:40]!r}. Use a code such as en, de or zh, "
            "or leave it out to have it detected."
        )
    return ""
