import json
import random
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from studio.cli.commands import build
from studio.errors import TooLarge
from studio.library import search_index
from studio.library.library import Library
from studio.library.transcript_edits import Splice
from studio.sdk import SpeechStudio
from studio.text.search_terms import terms
from studio.text.transcript import Segment, Transcript

SAID = [
    ("Diane", "A Yankee doesn’t close Zoë's café in Łódź."),
    ("Sheila", "Diane said NEAR or far, and not by e-mail."),
    ("王伟", "我们明天讨论预算问题。"),
    ("Aki", "来週の会議はキャンセルです。かぎ"),
    ("Léa", "C'est l'été, 회의를 नमस्ते."),
]


def add(library, said, title="Call"):
    lines = [Segment(f" {text}", n, n + 1, speaker=who) for n, (who, text) in enumerate(said)]
    return library.transcripts.add(title, Transcript(tuple(lines)), {})


def found(library, query, **options):
    return [hit.text for hit in library.search.lines(query, 1000, **options)]


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    add(library := Library(tmp_path_factory.mktemp("home")), SAID)
    return library


@pytest.mark.parametrize(
    ("query", "marked"),
    [
        ("yankees", ["Yankee"]),
        ("“CAFES” 'lodz'", ["café", "Łódź"]),
        ("doesn't zoe", ["doesn’t", "Zoë's"]),
        ("cafe\u0301", ["café"]),
        ("NEAR( OR NOT", ["NEAR", "or", "not"]),
        ('-far* "e-mail', ["far", "e-mail"]),
        ("预算", ["预算"]),
        ("明天 问题", ["明天", "问题"]),
        ("会議 ｷｬﾝｾﾙ", ["会議", "キャンセル"]),
        ("ete 회의 नमस्ते", ["été", "회의", "नमस्ते"]),
        ("sheila far", ["far"]),
        *((query, None) for query in ("算预", "かき", "yank", "yankee OR far", "speaker:diane")),
        *((query, None) for query in ("*", '"', "", "%", "नमक")),
    ],
)
def test_what_a_query_finds_and_marks(call, query, marked):
    hits = call.search.lines(query)
    assert [[hit.text[a:b] for a, b in hit.spans] for hit in hits] == ([marked] if marked else [])


def test_plurals_share_a_term_with_their_singulars_and_other_words_do_not():
    same = """box:boxes company:companies movie:movies tie:ties bus:buses status:statuses
        menu:menus house:houses cache:caches match:matches hero:heroes shoe:shoes class:classes
        child:children analysis:analyses PR:PRs use:uses size:sizes day:days gas:gases
        bias:biases knife:knives API:APIs case:cases axe:axes niche:niches"""
    different = "new:news July:Julie to:toe us:use plan:plane ten:tense can:can't hi:his"
    for pairs, expected in ((same, True), (different, False)):
        for pair in pairs.split():
            first, second = terms(pair)
            assert (first == second) is expected, pair


@given(st.text(st.sampled_from("\"'*^:(){}-+,. \0\ud800½＂ͺaN会ﾞ\u0301") | st.characters()))
def test_no_query_is_an_error(call, query):
    assert len(call.search.lines(query, typing=True)) <= len(SAID)
    assert len(call.transcripts.search(query)) <= 1


def test_a_long_query_is_refused(call):
    with pytest.raises(TooLarge, match="500 characters"):
        call.search.lines("word " * 200)


def test_a_name_finds_its_mentions_and_then_its_speaker(call):
    hits = [(hit.title, hit.line, hit.speaker, hit.start_s) for hit in call.search.lines("diane")]
    assert hits == [("Call", 2, "Sheila", 1), ("Call", 1, "Diane", 0)]


def test_a_word_being_typed_is_completed_only_if_nothing_has_it_whole(call):
    assert found(call, "yank", typing=True) == found(call, "a", typing=True) == [SAID[0][1]]


def test_a_transcript_is_found_by_words_on_several_lines_and_in_its_title(call):
    assert len(call.transcripts.search("call yankees 预算 sheil")) == 1
    assert call.transcripts.search("call yankees zebra") == []


