"""Who may call the server, and how much they may ask for."""

import ipaddress
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from structgen.errors import UsageError


@dataclass(frozen=True, kw_only=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8000
    access_log: bool = False
    api_key: str | None = field(default=None, repr=False)
    no_auth: bool = False
    """Listen on an address that other machines can reach, with no key."""
    allow_origins: Sequence[str] = ()
    """Sites whose pages may call the server."""
    allow_hosts: Sequence[str] = ()
    """Names by which a server with no key may be reached, besides localhost and addresses."""
    max_body_size: int = 4 << 20
    max_queue: int = 256
    """Answers that may be running or waiting."""
    max_tokens: int | None = None
    """In one answer. None leaves the context as the only limit."""
    timeout: float | None = None
    drain_timeout: int = 30

    def __post_init__(self) -> None:
        if self.api_key is not None and not re.fullmatch(r"[!-~]+", self.api_key):
            raise UsageError("an API key is one or more visible ASCII characters, with no spaces")
        if self.api_key is not None and self.no_auth:
            raise UsageError("--no-auth contradicts the API key")
        if self.api_key is None and not self.no_auth and not _is_loopback(self.host):
            raise UsageError(
                f"other machines could reach {self.host!r}: set --api-key, or give --no-auth to serve them all"
            )
        for origin in self.allow_origins:
            if not re.fullmatch(r"[a-z][a-z0-9+.-]*://[^/*\sA-Z]+", origin):
                raise UsageError(f"an origin looks like http://localhost:3000, with no path or *, unlike {origin!r}")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
