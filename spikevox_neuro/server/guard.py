"""Who may call, and how much they may send. Everything is checked before a body is read."""

import ipaddress
import secrets
from urllib.parse import urlsplit

from fastapi import HTTPException
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD_BYTES = 128 << 20
"""Ten minutes of 48 kHz stereo WAV fit."""
MAX_JSON_BYTES = 64 << 10
MAX_WAITING = 48
"""POST requests in progress. One more is answered 429."""

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; media-src 'self' blob:; "
        "frame-ancestors 'none'; base-uri 'none'; form-action 'self'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    """Without a token it serves only loopback names, since any site can point its own here."""

    def __init__(self, app: ASGIApp, token: str | None, most_waiting: int = MAX_WAITING) -> None:
        self._app, self._token, self._most_waiting, self._waiting = app, token, most_waiting, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        headers, posting, received = Headers(scope=scope), scope.get("method") == "POST", 0
        is_json = "json" in headers.get("content-type", "json").lower()
        most = MAX_JSON_BYTES if is_json else MAX_UPLOAD_BYTES
        too_large = HTTPException(413, f"The request is larger than {most:,} bytes.")

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > most:
                raise too_large
            return message

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope["path"], headers, posting)
        if not refusal and int(headers.get("content-length", 0)) > most:
            refusal = too_large
        if refusal:
            response = JSONResponse(
                {"detail": refusal.detail}, refusal.status_code, refusal.headers
            )
            await response(scope, receive, marked)
            return
        self._waiting += posting
        try:
            await self._app(scope, counted, marked)
        finally:
            self._waiting -= posting

    def _refusal(self, path: str, headers: Headers, posting: bool) -> HTTPException | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        try:
            name, origin_host = urlsplit(f"//{host}").hostname or "", urlsplit(origin or "").netloc
        except ValueError:
            return HTTPException(400, "The Host or Origin header is malformed.")
        if not self._token and not is_loopback(name):
            return HTTPException(403, "Without a token, this server answers only as localhost.")
        if origin is not None and origin_host.lower() != host:
            return HTTPException(403, "Pages of other sites may not call this server.")
        if self._token and path.startswith("/api"):
            given = headers.get("authorization", "").encode("latin-1")
            if not secrets.compare_digest(given, f"Bearer {self._token}".encode()):
                asked = {"WWW-Authenticate": "Bearer"}
                return HTTPException(401, "Send the header Authorization: Bearer TOKEN.", asked)
        if posting and self._waiting >= self._most_waiting:
            return HTTPException(
                429, "The server is busy. Try again shortly.", {"Retry-After": "2"}
            )
        return None
