"""Reading a request's body, up to a limit."""

import asyncio
import contextlib

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from structgen.server.errors import ApiError
from structgen.server.wire import encoded

_LINGER = 5
_LONGEST_SILENCE = 60
"""Seconds. A client that promised a longer body than it has would otherwise wait for ever."""


async def content_of(request: Request, limit: int) -> bytes:
    if int(request.headers.get("content-length", 0)) > limit:
        raise _TooLarge(limit)
    content = bytearray()
    try:
        async with asyncio.timeout(_LONGEST_SILENCE) as silence:
            async for part in request.stream():
                silence.reschedule(asyncio.get_running_loop().time() + _LONGEST_SILENCE)
                content += part
                if len(content) > limit:
                    raise _TooLarge(limit)
    except TimeoutError:
        message = f"the body broke off after {len(content):,} bytes"
        raise ApiError(message, 408, headers={"Connection": "close"}) from None
    except ClientDisconnect:
        raise ApiError("the client left before it had sent the body") from None
    return bytes(content)


class _TooLarge(ApiError):
    def __init__(self, limit: int) -> None:
        super().__init__(f"the body is larger than this server's limit of {limit:,} bytes", 413)

    def response(self) -> Response:
        return _Lingering(encoded(self.body()), self.status, {"Connection": "close"}, "application/json")


class _Lingering(Response):
    """Discards the rest of the upload for some seconds. A client that is cut off while it sends never reads why."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LINGER):
                while (await receive()).get("more_body"):
                    pass
        await send({"type": "http.response.body"})
