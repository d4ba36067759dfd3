"""Who gets in: clients with the key, and no web page unless its site is allowed."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from structgen.server.errors import ApiError
from structgen.server.settings import Settings

OPEN_PATHS = ("/health", "/v1/health")


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._hosts = {"localhost", *(host.lower() for host in settings.allow_hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_guarded = scope["type"] == "http" and scope["path"] not in OPEN_PATHS
        refusal = self._refusal(Headers(scope=scope)) if is_guarded else None
        await (self._app if refusal is None else refusal.response())(scope, receive, send)

    def _refusal(self, headers: Headers) -> ApiError | None:
        settings = self._settings
        # A browser names the page's origin on every POST, also on those that need no preflight.
        if (origin := headers.get("origin")) is not None and origin not in settings.allow_origins:
            return ApiError(f"pages from {origin!r} may not call this server; see its --allow-origin", 403)
        if settings.api_key is not None:
            if not _has_key(headers, settings.api_key):
                message = "send this server's API key as `Authorization: Bearer KEY`"
                return ApiError(message, 401, code="invalid_api_key", headers={"WWW-Authenticate": "Bearer"})
        elif not settings.no_auth and not self._is_own(host := headers.get("host", "localhost")):
            return ApiError(f"this server does not answer to the name {host!r}; see its --allow-host", 403)
        return None

    def _is_own(self, host: str) -> bool:
        """A site can point its own name at this machine to pass for the server's origin, but not an address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._hosts or bool(ipaddress.ip_address(name))
        except ValueError:
            return False


def _has_key(headers: Headers, key: str) -> bool:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    given = token.strip() if scheme.lower() == "bearer" else headers.get("x-api-key", "")
    return hmac.compare_digest(given.encode(), key.encode())
