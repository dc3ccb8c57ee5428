import pytest

from studio.catalog.presets import Presets
from studio.errors import BadInput


def test_a_name_wins_over_the_id_that_a_renamed_preset_kept(tmp_path):
    presets = Presets(tmp_path)
    podcast = presets.rename(presets.save("Work", "speak", speed=1.5), "Podcast")
    assert presets.get("work", "speak") == podcast
    presets.save("Work", "speak", speed=0.8)
    assert presets.get("Work", "speak").speed == 0.8
    assert presets.with_id("work", "speak") == presets.get("Podcast", "speak") == podcast


def test_a_name_that_is_too_long_is_refused_in_plain_words(tmp_path):
    with pytest.raises(BadInput, match="Give the preset a name of at most 80 characters"):
        Presets(tmp_path).save("a" * 81, "speak")
