import socket

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from studio.errors import BadInput, NotFound
from studio.server import Server
from studio.ui.page import Page
from tests.catalog.hub import Hub

KEY = "a long secret"
PATHS = ["/", "/health", "/v1/models", "/studio/assets/icon.svg", "/gradio_api/file=x", "/config"]


def socket_status(url, **options):
    """The status that every socket's handshake gets."""

    def status(path):
        try:
            with connect(f"{str(url).replace('http', 'ws').rstrip('/')}{path}", **options):
                return 101
        except InvalidStatus as error:
            return error.response.status_code

    (common,) = {status("/v1/realtime"), status("/v1/audio/speech/stream")}
    return common


@pytest.fixture(scope="module")
def web(server):
    with httpx.Client(base_url=server, timeout=60, trust_env=False) as client:
        yield client


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.example"},
        {"Host": "127.0.0.1.elsewhere.example"},
        {"Host": "elsewhere.example@127.0.0.1"},
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "audio"},
    ],
    ids=str,
)
def test_other_sites_are_refused_everywhere(web, headers):
    assert {web.get(path, headers=headers).status_code for path in PATHS} == {403}
    assert web.post("/gradio_api/upload", headers=headers).status_code == 403


def test_the_socket_takes_its_own_origin_alone(server):
    assert socket_status(server, origin=server) == 101
    assert socket_status(server, origin="https://elsewhere.example") == 403


@pytest.mark.parametrize("exposed", [{"host": "0.0.0.0"}, {"allowed_hosts": ["studio.example"]}])
def test_reaching_past_loopback_needs_a_key_before_anything_is_bound(
    fresh_studio, monkeypatch, exposed
):
    monkeypatch.delattr(socket, "create_server")
    with pytest.raises(BadInput, match="STUDIO_API_KEY"):
        Server(fresh_studio(**exposed))


def test_a_key_covers_the_page_the_api_the_files_and_the_socket(fresh_studio, serve_api):
    api = serve_api(fresh_studio(api_key=KEY))
    for wrong in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": "studio_session="}):
        assert {api.get(path, headers=wrong).status_code for path in PATHS} == {401}
        assert socket_status(api.base_url, additional_headers=wrong) == 403
    bearer = {"Authorization": f"Bearer {KEY}"}
    assert api.get("/health", headers=bearer).is_success
    assert socket_status(api.base_url, additional_headers=bearer) == 101
    cookie = api.get("/", auth=("anyone", KEY)).headers["Set-Cookie"].partition(";")[0]
    assert socket_status(api.base_url, additional_headers={"Cookie": cookie}) == 101


def test_no_route_serves_a_file_that_was_not_offered(web, studio, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("the secret")
    for target in (secret, studio.library.store.path):
        up = "%2e%2e%2f" * 12 + str(target).lstrip("/").replace("/", "%2f")
        for path in (f"/gradio_api/file={target}", f"/studio/assets/{up}", f"/studio/takes/{up}"):
            assert web.get(path).status_code in (400, 403, 404), path


def test_a_path_or_url_in_place_of_an_upload_is_not_opened(studio, web, tmp_path):
    """Gradio opens those only for its callbacks, and the page's own calls take an upload's id."""
    assert [
        event for event in web.get("/config").json()["dependencies"] if event["backend_fn"]
    ] == []
    (secret := tmp_path / "secret.upload").write_text("the secret")
    hub = Hub({"clip.wav": b"sound"})
    for place in (str(secret.with_suffix("")), f"{hub.url}/clip.wav"):
        with pytest.raises(NotFound):
            Page(studio).uploads.hold(place, "clone")
    hub.stop()
    assert hub.fetched == []
