import importlib.util
import random

import pytest

from studio.catalog.catalog import Catalog
from studio.errors import BadInput, NotFound
from studio.models.selection import OR_BETTER
from studio.paths import MODELS, PRESETS


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def test_every_shipped_card_and_preset_is_sound(tmp_path):
    catalog = Catalog(tmp_path)
    assert catalog.problems() == []
    assert {card.id for card in catalog.cards.values() if card.default} == {
        "kokoro",
        "whisper-base",
    }
    for card in catalog.cards.values():
        assert importlib.util.find_spec(f"studio.engines.{card.engine}"), card.id
        assert card.checked != "none", card.id
    for preset in catalog.presets.all():
        assert preset.description, preset.id
        if preset.model != "auto":
            card = catalog.card(preset.model.removesuffix(OR_BETTER))
            assert preset.voice in ("", *(voice.id for voice in card.voices)), preset.id
            assert set(preset.options) <= set(card.controls), preset.id


def test_a_bad_card_names_its_file_and_key_and_spares_the_rest(tmp_path):
    good = (MODELS / "piper-john.toml").read_text("utf-8")
    write(tmp_path / "models/mine.toml", good)
    write(tmp_path / "models/typo.toml", good.replace("memory_mb", "sampel_rate = 1\nmemory_mb"))
    catalog = Catalog(tmp_path)
    assert catalog.card("mine").engine == "piper"
    with pytest.raises(BadInput, match=r"typo\.toml: 'sampel_rate': unknown key"):
        catalog.card("typo")
    with pytest.raises(NotFound, match="kokoro"):
        catalog.card("absent")


def test_a_card_extends_what_is_common_and_has_the_last_word(tmp_path):
    base = (MODELS / "qwen3-tts-1.7b-base.toml").read_text("utf-8")
    changed = base.replace("[controls]", "[controls]\ntop_k = { default = 7 }")
    write(tmp_path / "models/mine.toml", f'languages = ["de"]\n{changed}')
    catalog = Catalog(tmp_path)
    mine, shipped = catalog.card("mine"), catalog.card("qwen3-tts-1.7b-base")
    assert (mine.engine, mine.languages) == ("qwen3_tts", ["de"])
    assert (mine.controls["top_k"].default, mine.controls["top_k"].maximum) == (7, 200)
    assert list(mine.controls) == list(shipped.controls) and shipped.controls["top_k"].default == 50


def test_a_card_that_says_everything_itself_replaces_a_shipped_one_and_no_other(tmp_path):
    shipped = Catalog(tmp_path).cards
    whole = (
        'name = "Mine"\nsummary = ""\nengine = "whisper"\nrepo = "me/mine"\nlicence = "MIT"\n'
        'jobs = ["transcribe"]\nfiles = ["*"]\nsize_mb = 1\nmemory_mb = 1\n'
    )
    for name in ("whisper-base", "whisper"):
        write(tmp_path / f"models/{name}.toml", whole)
    cards = Catalog(tmp_path).cards
    mine = cards.pop("whisper-base")
    assert (mine.repo, mine.revision, mine.files, mine.concurrency) == ("me/mine", "", ["*"], 1)
    assert {name for name in cards if cards[name] != shipped.get(name)} == {"whisper"}


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ('extends = ["pipr"]', "extends must be a list.*piper"),
        ('extends = "piper"', "extends must be a list"),
        ('extends = ["../kokoro"]', "extends must be a list"),
        ('extends = ["piper"]\nrevision = "../main"', "'revision'"),
    ],
)
def test_a_bad_base_or_revision_is_named(tmp_path, line, named):
    write(tmp_path / "models/mine.toml", line)
    with pytest.raises(BadInput, match=rf"mine\.toml: .*{named}"):
        Catalog(tmp_path).card("mine")


