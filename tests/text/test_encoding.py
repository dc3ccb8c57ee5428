import gzip
import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studio.documents import read_document
from studio.errors import BadInput
from studio.text.encoding import decode, decode_text
from tests.document_files import archive, said
from tests.support import notice_texts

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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["", "a", "Peña", "OTTO: Grüß dich."])
def test_unicode_is_no_guess(text, encoding):
    assert decode(text.encode(encoding), "a.txt").guess == ""


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("a.txt", "{}"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\n{}\n"),
        ("a.html", "<p>{}</p>"),
        (
            "a.mhtml",
            "Content-Type: multipart/related; boundary=b\n\n--b\nContent-Type: text/html\n\n{}",
        ),
    ],
)
@pytest.mark.parametrize("text", ["Très bien, merci.", "Il est né à Nîmes.", "Perché no?"])
def test_a_guess_is_named_with_the_remedy(tmp_path, name, layout, text):
    (path := tmp_path / name).write_bytes(layout.format(text).encode("cp1252"))
    script = read_document(path)
    (notice,) = notice_texts(script)
    used = re.search(r"read as ([\w-]+), which is a guess.*save it as UTF-8", notice)[1]
    assert said(script) == [text.encode("cp1252").decode(used)]


def test_a_guess_inside_an_archive_is_named(tmp_path):
    xml = "<document><p><r><t>Très bien.</t></r></p></document>".encode("cp1252")
    script = read_document(archive(tmp_path / "a.docx", {"word/document.xml": xml}))
    assert "a.docx is not UTF-8" in str(script.notices[0])
