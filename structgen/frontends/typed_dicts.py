"""On Python 3.11, Pydantic refuses `typing.TypedDict` and takes only the one from `typing_extensions`."""

import sys
import types
import typing
from typing import Any

import typing_extensions


def backported(annotation: Any, made: dict[Any, Any]) -> Any:
    """The type with each such class replaced, within other TypedDicts and generic aliases too."""
    if sys.version_info >= (3, 12):
        return annotation
    if typing.is_typeddict(annotation):
        return made.get(annotation) or _backported_class(annotation, made)
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    replaced = tuple(backported(argument, made) for argument in arguments)
    if all(new is old for new, old in zip(replaced, arguments, strict=True)):
        return annotation
    return (typing.Union if origin is types.UnionType else origin)[replaced if len(replaced) > 1 else replaced[0]]


def _backported_class(original: Any, made: dict[Any, Any]) -> Any:
    create: Any = typing_extensions.TypedDict
    # The class has to exist before its fields, which may refer to it.
    copy = made[original] = create(original.__name__, {})
    hints = typing.get_type_hints(original, localns={original.__name__: original}, include_extras=True)
    copy.__annotations__ = {name: backported(hint, made) for name, hint in hints.items()}
    for name in ("__required_keys__", "__optional_keys__", "__doc__", "__module__", "__qualname__"):
        setattr(copy, name, getattr(original, name))
    return copy
