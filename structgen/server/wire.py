"""The shapes that chat and text completions share."""

import json
import secrets
import time
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from starlette.responses import Response

from structgen.runtime import Usage

Json: TypeAlias = dict[str, Any]

END_OF_STREAM = b"data: [DONE]\n\n"


def encoded(data: Json) -> bytes:
    """In ASCII, so that no client takes a character such as U+2028 for the end of an event's line."""
    return json.dumps(data, separators=(",", ":")).encode()


def json_response(data: Json, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(encoded(data), status, headers, "application/json")


def event(data: Json) -> bytes:
    return b"data: " + encoded(data) + b"\n\n"


def envelope(kind: str, id_prefix: str, model: str) -> Json:
    return {"id": f"{id_prefix}-{secrets.token_hex(12)}", "object": kind, "created": int(time.time()), "model": model}


def usage_of(usages: Sequence[Usage], samples: int) -> Json:
    """Each prompt counts once, though it has `samples` answers in a row."""
    prompt = sum(usage.prompt_tokens for usage in usages[::samples])
    completion = sum(usage.completion_tokens for usage in usages)
    return {
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": prompt + completion,
        "prompt_tokens_details": {"cached_tokens": sum(usage.cached_tokens for usage in usages[::samples])},
    }


def ending(finish_reason: str, cut_fields: Sequence[Sequence[str | int]]) -> Json:
    return {"finish_reason": finish_reason} | ({"cut_fields": cut_fields} if cut_fields else {})


def text_of(piece: bytes) -> str:
    return piece.decode(errors="backslashreplace")
