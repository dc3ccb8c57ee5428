import socket

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from studio.errors import BadInput
from studio.server import Server
from tests.catalog.hub import Hub

KEY = "a long secret"
PATHS = ["/", "/health", "/v1/models", "/studio/assets/icon.svg", "/gradio_api/file=x", "/config"]


def socket_status(url, **options):
    try:
        with connect(f"{str(url).replace('http', 'ws').rstrip('/')}/v1/realtime", **options):
            return 101
    except InvalidStatus as error:
        return error.response.status_code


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


def test_a_path_or_url_in_place_of_an_upload_is_not_opened(web, tmp_path):
    """Every event of the page is given both, in each of its file inputs."""
    (secret := tmp_path / "secret.wav").write_text("the secret")
    hub, config, tried = Hub({"clip.wav": b"sound"}), web.get("/config").json(), 0
    kinds = {part["id"]: part["type"] for part in config["components"]}
    for event in config["dependencies"]:
        takes_file = [
            kinds.get(part) in ("audio", "file", "uploadbutton") for part in event["inputs"]
        ]
        for place in (str(secret), f"{hub.url}/clip.wav") if any(takes_file) else ():
            file = {"path": place, "meta": {"_type": "gradio.FileData"}}
            data, session = [file if it else None for it in takes_file], f"s{(tried := tried + 1)}"
            request = {"data": data, "fn_index": event["id"], "session_hash": session}
            if web.post("/gradio_api/queue/join", json=request).is_success:
                answer = web.get("/gradio_api/queue/data", params={"session_hash": session}).text
                assert '"success":false' in answer
    hub.stop()
    assert tried and hub.fetched == []


def test_gradio_relays_no_address_and_takes_no_screen_recording(web, server):
    routes = ("file=", "file/", "file%3D", "proxy=")
    answers = [web.get(f"/gradio_api/{route}{server}/health") for route in routes]
    for answer in (*answers, web.post("/gradio_api/process_recording")):
        assert answer.status_code == 403
        assert "fetches no URLs" in answer.json()["error"]["message"]
