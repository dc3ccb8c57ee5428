import pytest

from studio.engines.remote.sse import event_data

STREAM = ": ping\n\nevent: a\nid: 1\ndata: 晴\u2028れ\n\ndata:two\ndata: three\ndata: cut sho"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("size", [1, 7, 1000])
def test_whole_data_lines_come_however_the_bytes_are_cut(newline, size):
    raw = STREAM.replace("\n", newline).encode()
    blocks = (raw[at : at + size] for at in range(0, len(raw), size))
    assert list(event_data(blocks)) == ["晴\u2028れ", "two", "three"]


def test_an_event_does_not_wait_for_the_next_block():
    blocks = iter([b"data: one\r\n\r\n", b"data: two\r\n\r\n"])
    assert next(event_data(blocks)) == "one"
    assert list(blocks) == [b"data: two\r\n\r\n"]
