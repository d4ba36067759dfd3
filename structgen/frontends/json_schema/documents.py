"""A schema's text or file, as data."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from structgen.errors import GrammarError
from structgen.frontends.json_schema.shapes import Json
from structgen.frontends.syntax_errors import syntax_error
from structgen.limits import LIMITS

_REMARKS = ("title", "description", "$comment", "//")
_YAML_SCALARS = {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "[-+]?(0|[1-9][0-9]*)|0x[0-9a-fA-F]+",
    "float": r"[-+]?(\.[0-9]+|[0-9]+\.[0-9]*|0|[1-9][0-9]*)([eE][-+]?[0-9]+)?",
    "merge": "<<",
}
"""What is not a string. PyYAML follows YAML 1.1, where `NO` is false, `12:30` is 750 and `1e3` is text."""


def parse_document(text: str) -> Json:
    _check_size(len(text))
    text = text.removeprefix("\ufeff")
    try:
        return json.loads(text, object_pairs_hook=_members)
    except json.JSONDecodeError as error:
        raise syntax_error(text, error.pos, f"the schema is not JSON: {error.msg}") from None
    except ValueError as error:
        raise GrammarError(f"the schema cannot be read: {error}") from None
    except RecursionError:
        raise LIMITS.exceeded("nesting", "the schema") from None


def read_document(path: Path) -> Json:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LIMITS.source_size + 1)
    except UnicodeDecodeError as error:
        raise GrammarError(f"{path} is not UTF-8: {error}") from None
    except OSError as error:
        raise GrammarError(f"cannot read {path}: {error.strerror}") from None
    if path.suffix.lower() not in (".yaml", ".yml"):
        return parse_document(text)
    import yaml

    _check_size(len(text))
    try:
        return yaml.load(text, _yaml_loader())
    except (yaml.YAMLError, ValueError) as error:
        raise GrammarError(f"{path} cannot be read as YAML: {error}") from None
    except RecursionError:
        raise LIMITS.exceeded("nesting", "the schema") from None


def _check_size(characters: int) -> None:
    if characters > LIMITS.source_size:
        raise LIMITS.exceeded("source_size", "the schema's text")


def _members(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    """Parsers keep the last value of a repeated key, which would drop a constraint."""
    members = dict(pairs)
    for key, value in pairs if len(members) < len(pairs) else ():
        if members[key] != value and key not in _REMARKS:
            raise ValueError(f"an object has the key {key!r} twice, with different values")
    return members


@cache
def _yaml_loader() -> Any:
    import yaml

    class Loader(yaml.SafeLoader):
        yaml_implicit_resolvers: Any = {}  # noqa: RUF012

        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            named = [(key, value) for key, value in node.value if isinstance(key, yaml.ScalarNode)]
            _members([(key.value, value) for key, value in named if key.value != "<<"])
            for key, _ in named:  # JSON's keys are strings, also 200 and null
                key.tag = key.tag if key.value == "<<" else self.DEFAULT_SCALAR_TAG
            return super().construct_mapping(node, deep)

    for tag, pattern in _YAML_SCALARS.items():
        Loader.add_implicit_resolver(f"tag:yaml.org,2002:{tag}", re.compile(f"(?:{pattern})$"), None)
    return Loader
