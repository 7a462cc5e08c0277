"""Keeps out other sites and other users of this computer, and requests that are too large."""

import re
import secrets

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cpadnet.web.library import MAX_UPLOAD

MAX_JSON = 16 << 20
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; base-uri 'self'; frame-ancestors 'none'"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


class Guard:
    """The page is at `/?token=TOKEN` and all else under `/TOKEN/`.

    A cookie would not do: browsers send it to every port, and so to any other local server.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        refusal = self._refusal(Request(scope))
        app = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self.app
        await app(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host) or headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "Requests from other sites are refused."
        token = path.lstrip("/").partition("/")[0] or request.query_params.get("token", "")
        if not secrets.compare_digest(token.encode(errors="replace"), self.token.encode()):
            return 403, "Open the whole address that cpadnet ui printed. It changes at each start."
        # The HTTP server holds a body to its declared length, so one that declares none is refused.
        if "transfer-encoding" in headers:
            return 411, "A request must declare its length."
        limit = MAX_UPLOAD if path.endswith("/api/photos") else MAX_JSON
        if int(headers.get("content-length", 0)) > limit:
            return 413, f"This is larger than the limit of {limit >> 20} MiB."
        return None
