"""Access control for the page, the API and the sockets: checks of Host, Origin and the key."""

import base64
import hmac
import ipaddress
import re
import uuid
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from studio.api.common import error_response
from studio.api.compat import open_webui
from studio.errors import BadInput, StudioError
from studio.running import COOKIE
from studio.settings import Settings

_SHORTEST_KEY = 8
# Gradio's routes that proxy a URL, or run ffmpeg on an upload. The page uses none.
_UNUSED = re.compile(r"/gradio_api/(file[=/]https?://|proxy=|process_recording)", re.IGNORECASE)
_OTHER_HOST = (
    "This Host is not the studio's. Use 127.0.0.1. To allow another name, such as a container's "
    "host.docker.internal, start the studio with that name in STUDIO_ALLOWED_HOSTS and a secret "
    f"of {_SHORTEST_KEY} characters or more in STUDIO_API_KEY, and give the caller that key. "
    "A container on Linux also needs the studio started with `--host 0.0.0.0`."
)


class Forbidden(StudioError):
    status, code = 403, "forbidden"


class Unauthorised(StudioError):
    status, code = 401, "invalid_api_key"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def require_key_if_exposed(settings: Settings) -> None:
    exposed = not all(map(is_loopback, [settings.host, *settings.allowed_hosts]))
    key = settings.api_key.get_secret_value() if settings.api_key else ""
    if exposed and len(key) < _SHORTEST_KEY:
        raise BadInput(
            "Other computers could reach this studio, so it needs a key. Set STUDIO_API_KEY to a "
            f"secret of {_SHORTEST_KEY} characters or more, or serve on 127.0.0.1 alone."
        )


def _hostname(authority: str) -> str:
    try:
        return "" if "@" in authority else urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


def _offered_key(authorization: str) -> bytes:
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() != "basic":
        return value.strip().encode("latin-1")
    try:
        return base64.b64decode(value).partition(b":")[2]
    except ValueError:
        return b""


def _request_id() -> str:
    return f"req_{uuid.uuid4().hex}"


def _unused(scope: Scope) -> Forbidden | None:
    if _UNUSED.match(scope["path"]):
        return Forbidden("The studio fetches no URLs and records no screens. Upload a file.")
    return None


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings, session: str) -> None:
        self._app, self._settings = app, settings
        self._key = settings.api_key.get_secret_value().encode() if settings.api_key else b""
        # A session cookie, since some browsers do not send Basic authentication on a WebSocket.
        self._session = session

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        path, may_list = open_webui.route(scope["path"], self._key)
        connection = HTTPConnection(scope := {**scope, "path": path})
        unauthorised = None if may_list else self._unauthorised(connection)
        refusal = self._foreign(connection) or unauthorised or _unused(scope)
        if refusal is None:
            await self._app(scope, receive, self._with_headers(connection, send))
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            response = error_response(refusal)
            response.headers["X-Request-Id"] = _request_id()
            if isinstance(refusal, Unauthorised):
                response.headers["WWW-Authenticate"] = (
                    'Basic realm="Speech Studio", charset="UTF-8"'
                )
            await response(scope, receive, send)

    def _foreign(self, connection: HTTPConnection) -> Forbidden | None:
        headers, settings = connection.headers, self._settings
        host = headers.get("host", "").lower()
        name = _hostname(host)
        known = is_loopback(name) or name in map(
            str.lower, [settings.host, *settings.allowed_hosts]
        )
        # When serving a network, any Host is accepted and the key protects the studio.
        if not known and (is_loopback(settings.host) or settings.allowed_hosts):
            return Forbidden(_OTHER_HOST)
        if (origin := headers.get("origin")) is None:
            # A page on another site sends no Origin with an <audio> or <script> request.
            elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site")
            allowed = not elsewhere or headers.get("sec-fetch-dest") == "document"
        else:
            own = (f"http://{host}", f"https://{host}")
            allowed = origin.lower() in (*own, *settings.allowed_origins)
        if allowed:
            return None
        return Forbidden(
            "Pages from this Origin may not use the studio. To allow one of your own, list it in "
            "STUDIO_ALLOWED_ORIGINS."
        )

    def _unauthorised(self, connection: HTTPConnection) -> Unauthorised | None:
        offered = _offered_key(connection.headers.get("authorization", ""))
        if not self._key or hmac.compare_digest(offered, self._key) or self._known(connection):
            return None
        if connection.scope["path"] in open_webui.LISTINGS:
            return Unauthorised(open_webui.KEYLESS)
        return Unauthorised(
            "This studio needs its key. Send `Authorization: Bearer KEY`, or in a browser give "
            "it as the password, with any user name."
        )

    def _known(self, connection: HTTPConnection) -> bool:
        cookie = connection.cookies.get(COOKIE, "")
        return hmac.compare_digest(cookie.encode(errors="replace"), self._session.encode())

    def _with_headers(self, connection: HTTPConnection, send: Send) -> Send:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["X-Content-Type-Options"] = "nosniff"
                headers["X-Frame-Options"] = "SAMEORIGIN"
                headers["X-Request-Id"] = _request_id()
                if self._key and connection.scope["path"] == "/":
                    secure = "; Secure" if connection.scope["scheme"] == "https" else ""
                    cookie = f"{COOKIE}={self._session}; Path=/; HttpOnly; SameSite=Strict{secure}"
                    headers.append("Set-Cookie", cookie)
            await send(message)

        return sending
