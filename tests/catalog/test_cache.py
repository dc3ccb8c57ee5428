"""Downloads and removals, beside what huggingface_hub and other models keep in the same cache."""

import hashlib
import json
import os
import random
import threading
from pathlib import Path

import pytest
from filelock import FileLock
from huggingface_hub import constants, hf_hub_download, scan_cache_dir
from huggingface_hub.utils._shared_blobs import publish_blob_to_shared_store

from studio.catalog import hub as client
from studio.catalog.cards import Card
from studio.catalog.catalog import Catalog
from studio.catalog.download import download
from studio.catalog.weights import Weights
from studio.context import Context
from studio.errors import Cancelled, ModelUnavailable
from studio.settings import load_settings
from tests.catalog.hub import COMMIT, LATER, Hub

FILES = {n: random.Random(n).randbytes(200_000) for n in ("a.bin", "deep/b.json", "other.bin")}
WANTED = {name: FILES[name] for name in ("a.bin", "deep/b.json")}


def card(id="tiny", **changes):
    common = {"name": id, "summary": "", "engine": "piper", "repo": "tests/tiny", "licence": ""}
    sizes = {"jobs": ["speak"], "size_mb": 1, "memory_mb": 1, "files": list(WANTED)}
    return Card(id=id, **common | sizes | changes)


@pytest.fixture
def hub(monkeypatch):
    hub = Hub(FILES)
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, hub.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", hub.url)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
    monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 3600)
    monkeypatch.setattr(client, "_PAUSES_S", (0, 0))
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    yield hub
    hub.stop()


@pytest.fixture
def weights(hub, tmp_path):
    return Weights(load_settings(weights_dir=tmp_path / "wéights"))


def pull(weights, card, stop_at=None):
    seen = []

    def report(fraction, message):
        seen.append(fraction)
        # The repeat comes while the hub is silent.
        if seen[-2:] == [stop_at, stop_at]:
            raise Cancelled("Stopped.")

    download(weights, card, Context(report))
    assert seen == sorted(seen) and seen[-1] == 1


def stop_halfway(hub, weights, card, fraction=0.25):
    hub.stalls = card.files[0]
    with pytest.raises(Cancelled):
        pull(weights, card, stop_at=fraction)
    hub.stalls = None


def stored(weights, card):
    folder = weights.folder(card)
    return folder and {name: (folder / name).read_bytes() for name in card.files}


def released_download(weights, card):
    """As version 0.1.0 did it: through huggingface_hub, with a receipt that names no commit."""
    paths = [Path(hf_hub_download(card.repo, name, cache_dir=weights.root)) for name in card.files]
    required = [{"name": name, "size": 200_000, "sha256": ""} for name in card.files]
    receipt = weights.repo_dir(card) / f"speech-studio-{card.id}.json"
    receipt.write_text(json.dumps({"required": required, "finished": True}))
    return paths


def megabytes(weights):
    files = [path for path in weights.root.rglob("*") if path.is_file() and not path.is_symlink()]
    return round(sum(path.stat().st_size for path in files) / 1e6, 1)


@pytest.mark.parametrize(("ranges", "start"), [(True, 100_000), (False, 0)])
def test_a_silent_download_is_cancelled_and_then_resumed(hub, weights, ranges, start):
    hub.ranges = ranges
    stop_halfway(hub, weights, card())
    assert weights.interrupted(card()) and not weights.folder(card())
    pull(weights, card())
    assert hub.fetched == [("a.bin", 0), ("a.bin", start), ("deep/b.json", 0)]
    assert stored(weights, card()) == WANTED and megabytes(weights) == 0.4


def test_dropped_connections_cost_nothing(hub, weights):
    hub.drops = "a.bin"
    pull(weights, card())
    assert hub.fetched[:-1] == [("a.bin", start) for start in range(0, 200_000, 50_000)]
    assert stored(weights, card()) == WANTED


def test_a_download_that_gets_no_further_ends_with_the_cause(hub, weights):
    hub.drops, hub.ranges = "a.bin", False
    with pytest.raises(ModelUnavailable, match="closed connection"):
        pull(weights, card())
    assert len(hub.fetched) == 3


def test_a_damaged_part_is_fetched_again_and_progress_does_not_fall(hub, weights):
    stop_halfway(hub, weights, card())
    next(weights.root.rglob("*.part")).write_bytes(bytes(100_000))
    pull(weights, card())
    assert stored(weights, card()) == WANTED


def test_a_small_file_is_checked_too(hub, weights):
    hub.garbled = "deep/b.json"
    with pytest.raises(ModelUnavailable, match=r"b\.json of tiny arrived damaged"):
        pull(weights, card())


def test_a_wait_for_another_programs_download_can_be_cancelled(hub, weights):
    name = hashlib.sha256(FILES["a.bin"]).hexdigest()
    waits = iter(range(5))

    def report(fraction, message):
        if "MB" in message and next(waits, None) is None:
            raise Cancelled("Stopped.")

    lock = FileLock(weights.root / ".locks/models--tests--tiny" / f"{name}.lock")
    with lock, pytest.raises(Cancelled):
        download(weights, card(), Context(report))
    assert hub.fetched == []


