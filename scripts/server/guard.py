"""Who may ask: whoever has the key or, without one, this machine's programs but not its browser's pages."""

import re
import secrets
from http import HTTPStatus

from starlette.types import ASGIApp, Receive, Scope, Send

from manyturn.scripts.server.limits import Refusal, is_loopback
from manyturn.scripts.server.responses import error_response

STATIC_PATH = "/docs/static"
_OPEN_PATHS = ("/health", "/docs", "/openapi.json")
_PORT = re.compile(r":\d+$")


class Guard:
    """ASGI middleware that refuses a request before its body is read.

    Args:
        app: What it guards.
        api_key: What every request must bring, but for those of the health and the documentation.
    """

    def __init__(self, app: ASGIApp, api_key: str | None) -> None:
        self.app, self._key = app, api_key.encode() if api_key else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            try:
                self._check(scope["path"], dict(scope["headers"]))
            except Refusal as refusal:
                return await error_response(refusal.status, str(refusal))(scope, receive, send)
        await self.app(scope, receive, send)

    def _check(self, path: str, headers: dict[bytes, bytes]) -> None:
        if self._key is None:
            _refuse_web_pages(headers)
        elif path not in _OPEN_PATHS and not path.startswith(f"{STATIC_PATH}/"):
            scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not secrets.compare_digest(token.strip(), self._key):
                raise Refusal(HTTPStatus.UNAUTHORIZED, "send the API key in the header 'Authorization: Bearer KEY'")


def _refuse_web_pages(headers: dict[bytes, bytes]) -> None:
    host = headers.get(b"host", b"localhost").decode("latin-1")
    # A site can point its own name at 127.0.0.1, and its pages then count as ours.
    if not is_loopback(_PORT.sub("", host)):
        raise Refusal(
            HTTPStatus.FORBIDDEN,
            "without an API key, this server answers only when it is called localhost or 127.0.0.1",
        )
    origin = headers.get(b"origin")
    if origin is not None and origin.decode("latin-1") != f"http://{host}":
        raise Refusal(HTTPStatus.FORBIDDEN, "the pages of other sites may not call this server")
