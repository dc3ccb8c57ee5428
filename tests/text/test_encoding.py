import pytest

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
    ],
)
def test_national_encodings(text, encoding):
    assert decode_text(text.encode(encoding), "a.txt") == text


def test_text_that_was_saved_twice_or_pasted_together():
    assert decode_text("café’s".encode().decode("cp1252").encode(), "a.txt") == "café’s"
    assert decode_text("café “a” ".encode() + "naïve".encode("cp1252"), "a") == "café “a” naïve"


@pytest.mark.parametrize("data", [bytes(range(256)) * 4, "text".encode("utf-16")[:-1]])
def test_what_is_not_text_is_refused_by_name(data):
    with pytest.raises(BadInput, match=r"a\.txt is"):
        decode_text(data, "a.txt")