def test_two_cards_that_share_files_fetch_them_once(hub, weights):
    twin = threading.Thread(target=pull, args=(weights, card("twin")))
    twin.start()
    pull(weights, card())
    twin.join()
    assert len(hub.fetched) == 2 and not weights.interrupted(card("twin"))


def test_the_token_goes_to_the_hub_and_not_where_it_redirects(hub, weights):
    hub.storage = Hub(FILES)
    try:
        stop_halfway(hub.storage, weights, card())
        pull(weights, card())
    finally:
        hub.storage.stop()
    assert (hub.tokens, hub.storage.tokens) == ({"Bearer hf_secret"}, {None})
    assert ("a.bin", 100_000) in hub.storage.fetched


def test_every_page_of_a_listing_comes_from_the_mirror(hub, weights):
    hub.page_size, hub.upstream = 1, Hub(FILES)
    try:
        pull(weights, card())
    finally:
        hub.upstream.stop()
    assert hub.listed == [("", 0), ("", 1), ("", 2)] and not hub.upstream.tokens
    assert stored(weights, card()) == WANTED


def test_a_listing_that_never_advances_is_refused(hub, weights):
    hub.page_size = 0
    with pytest.raises(ModelUnavailable, match="repeats a page"):
        pull(weights, card())


@pytest.mark.parametrize(
    ("files", "optional", "folder"),
    [
        (["he/low/x.onnx"], ["he/low/CARD"], "he/low/"),
        (["he/low/x.onnx"], ["he/lower/*"], "he/"),
        (["he/l*/x.onnx"], [], "he/"),
        (["he/low/x.onnx"], ["*.json"], ""),
    ],
)
def test_only_the_folder_that_a_card_needs_is_listed(hub, weights, files, optional, folder):
    hub.push({"he/low/x.onnx": b"x", "he/low/CARD": b"y", "he/lower/z": b"z"})
    pull(weights, voice := card(files=files, optional_files=optional))
    assert hub.listed == [(folder, 0)] and weights.folder(voice)


def test_a_missing_folder_is_reported_as_a_missing_file(weights):
    with pytest.raises(ModelUnavailable, match=r"the hub has no 'gone/a\.bin'"):
        pull(weights, card(files=["gone/a.bin"]))


def test_a_stalled_listing_times_out(hub, weights, monkeypatch):
    monkeypatch.setattr(client, "_LISTING_TIMEOUT_S", 1)
    hub.stalls_listing = True
    with pytest.raises(ModelUnavailable, match=r"could not be reached .*Timeout"):
        pull(weights, card())


def test_an_expired_token_does_not_stop_a_public_download(hub, weights):
    hub.bad_token = "hf_secret"
    pull(weights, card())
    assert stored(weights, card()) == WANTED


def test_an_expired_token_is_named_when_the_model_needs_one(hub, weights, monkeypatch):
    hub.bad_token, hub.private = "hf_secret", True
    with pytest.raises(ModelUnavailable, match="refused your saved token"):
        pull(weights, card())
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    with pytest.raises(ModelUnavailable, match=r"answered 401.*gated"):
        pull(weights, card())


@pytest.mark.parametrize("request_kind", ["revision", "tree", "resolve"])
def test_a_rate_limit_is_waited_out_and_shown(hub, weights, request_kind):
    hub.limited, messages = request_kind, []
    download(weights, card(revision="main"), Context(lambda _, message: messages.append(message)))
    assert hub.n_limited == 1 and stored(weights, card()) == WANTED
    assert any("waiting 2 s" in message and "HF_TOKEN" in message for message in messages)
    assert "waiting" not in messages[-1]


def test_a_wait_for_the_rate_limit_can_be_cancelled(hub, weights):
    def report(fraction, message):
        if "waiting 301 s" in message:
            raise Cancelled("Stopped.")

    hub.limited, hub.limit_s = "resolve", 300
    with pytest.raises(Cancelled):
        download(weights, card(), Context(report))


def test_a_rate_limit_beyond_the_hubs_window_fails_at_once(hub, weights):
    hub.limited, hub.limit_s = "tree", 3600
    with pytest.raises(ModelUnavailable, match=r"rate limit.*HF_TOKEN"):
        pull(weights, card())
    assert hub.n_limited == 1


def test_a_name_outside_the_repository_is_refused(hub, weights):
    hub.push({"../../out.bin": b"x"})
    with pytest.raises(ModelUnavailable, match="outside the repository"):
        pull(weights, card(files=["*.bin"]))


@pytest.mark.parametrize("revision", ["", COMMIT])
def test_huggingface_hub_reads_the_result_offline(weights, revision):
    pull(weights, card(revision=revision))
    found = hf_hub_download("tests/tiny", "a.bin", cache_dir=weights.root, local_files_only=True)
    assert Path(found).read_bytes() == FILES["a.bin"]
    scan = scan_cache_dir(weights.root)
    assert (scan.warnings, scan.size_on_disk) == ([], 400_000)
    assert not any(path.is_symlink() for path in weights.root.rglob("*"))