def test_the_index_follows_every_kind_of_change(tmp_path, monkeypatch):
    monkeypatch.setattr(search_index, "SHARD_LINES", 8)
    library, dice, ids = Library(tmp_path), random.Random(1), []
    transcripts, words = library.transcripts, ["red", "green", "blue", "black"]

    def lines(count):
        return [Segment(" ".join(dice.sample(words, 2)), 0, 1) for _ in range(count)]

    for _ in range(120):
        change, id = dice.randrange(7) if ids else 0, ids and dice.choice(ids)
        old = transcripts.load(id).segments if id else ()
        if change < 2 or not old:
            ids.append(transcripts.add("Talk", Transcript(tuple(lines(4))), {}))
        elif change == 2:
            splice = Splice(dice.randrange(len(old)), 1, lines(dice.randrange(3)))
            library.transcript_edits.apply(id, "typing", [splice])
        elif change == 3:
            library.transcript_edits.step(id, forward=False)
        elif change == 4:
            longer = Segment(f"{old[-1].text} {dice.choice(words)}", 0, 1)
            transcripts.replace_from(id, len(old) - 1, [longer], "en", 1)
        else:
            transcripts.delete(ids.pop(ids.index(id) if change == 5 else -1))
        word = dice.choice(words)
        assert [(hit.transcript, hit.line) for hit in library.search.lines(word, 1000)] == [
            (id, number)
            for id in reversed(ids)
            for number, (text, _, _) in enumerate(transcripts.lines(id), 1)
            if word in text.split()
        ]


def test_removed_words_are_in_no_page_of_the_index(tmp_path):
    library = Library(tmp_path)
    filler = [("Ada", f"Line {n} is about topic{n % 97}.") for n in range(1500)]
    add(library, filler)
    # FTS5 stores only what a term does not share with the one before, so these share nothing.
    secret = add(library, [*filler, ("Xanthippe", "Qwertzuiop"), ("Ada", "Zugzwang")])
    add(library, filler)

    def held():
        data = b"".join(path.read_bytes() for path in tmp_path.rglob("*.db*"))
        return [word for word in (b"xanthipp", b"qwertzuiop", b"zugzwang") if word in data]

    assert len(held()) == 3
    corrected = Segment(" Hello", 0, 1, speaker="Bo")
    library.transcript_edits.apply(secret, "typing", [Splice(1500, 1, [corrected])])
    library.transcripts.rename(secret, "Renamed")
    assert held() == [b"zugzwang"]
    assert [hit.title for hit in library.search.lines("bo hello")] == ["Renamed"]
    library.transcripts.delete(secret)
    assert held() == [] and len(found(library, "line 7")) == 2


@pytest.mark.parametrize("format", [1, 2, 3])
def test_an_older_store_is_indexed_and_keeps_its_backup(tmp_path, format):
    home = shutil.copytree(Path(__file__).with_name(f"home-format-{format}"), tmp_path / "home")
    library = Library(home)
    (stored,) = library.transcripts.search()
    for text, _, _ in (lines := library.transcripts.lines(stored.id)):
        assert text in found(library, text.upper())
    assert lines and (home / f"backups/library-format-{format}.db").exists()


def test_the_command_and_the_sdk(tmp_path, monkeypatch):
    monkeypatch.setenv("STUDIO_HOME", str(tmp_path))
    id = add(Library(tmp_path), SAID)

    def run(*arguments):
        return CliRunner().invoke(build("search"), ["search", *arguments])

    assert run("far", "near").stdout == f"Call ({id})\n     0:01  Sheila: {SAID[1][1]}\n"
    limited = run("diane", "--limit", "1", "--json")
    (hit,) = json.loads(limited.stdout)
    wanted = {"title": "Call", "text": SAID[1][1], "speaker": "Sheila", "start_s": 1}
    assert wanted.items() <= hit.items() and "Raise --limit" in limited.stderr
    assert json.loads(run("zebra", "--json").stdout) == []
    with SpeechStudio(tmp_path) as studio:
        assert [hit.speaker for hit in studio.search("Yankees")] == ["Diane"]
