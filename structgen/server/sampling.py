"""A request's sampling fields as generation options."""

import math
import sys
from typing import Any

from structgen.engine import TokenTable
from structgen.server.bodies import Body
from structgen.server.errors import bad_field
from structgen.server.settings import Settings

_AS_THEY_ARE = (
    *("temperature", "top_p", "min_p", "typical_p", "mirostat", "mirostat_tau", "mirostat_eta"),
    *("frequency_penalty", "presence_penalty", "repeat_penalty", "stop"),
)
_ONLY_FOR_SAMPLING = ("seed", "top_k", "top_p", "min_p", "typical_p", "mirostat")
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "n_predict")
UNSET = -1
"""llama-server's way to say no limit, no seed or the whole text."""


def generation_options(body: Body, settings: Settings, vocabulary: TokenTable) -> dict[str, Any]:
    ends = vocabulary.end_tokens
    if not ends.issuperset(body.stop_token_ids) or (body.stop_token_ids and body.ignore_eos):
        raise bad_field("stop_token_ids", f"only the model's end tokens, {sorted(ends)}, end an answer; use stop")
    options = {name: value for name in _AS_THEY_ARE if (value := getattr(body, name)) is not None}
    options |= {name: value for name in ("seed", "top_k") if (value := getattr(body, name)) not in (None, UNSET)}
    if body.n > 1 or any(getattr(body, name) is not None for name in _ONLY_FOR_SAMPLING):
        options.setdefault("temperature", 1.0)
    # OpenAI's two penalties count the whole answer, and llama.cpp's own only the latest tokens.
    if body.repeat_last_n is not None or body.repeat_penalty is None:
        options["penalty_window"] = sys.maxsize if body.repeat_last_n in (None, UNSET) else body.repeat_last_n
    return options | {
        "max_tokens": _max_tokens(body, settings.max_tokens),
        "logit_bias": _biases(body.logit_bias) | dict.fromkeys(ends if body.ignore_eos else (), -math.inf),
        "reuse_prompt": body.cache_prompt,
        "timeout": settings.timeout,
    }


def _max_tokens(body: Body, most: int | None) -> int | None:
    """Gateways send the limit under several names. The least one honours them all."""
    limits = [(limit, name) for name in _TOKEN_LIMITS if (limit := getattr(body, name)) not in (None, UNSET)]
    if not limits:
        return most
    wanted, name = min(limits)
    if wanted == 0:
        raise bad_field(name, "it must be at least 1")
    if most is not None and wanted > most:
        raise bad_field(name, f"{wanted:,} is more than this server's limit of {most:,}")
    return int(wanted)


def _biases(given: dict[str, float] | list[list[Any]]) -> dict[int, float]:
    """From OpenAI's object, or llama-server's pairs, in which false bans a token."""
    pairs = given.items() if isinstance(given, dict) else given
    try:
        return {int(str(token)): -math.inf if bias is False else bias for token, bias in pairs}
    except ValueError:
        raise bad_field("logit_bias", "it must pair token ids with numbers") from None