def test_all_files_come_from_one_commit(hub, weights):
    hub.on_fetch = lambda: hub.push({"deep/b.json": b"newer"})
    pull(weights, card())
    assert stored(weights, card()) == WANTED


@pytest.mark.parametrize("revision", [COMMIT, "v1"])
def test_each_card_gets_its_own_revision(hub, weights, revision):
    hub.refs["v1"] = COMMIT
    hub.push({"deep/b.json": b"newer"})
    pull(weights, newest := card("newest"))
    pinned = card(revision=revision)
    assert not weights.folder(pinned)
    pull(weights, pinned)
    assert stored(weights, pinned) == WANTED
    assert stored(weights, newest)["deep/b.json"] == b"newer"
    assert (weights.repo_dir(pinned) / "refs/main").read_text() == LATER


def test_a_revision_copied_from_another_repositorys_card_is_named(weights):
    with pytest.raises(ModelUnavailable, match=r"no revision '3+' .* `revision` in .*tiny\.toml"):
        pull(weights, card(revision="3" * 40))


@pytest.mark.parametrize("links", [True, False])
def test_a_released_download_stays_ready_and_a_pull_fetches_only_changes(
    hub, weights, links, monkeypatch
):
    if not links:
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_SYMLINKS", True)
        monkeypatch.setattr(Path, "hardlink_to", lambda *_: os.link("", ""))
    released_download(weights, card())
    hub.push({"deep/b.json": bytes(200_000)})
    pinned = card(revision=LATER, files=["deep/b.json", "a.bin"])
    assert stored(weights, pinned) == WANTED and not weights.interrupted(pinned)
    stop_halfway(hub, weights, pinned, 0.75)
    assert stored(weights, pinned) == WANTED and not weights.damaged(pinned)
    pull(weights, pinned)
    assert stored(weights, pinned) == WANTED | {"deep/b.json": bytes(200_000)}
    assert hub.fetched[2:] == [("deep/b.json", 0), ("deep/b.json", 100_000)]
    weights.remove(pinned)
    assert not weights.repo_dir(pinned).exists()


def test_a_download_survives_an_upgrade_that_pins_its_card(hub, weights):
    pull(weights, card())
    hub.push({"deep/b.json": b"newer"})
    assert not weights.folder(card(revision=LATER))
    (path,) = weights.repo_dir(card()).glob("speech-studio-*.json")
    receipt = json.loads(path.read_text())
    del receipt["revision"]
    path.write_text(json.dumps(receipt))
    assert stored(weights, card(revision=LATER)) == WANTED


def test_shipped_cards_are_pinned_to_one_commit_for_each_repository(tmp_path):
    revisions = {(each.repo, each.revision) for each in Catalog(tmp_path).cards.values()}
    assert len(revisions) == len(dict(revisions))
    assert {repo for repo, revision in revisions if len(revision) != 40} == {
        "XiaomiMiMo/MiMo-Audio-7B-Instruct",
        "Jonathan1909/Ming-flash-omni-2.0",
    }


def test_a_damaged_released_download_is_mended_and_leaves_no_bad_copy(weights):
    released_download(weights, card())[0].write_bytes(bytes(200_000))
    pull(weights, card())
    assert stored(weights, card()) == WANTED and megabytes(weights) == 0.4


def test_a_file_in_the_shared_store_goes_with_its_last_user(weights):
    cards = [card(name, repo=f"tests/{name}", files=["a.bin"]) for name in ("one", "two")]
    for each in cards:
        (path,) = released_download(weights, each)
        if not path.is_symlink():
            pytest.skip("there is no shared store without symbolic links")
        assert publish_blob_to_shared_store(
            blob_path=str(path.resolve()),
            xet_hash="a" * 64,
            cache_dir=weights.root,
            expected_size=200_000,
        )
    assert megabytes(weights) == 0.2
    weights.remove(cards[0])
    assert [stored(weights, each) for each in cards] == [None, {"a.bin": FILES["a.bin"]}]
    weights.remove(cards[1])
    assert megabytes(weights) == 0


def test_removing_spares_what_another_card_fetched(weights):
    pull(weights, card())
    pull(weights, twin := card("twin", files=["other.bin"], optional_files=["*.json"]))
    weights.remove(card())
    assert not weights.folder(card()) and (weights.folder(twin) / "deep/b.json").exists()
    weights.remove(twin)
    assert not weights.repo_dir(twin).exists()


def test_removing_spares_another_cards_unfinished_download(hub, weights):
    pull(weights, card())
    stop_halfway(hub, weights, other := card("other", files=["other.bin"]), 0.5)
    weights.remove(card())
    assert weights.interrupted(other) and megabytes(weights) == 0.1
    weights.remove(other)
    assert not weights.repo_dir(other).exists()


def test_another_program_s_download_counts_at_any_commit(hub, weights):
    hub.push({"deep/b.json": b"newer"})
    pull(weights, newest := card("newest"))
    for receipt in weights.repo_dir(newest).glob("speech-studio-*.json"):
        receipt.unlink()
    assert weights.folder(card(revision=COMMIT)).name == LATER
