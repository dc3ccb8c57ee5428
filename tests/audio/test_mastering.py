import pytest

from studio.audio.mastering import Levels
from studio.context import Context
from studio.tasks.projects.shops import Track, write_chapters
from tests.scripted_engine import tone


@pytest.mark.parametrize(("head_s", "passes"), [(0.75, False), (1, True), (5, True), (5.5, False)])
def test_room_tone_at_the_start_is_one_to_five_seconds(head_s, passes):
    assert (not Levels(60, -20, -4, -70, head_s, 2.5).faults()) == passes


def test_a_chapter_is_padded_with_room_tone_within_the_limits(tmp_path):
    track = Track("One", lambda gain_db, ceiling_db: iter([tone(2)]))
    (row,) = write_chapters(tmp_path / "a.zip", [track], 1, {}, b"", tmp_path / "a", Context())
    room_tone_s = [float(cell.removesuffix(" s")) for cell in row[5:7]]
    assert room_tone_s == pytest.approx([1.5, 2.5], abs=0.1)
