"""A process that does nothing but serve: its socket, its start and its orderly end."""

import contextlib
import gc
import signal
import socket
import sys
import threading
from collections.abc import Callable

import uvicorn

from structgen.errors import UsageError
from structgen.server.app import create_app
from structgen.server.settings import Settings
from structgen.tasks.chat import ChattingModel

_KEEP_ALIVE = 75
"""Seconds. Longer than load balancers and clients keep an idle connection, so that they are the ones to close it."""
_LAST_WORDS = 5
"""Seconds to tell the clients whose answers the drain did not wait for."""
_SWITCH_INTERVAL = 0.0002
"""The decode thread takes the interpreter lock several times for each token, and waits this long for it each time
while a schema is compiling. Python's default is 25 times as long."""


def run(load: Callable[[], ChattingModel], settings: Settings) -> None:
    """Serve until SIGTERM or Ctrl-C. A port that is taken is reported before the model is loaded."""
    with _bound(settings.host, settings.port) as listener, load() as model:
        _warm_up(model)
        server = _Server(model, settings)
        sys.setswitchinterval(_SWITCH_INTERVAL)
        gc.freeze()  # What has been loaded so far stays, so no collection need walk it.
        signal.signal(signal.SIGTERM, server.handle_exit)  # uvicorn raises it again once it has drained.
        server.run([listener])


class _Server(uvicorn.Server):
    def __init__(self, model: ChattingModel, settings: Settings) -> None:
        config = uvicorn.Config(
            create_app(model, settings),
            ws="none",
            access_log=settings.access_log,
            log_level="info" if settings.access_log else "warning",
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE,
            timeout_graceful_shutdown=settings.drain_timeout + _LAST_WORDS,
        )
        super().__init__(config)
        self._model, self._drain_timeout = model, settings.drain_timeout

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for host, port, *_ in (listener.getsockname() for listener in sockets or ()):
            address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
            print(f"Serving {self._model.name!r} at http://{address}/v1", file=sys.stderr, flush=True)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        deadline = threading.Timer(self._drain_timeout, self._model.close)
        deadline.start()
        try:
            await super().shutdown(sockets)
        finally:
            deadline.cancel()


def _bound(host: str, port: int) -> socket.socket:
    """It does not listen yet, so health checks fail until the model is ready."""
    try:
        # IPv4 first, which is where most clients look for localhost.
        family, kind, protocol, _, address = min(socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM))
        listener = socket.socket(family, kind, protocol)
        if sys.platform != "win32":  # There, the option lets two servers share the port.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        raise UsageError(f"cannot listen on {host} port {port}: {error}") from None
    return listener


def _warm_up(model: ChattingModel) -> None:
    """Page the weights in and compile the template now, in place of during the first request."""
    with contextlib.suppress(UsageError):  # The context may be too small, or the template too particular.
        model.chat("Hello", output={"type": "object", "additionalProperties": {"type": "string"}}, max_tokens=8)
