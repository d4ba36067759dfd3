"""A request's sampling fields as generation options."""

import math
import sys
from typing import Any

from structgen.server.bodies import Body
from structgen.server.errors import bad_field
from structgen.server.settings import Settings

_AS_THEY_ARE = (
    *("temperature", "top_p", "min_p", "typical_p", "mirostat", "mirostat_tau", "mirostat_eta"),
    *("frequency_penalty", "presence_penalty", "repeat_penalty", "stop"),
)
_ONLY_FOR_SAMPLING = ("seed", "top_k", "top_p", "min_p", "typical_p", "mirostat")
_UNSET = -1
"""llama-server's way to say no limit, no seed or the whole text."""


def generation_options(body: Body, settings: Settings) -> dict[str, Any]:
    options = {name: value for name in _AS_THEY_ARE if (value := getattr(body, name)) is not None}
    options |= {name: value for name in ("seed", "top_k") if (value := getattr(body, name)) not in (None, _UNSET)}
    if body.n > 1 or any(getattr(body, name) is not None for name in _ONLY_FOR_SAMPLING):
        options.setdefault("temperature", 1.0)
    # OpenAI's two penalties count the whole answer, and llama.cpp's own only the latest tokens.
    if body.repeat_last_n is not None or body.repeat_penalty is None:
        options["penalty_window"] = sys.maxsize if body.repeat_last_n in (None, _UNSET) else body.repeat_last_n
    return options | {
        "max_tokens": _max_tokens(body.max_tokens, settings.max_tokens),
        "logit_bias": _biases(body.logit_bias),
        "reuse_prompt": body.cache_prompt,
        "timeout": settings.timeout,
    }


def _max_tokens(wanted: int | None, most: int | None) -> int | None:
    if wanted is None or wanted == _UNSET:
        return most
    if most is not None and wanted > most:
        raise bad_field("max_tokens", f"{wanted:,} is more than this server's limit of {most:,}")
    return wanted


def _biases(given: dict[str, float] | list[list[Any]]) -> dict[int, float]:
    """From OpenAI's object, or llama-server's pairs, in which false bans a token."""
    pairs = given.items() if isinstance(given, dict) else given
    try:
        return {int(str(token)): -math.inf if bias is False else bias for token, bias in pairs}
    except ValueError:
        raise bad_field("logit_bias", "it must pair token ids with numbers") from None
