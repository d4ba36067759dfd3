"""Unfinished JSON data as objects of the output's type."""

import dataclasses
import json
import types
from collections import abc
from collections.abc import Container
from functools import lru_cache
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError

from structgen.tasks.extraction.results import Path

REJECTED = object()
_LISTS = (list, set, frozenset, abc.Sequence, abc.Set)


class _Member(NamedTuple):
    name: str
    annotation: Any


class Typist:
    """Finished values are validated once each. Unfinished objects are built unchecked, with None for the rest."""

    def __init__(self, annotation: Any) -> None:
        self._annotation = annotation
        self._validated: dict[Path, tuple[Any, Any]] = {}

    def partial(self, data: Any, finished: Container[Path]) -> Any:
        return self._built(self._annotation, data, (), finished)

    def item(self, path: Path, data: Any) -> Any:
        """The typed value, or `REJECTED`."""
        annotation = self._annotation
        for step in path:
            annotation = _child(_bare(annotation), step)
        return self._validate(annotation, data, path)

    def _built(self, annotation: Any, data: Any, path: Path, finished: Container[Path]) -> Any:
        if path in finished and (value := self._validate(annotation, data, path)) is not REJECTED:
            return value
        kind = _bare(annotation)
        if isinstance(data, list):
            return [self._built(_child(kind, at), item, (*path, at), finished) for at, item in enumerate(data)]
        if not isinstance(data, dict):
            return data if kind in (str, Any) and path not in finished else None
        values = {key: self._built(_child(kind, key), item, (*path, key), finished) for key, item in data.items()}
        if not (members := _members(kind)) or issubclass(kind, dict):
            return values
        named = {member.name: values.get(key) for key, member in members.items()}
        if issubclass(kind, BaseModel):
            return kind.model_construct({members[key].name for key in values if key in members}, **named)
        instance = object.__new__(kind)
        for name, value in named.items():
            object.__setattr__(instance, name, value)
        return instance

    def _validate(self, annotation: Any, data: Any, path: Path) -> Any:
        known = self._validated.get(path)
        if known is None or (known[0] is not data and known[0] != data):
            try:
                value = _adapter(_Key(annotation)).validate_json(json.dumps(data))
            except (ValidationError, PydanticUserError):
                value = REJECTED
            known = self._validated[path] = (data, value)
        return known[1]


class _Key:
    """An annotation need not be hashable."""

    def __init__(self, annotation: Any) -> None:
        self.annotation = annotation

    def __hash__(self) -> int:
        return id(self.annotation)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Key) and other.annotation is self.annotation


@lru_cache(maxsize=256)
def _adapter(key: _Key) -> TypeAdapter[Any]:
    return TypeAdapter(key.annotation)


def _bare(annotation: Any) -> Any:
    """The type without its metadata and without None. Which member of a wider union is meant cannot be told yet."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _bare(arguments[0])
    if origin in (Union, types.UnionType):
        members = [member for member in arguments if member is not types.NoneType]
        return _bare(members[0]) if len(members) == 1 else Any
    return annotation


def _child(kind: Any, step: str | int) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if isinstance(step, int):
        if origin is tuple and Ellipsis not in arguments:
            return arguments[step] if step < len(arguments) else Any
        return arguments[0] if arguments and origin in (*_LISTS, tuple) else Any
    if origin in (dict, abc.Mapping) and arguments:
        return arguments[1]
    member = _members(kind).get(step)
    return Any if member is None else member.annotation


def _members(kind: Any) -> dict[str, _Member]:
    return _members_of_class(kind) if isinstance(kind, type) else {}


@lru_cache(maxsize=256)
def _members_of_class(kind: type) -> dict[str, _Member]:
    """By their keys in JSON."""
    if issubclass(kind, BaseModel):
        return {
            alias if isinstance(alias := field.validation_alias, str) else name: _Member(
                name, field.rebuild_annotation()
            )
            for name, field in kind.model_fields.items()
        }
    if dataclasses.is_dataclass(kind) or (issubclass(kind, dict) and hasattr(kind, "__required_keys__")):
        return {name: _Member(name, hint) for name, hint in get_type_hints(kind).items()}
    return {}
