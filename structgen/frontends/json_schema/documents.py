"""A schema's text or file, as data."""

import json
from pathlib import Path

from structgen.errors import GrammarError
from structgen.frontends.json_schema.shapes import Json
from structgen.frontends.syntax_errors import syntax_error
from structgen.limits import LIMITS


def parse_document(text: str) -> Json:
    if len(text) > LIMITS.source_size:
        raise LIMITS.exceeded("source_size", "the schema's text")
    text = text.removeprefix("\ufeff")
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise syntax_error(text, error.pos, f"the schema is not JSON: {error.msg}") from None
    except ValueError as error:  # an integer of thousands of digits
        raise GrammarError(f"the schema is not JSON: {error}") from None
    except RecursionError:
        raise LIMITS.exceeded("nesting", "the schema") from None


def read_document(path: Path) -> Json:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise GrammarError(f"{path} is not UTF-8: {error}") from None
    except OSError as error:
        raise GrammarError(f"cannot read {path}: {error.strerror}") from None
    if path.suffix not in (".yaml", ".yml"):
        return parse_document(text)
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise GrammarError(f"{path} is not YAML: {error}") from None
