"""Open WebUI's base URL: the same routes as `/v1`, but listings in the shapes that it reads.

Open WebUI sends no API key with a listing. So the base URL may hold a token derived from the key
(the "pass"), which gives access to the listings only.
"""

import hmac
import re

VOICES, MODELS = LISTINGS = "/open-webui/v1/audio/voices", "/open-webui/v1/audio/models"
KEYLESS = (
    "This studio needs its key, which Open WebUI does not send with listings. Give Open WebUI the "
    "base URL that the studio prints as it starts, which ends in /open-webui/PASS/v1, and the key."
)
_ADDRESS = re.compile(r"/open-webui(?:/(?P<pass>[0-9a-f]{32}))?(?P<route>/v1/.*)", re.DOTALL)


def base_path(key: bytes) -> str:
    return f"/open-webui/{_pass(key)}/v1"


def route(path: str, key: bytes) -> tuple[str, bool]:
    """The path to route to, and whether it is a listing that came with the right pass."""
    if not (match := _ADDRESS.fullmatch(path)):
        return path, False
    listing = MODELS if match["route"] == "/v1/models" else f"/open-webui{match['route']}"
    if listing not in LISTINGS:
        return match["route"], False
    return listing, hmac.compare_digest(match["pass"] or "", _pass(key))


def _pass(key: bytes) -> str:
    return hmac.new(key, b"Open WebUI's listings", "sha256").hexdigest()[:32]
