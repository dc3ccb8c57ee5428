"""How long the page's uploads are kept."""

import io

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from studio.errors import BadInput, NotFound, TooLarge
from studio.ui import uploads
from studio.ui.page import Page
from studio.ui.script.answers import answer_projects
from studio.ui.voice_drafts import answer_drafts
from tests.support import wait_until


@pytest.fixture
def page(fresh_studio, monkeypatch):
    monkeypatch.setattr(uploads, "LARGE_BYTES", 100)
    return Page(fresh_studio())


def stored(page):
    return {path.stem for path in page.studio.scratch.folder.glob("*.upload")}


def send(page, route, content):
    (app := FastAPI()).include_router(page.router)
    client = TestClient(app, base_url="http://127.0.0.1/studio/page")
    sent = client.post("upload", files={"file": ("a.txt", content)}).json()
    return client.post(route, json=sent)


def test_an_upload_that_is_needed_once_goes_when_it_has_been_used_or_refused(page):
    answer_projects(page)
    assert send(page, "script/create", b"Hello.").is_success
    with pytest.raises(BadInput):
        send(page, "script/create", b"...")
    assert stored(page) == set()


def test_cloning_from_one_large_file_after_another_keeps_only_the_last(page):
    answer_drafts(page)
    for _ in range(3):
        with pytest.raises(BadInput):
            send(page, "voices/window", bytes(101))
    assert len(stored(page)) == 1


def test_a_draft_keeps_its_small_files_for_undo_and_leaves_other_drafts_alone(page):
    video, *clips = (page.uploads.add(io.BytesIO(bytes(n))) for n in (500, 40, 40, 40, 40))
    page.uploads.hold(video, "video")
    for clip in clips:
        page.uploads.hold(clip, "perform")
    assert stored(page) == {video, *clips[1:]}
    with pytest.raises(NotFound, match="Add it again"):
        page.uploads.hold(clips[0], "perform")


def test_a_large_upload_goes_once_it_is_idle(page, monkeypatch):
    monkeypatch.setattr(uploads, "IDLE_S", 0.05)
    small, _ = (page.uploads.add(io.BytesIO(bytes(n))) for n in (100, 101))
    wait_until(lambda: stored(page) == {small})


def test_a_document_has_its_own_limit_which_is_checked_before_it_is_sent(page):
    (app := FastAPI()).include_router(page.router)
    client, asked = TestClient(app), {"name": "big.pdf", "size": 300 * 10**6}
    assert client.post("/studio/page/uploads/admit", json=asked | {"document": False}).is_success
    with pytest.raises(TooLarge, match=r"big\.pdf is over the limit of 200 MB"):
        client.post("/studio/page/uploads/admit", json=asked | {"document": True})


def test_an_upload_gets_its_old_id_back_but_replaces_no_other(page):
    assert page.uploads.add(io.BytesIO(b"first"), "abc123") == "abc123"
    for unusable in ("abc123", "not an id"):
        assert page.uploads.add(io.BytesIO(b"second"), unusable) != unusable
    assert page.uploads.hold("abc123", "perform").read_bytes() == b"first"
