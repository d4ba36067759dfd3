"""Jinja as chat templates expect it, in a sandbox: a template comes with a downloaded file."""

import json
from datetime import datetime
from typing import Any, NoReturn

import jinja2
from jinja2 import ext, nodes
from jinja2.parser import Parser
from jinja2.sandbox import SandboxedEnvironment


class _GenerationTag(ext.Extension):
    """`{% generation %}` marks the text to train on, and means nothing here."""

    tags = {"generation"}  # noqa: RUF012  # as the base class declares it

    def parse(self, parser: Parser) -> list[nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def _to_json(value: object, ensure_ascii: bool = False, **options: Any) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, default=list, **options)  # filters give generators


def _raise(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


# Not the immutable sandbox: some templates append to lists, and all they are given is a copy.
ENVIRONMENT = SandboxedEnvironment(trim_blocks=True, lstrip_blocks=True, extensions=[ext.loopcontrols, _GenerationTag])
ENVIRONMENT.filters |= {"tojson": _to_json, "from_json": json.loads}
ENVIRONMENT.globals |= {"raise_exception": _raise, "strftime_now": lambda layout: datetime.now().strftime(layout)}
