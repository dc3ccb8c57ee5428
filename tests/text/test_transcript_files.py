import json
from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.documents import read_document, read_text
from studio.text.transcript import Segment, Transcript, subtitles
from studio.text.transcript.export import content
from studio.text.transcript.speakers import by_speaker, main_speakers

TALK = Transcript(
    (
        Segment(" Is it late?", 0, 1, speaker="Zoë & Co"),
        Segment(" It is, by ten minutes.", 1.2, 3, speaker="Tom"),
        Segment(" So we walk.", 3, 4, speaker="Tom"),
    ),
    seconds=9,
)


def test_labels_reach_every_export(tmp_path):
    def text(format):
        return content(TALK, format, "Talk").decode()

    assert text("txt").splitlines()[:2] == ["Zoë & Co: Is it late?", "Tom: It is, by ten minutes."]
    assert "\nZoë & Co: Is it late?\n" in text("srt")
    assert "\n<v Zoë &amp; Co>Is it late?\n" in text("vtt")
    assert [one["speaker"] for one in json.loads(text("json"))["segments"]][1:] == ["Tom"] * 2
    for format in ("srt", "vtt"):
        last = read_text(text(format), name=f"a.{format}", speakers=["Tom"]).lines[-1]
        assert (last.speaker, last.written, last.start_s) == ("Tom", "So we walk.", 3)
    assert read_text(text("vtt"), name="a.vtt").speakers == ["Zoë & Co", "Tom"]
    (path := tmp_path / "a.docx").write_bytes(content(TALK, "docx", "A \x00talk"))
    assert [(line.speaker, line.written) for line in read_document(path).lines[1:]] == [
        ("Zoë & Co", "Is it late?"),
        ("Tom", "It is, by ten minutes."),
        ("Tom", "So we walk."),
    ]


@given(
    st.lists(st.text("ab,.好ก", min_size=1, max_size=120), min_size=1, max_size=12),
    st.sampled_from(["", "Al", "N" * 32]),
)
def test_a_cue_has_two_short_lines_and_loses_nothing(words, speaker):
    line = Segment(" " + " ".join(words), 1, 9, speaker=speaker)
    cues = subtitles.cues(Transcript((line,)))
    assert all(len(cue.lines) <= 2 and max(map(len, cue.lines)) <= 42 for cue in cues)
    assert all(one.end_s <= other.start_s for one, other in pairwise(cues))
    shown = "".join("".join(cue.lines).removeprefix(f"{speaker}:") for cue in cues)
    assert shown.replace(" ", "") == "".join(words)


def test_a_quick_line_stays_until_it_can_be_read_if_the_next_leaves_room():
    quick = " This was said very quickly, in a second."
    lines = (Segment(quick, 0, 1), Segment(quick, 5, 6), Segment(" Yes.", 6.4, 7.4))
    assert [cue.end_s for cue in subtitles.cues(Transcript(lines, seconds=9))] == [2, 6.4, 7.4]


def test_lines_break_where_the_speaker_changes_and_other_lines_take_theirs_by_time():
    lines = list(by_speaker([Segment(" Is it late yes", 0, 15, language="en")], "AAAB"))
    assert [(one.text, one.end_s, one.speaker, one.language) for one in lines] == [
        (" Is it late", 11, "A", "en"),
        (" yes", 15, "B", "en"),
    ]
    assert main_speakers(lines, [(0, 2), (9, 12), (10, 14), (20, 21)]) == list("AABB")


@pytest.mark.parametrize(
    "words",
    [
        "这座 城市 的 图书馆 每天 都 为 附近 的 普通 居民 提供 免费 服务 然后 晚上 继续 举办 讲座",
        "這座 城市 的 圖書館 每天 都 為 附近 的 普通 居民 提供 免費 服務 然後 晚上 繼續 舉辦 講座",
        "私たちは 毎朝 図書館の コンピューターで 新しい 新聞を 読んでから 会社へ 行きます。",
    ],
)
def test_chinese_and_japanese_break_only_between_words(words):
    for n_skipped in range(6):
        kept = words.split()[n_skipped:] + words.split()
        text = "".join(kept)
        found = subtitles.cues(Transcript((Segment(text, 0, 0.25 * len(text)),)))
        lines = [line for cue in found for line in cue.lines]
        assert "".join(lines) == text and len(lines) > 1
        assert set(accumulate(map(len, lines))) <= set(accumulate(map(len, kept)))
        assert not any(line.startswith("的") for line in lines[1:])
