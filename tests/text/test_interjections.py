import pytest

from studio.text.pronounce import interjections


@pytest.mark.parametrize(
    ("text", "sounds"),
    [
        ("Shhhh, listen.", {"Shhhh": "ʃ"}),
        ("SHH! Brrr.", {"SHH": "ʃ", "Brrr": "bˈɜːɹ"}),
        ("Mm-hmm. Mm, hmph.", {"Mm-hmm": "əmhˈʌm", "Mm": "ˈʌmm", "hmph": "hˈʌmf"}),
        ("B-b-but wh-who is th-that?", {"B-b": "bə bə", "wh": "hə", "th": "ðə"}),
        ("Th-think, C-Cyril, a-and c-come.", {"Th": "θə", "C": "sə", "a": "æ", "c": "kə"}),
        ("Use ssh, SSH or a 5 mm bit for HM the King.", {}),
        ("A t-test on D-Day: re-read the e-mail on T-shirts.", {}),
    ],
)
def test_interjections_and_false_starts_get_sounds(text, sounds):
    assert {text[start:end]: said for start, end, said in interjections.find(text)} == sounds
