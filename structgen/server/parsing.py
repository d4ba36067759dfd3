"""From a request's bytes to its fields, or to a refusal that names the field at fault."""

from difflib import get_close_matches
from typing import Any, TypeVar

import pydantic_core
from pydantic import AliasChoices, ValidationError

from structgen.server.bodies import Body
from structgen.server.errors import ApiError, bad_field
from structgen.server.inert_fields import without_inert_fields

B = TypeVar("B", bound=Body)


def parse_body(content: bytes, kind: type[B]) -> B:
    data = without_inert_fields(_json_object(content))
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        raise _refusal(error.errors()[0], data, kind) from None


def _json_object(content: bytes) -> dict[str, Any]:
    try:
        data = pydantic_core.from_json(content.decode("utf-8-sig"), allow_inf_nan=False)
    except ValueError as error:
        cause = "nests too deeply" if "recursion limit" in str(error) else "is not JSON in UTF-8"
        raise ApiError(f"the body {cause}: {error}") from None
    if not isinstance(data, dict):
        raise ApiError("the body must be a JSON object")
    return data


def _refusal(fault: pydantic_core.ErrorDetails, data: Any, kind: type[Body]) -> ApiError:
    name = _place(fault, data)
    if fault["type"] != "extra_forbidden":
        return bad_field(name, fault["msg"])
    for field in kind.model_fields.values():
        if isinstance(names := field.validation_alias, AliasChoices) and name in names.choices:
            return bad_field(name, f"give only one of {', '.join(map(str, names.choices))}")
    hint = "".join(f"; did you mean {close}?" for close in get_close_matches(name[:40], kind.model_fields, 1, 0.8))
    return bad_field(name, f"this server does not support the field{hint}")


def _place(fault: pydantic_core.ErrorDetails, data: Any) -> str:
    """The field's dotted path, without the labels that Pydantic gives to the branches of a union."""
    *outer, last = fault["loc"]
    steps = []
    for step in outer:
        if _has(data, step):
            steps.append(step)
            data = data[step]
    if _has(data, last) or fault["type"] == "missing":
        steps.append(last)
    return ".".join(map(str, steps))


def _has(data: Any, step: str | int) -> bool:
    return step in data if isinstance(data, dict) else isinstance(data, list) and isinstance(step, int)
