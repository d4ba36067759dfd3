"""Failures as the OpenAI API reports them."""

import logging
from collections.abc import Collection, Mapping
from typing import Any

from starlette.responses import Response

from structgen.errors import DeadEndError, GrammarError, StructgenError, UsageError
from structgen.runtime import ContextOverflowError, DecodeCancelledError, DecodeTimeoutError
from structgen.server.wire import json_response
from structgen.tasks.generation import InvalidOutputError

_LONGEST_MESSAGE = 2000
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class ApiError(StructgenError):
    def __init__(
        self,
        message: str,
        status: int = 400,
        *,
        param: str | None = None,
        code: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.param, self.code, self.headers = status, param, code, headers

    def body(self) -> dict[str, Any]:
        kind = "server_error" if self.status >= 500 else _TYPES.get(self.status, "invalid_request_error")
        return {
            "error": {"message": str(self)[:_LONGEST_MESSAGE], "type": kind, "param": self.param, "code": self.code}
        }

    def response(self) -> Response:
        return json_response(self.body(), self.status, self.headers)


def bad_field(name: str, cause: object) -> ApiError:
    return ApiError(f"{name}: {cause}", param=name)


def api_error(error: Exception, fields: Collection[str] = ()) -> ApiError:
    """What to tell the client, whose request had these fields. Clients retry a 5xx, so their own faults get a 4xx."""
    match error:
        case ApiError():
            return error
        case ContextOverflowError():
            param = "messages" if "messages" in fields else "prompt"
            return ApiError(str(error), param=param, code="context_length_exceeded")
        case UsageError() | GrammarError() | DeadEndError():
            words = str(error).replace("=", " ").replace("[", " ").split()
            return ApiError(str(error), param=next((word for word in words if word in fields), None))
        case InvalidOutputError():
            return ApiError(str(error), 422, code="invalid_output")
        case DecodeTimeoutError():
            return ApiError(str(error), 504, code="timeout")
        case DecodeCancelledError():
            return ApiError("the server shut down before the answer was finished", 503)
    logging.getLogger("structgen.server").error("a request failed", exc_info=error)
    return ApiError("the server failed on this request; its log has the cause", 500)