def test_cards_of_one_repository_name_one_commit(tmp_path):
    pins = {(card.repo, card.revision) for card in Catalog(tmp_path).cards.values()}
    assert len(pins) == len(dict(pins))
    assert {len(revision) for _, revision in pins} == {0, 40}


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ('name = "A"\nspeeed = 1', "'speeed'"),
        ('name = "A"\nspeed = 9', "'speed'"),
        ('name = "A"\nspeed = nan', "'speed'"),
        ('name = "A"\ntranslate = true', "'translate'"),
        ('name = "A"\nformat = 2', "'format'"),
        ('name = "A', "Unterminated"),
    ],
)
def test_a_bad_preset_names_its_file_and_key_and_spares_the_rest(tmp_path, content, named):
    write(tmp_path / "presets/bad.toml", content)
    presets = Catalog(tmp_path).presets
    (problem,) = presets.problems()
    assert "bad.toml" in problem and named in problem
    assert presets.get("narrator", "speak").voice == "af_heart"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_preset_saved_on_windows_reads_the_same(tmp_path, encoding):
    write(tmp_path / "presets/cafe.toml", 'name = "Café"\r\nspeed = 1.5\r\n'.encode(encoding))
    assert Catalog(tmp_path).presets.get("café", "speak").speed == 1.5


def test_damaged_presets_are_read_or_reported(tmp_path):
    whole, chance = (PRESETS / "audiobook.toml").read_bytes(), random.Random(0)
    for number in range(200):
        data = bytearray(whole)
        for _ in range(chance.randrange(1, 4)):
            data[chance.randrange(len(data))] = chance.randrange(256)
        write(tmp_path / f"presets/damaged-{number}.toml", bytes(data))
    write(tmp_path / "presets/damaged-deep.toml", "name = " + "[" * 5000)
    presets = Catalog(tmp_path).presets
    read = [preset for preset in presets.all() if preset.id.startswith("damaged")]
    assert read and len(read) + len(presets.problems()) == 201


@pytest.mark.parametrize("name", ["Bedtime", "../../up", "CON", "夜の声", '<b>"x"</b>'])
def test_users_save_rename_and_delete_their_own(tmp_path, name):
    presets = Catalog(tmp_path).presets
    presets.save(name, "speak", voice="bf_emma", speed=0.8)
    presets.save(name, "speak", voice="bf_emma", speed=0.7)
    assert [path.parent for path in tmp_path.rglob("*.toml")] == [tmp_path / "presets"]
    presets.rename(presets.get(name, "speak"), "Later")
    later = Catalog(tmp_path).presets.get("later", "speak")
    assert (later.voice, later.speed) == ("bf_emma", 0.7)
    presets.delete(later)
    assert presets.find("Later", "speak") is None


def test_shipped_presets_cannot_be_changed(tmp_path):
    presets = Catalog(tmp_path).presets
    narrator = presets.get("narrator", "speak")
    for change in (
        lambda: presets.save("NARRATOR", "speak"),
        lambda: presets.rename(narrator, "Mine"),
        lambda: presets.delete(narrator),
    ):
        with pytest.raises(BadInput, match="ships with the studio"):
            change()


def test_a_renamed_preset_is_not_replaced_by_a_new_one_of_its_old_name(tmp_path):
    presets = Catalog(tmp_path).presets
    presets.rename(presets.save("Work", "speak", speed=0.8), "Podcast")
    presets.save("Work", "speak", speed=1.5)
    own = {preset.name: preset.speed for preset in filter(presets.is_own, presets.all())}
    assert own == {"Podcast": 0.8, "Work": 1.5}


def test_saving_over_a_hand_edited_preset_keeps_its_comments(tmp_path):
    lines = [
        "# Mine",
        'name = "Work"',
        'description = "Calm"',
        "seed = 3",
        "[options]",
        "top_k = 5",
    ]
    write(path := tmp_path / "presets/mine.toml", "\r\n".join(lines).encode("utf-16"))
    presets = Catalog(tmp_path).presets
    saved = presets.save("Work", "speak", speed=2, options={"top_k": 9})
    assert presets.get("Work", "speak") == saved and "# Mine" in path.read_text("utf-8")
    assert (saved.description, saved.seed, saved.options) == ("Calm", None, {"top_k": 9})
