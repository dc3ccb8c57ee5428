import gzip
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studio.errors import BadInput
from studio.text.encoding import decode_text

LATIN = "“Café” isn’t naïve — it’s €5.\nThe second line.\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding",
    ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "mac_roman"],
)
def test_ordinary_encodings(encoding, newline):
    assert decode_text(LATIN.replace("\n", newline).encode(encoding), "a.txt") == LATIN


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("今日は晴れです。明日は雨が降るでしょう。私は学校へ行きます。", "cp932"),
        ("今天天气很好，我们一起去公园散步，然后回家吃晚饭。", "gb18030"),
        ("Сегодня хорошая погода, и мы идём гулять в парк после обеда.", "cp1251"),
        ("Die Straße führt über die Brücke. Schöne Grüße!", "cp1252"),
        ("¿Dónde está el niño? Él llegó mañana.", "cp1252"),
        (
            "Où es-tu ?\nÀ L’ÉCOLE, DÉJÀ...À bientôt.\nJe préfère rester près de la rivière.",
            "cp1252",
        ),
        ("Привет!", "cp1251"),
        ("Да", "cp1251"),
        ("Zażółć gęślą jaźń, proszę pana.", "cp1250"),
        ("Bugün hava çok güzel, dışarı çıkalım.", "cp1254"),
        ("Καλημέρα, τι κάνεις σήμερα;", "cp1253"),
    ],
)
def test_national_encodings(text, encoding):
    assert decode_text(text.encode(encoding), "a.txt") == text


@settings(derandomize=True, deadline=None)
@given(
    st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), max_size=12),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
)
def test_unicode_is_read_however_short(text, encoding):
    assert decode_text(text.encode(encoding), "a.txt") == unicodedata.normalize("NFC", text)


@pytest.mark.parametrize(
    "text", ["BMW makes cars.", "OTTO: Grüß dich.", "ID3 tags", "+/v8", "1 +AGE- 2", "~{<:Ky~}"]
)
def test_text_that_resembles_another_format_is_still_text(text):
    assert decode_text(text.encode(), "a.txt") == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accents_may_come_late(encoding):
    text = "The tide came in.\n" * 20_000 + "Déjà vu at the café.\n"
    assert decode_text(text.encode(encoding), "a.txt") == text


@pytest.mark.parametrize(
    "data",
    [
        bytes(range(256)) * 4,
        bytes(range(128)),
        gzip.compress(b"text", mtime=0),
        "text".encode("utf-16")[:-1],
    ],
)
def test_what_is_not_text_is_refused_by_name(data):
    with pytest.raises(BadInput, match=r"a\.txt is"):
        decode_text(data, "a.txt")


def test_a_short_price_from_windows_keeps_its_sign():
    assert decode_text("It costs £5.".encode("cp1252"), "a.txt") == "It costs £5."
