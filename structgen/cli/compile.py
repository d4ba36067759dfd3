"""`structgen compile`: any source to llama.cpp's grammar formats."""

import json
import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from structgen.cli.options import SourceOptions
from structgen.cli.terminal import show
from structgen.errors import GrammarError, UsageError

if TYPE_CHECKING:
    from structgen.ir.elements import GrammarElement


class Target(StrEnum):
    GBNF = "gbnf"
    RULES = "rules"


def compile_grammar(
    given: SourceOptions,
    to: Annotated[Target, Option(help="GBNF text, or element rules as JSON.")] = Target.GBNF,
    output: Annotated[Path | None, Option("--output", "-o", help="A file to write.")] = None,
    generation: Annotated[
        bool, Option("--generation", help="Only the one layout that structgen has a model write.")
    ] = False,
    approximate: Annotated[
        bool, Option("--approximate", help="Allow more than the source does, where GBNF cannot say it.")
    ] = False,
) -> None:
    """Turn a schema, type, regex or grammar into GBNF or element rules.

    structgen compile invoice.yaml -o invoice.gbnf

    structgen compile shop.models:Order --generation

    structgen compile --regex '[0-9]{3}-[0-9]{4}' --to rules
    """
    if output is not None and output.exists() and os.path.exists(given.source) and output.samefile(given.source):
        raise UsageError(f"the output would replace its own source, {output}")
    grammar = given.grammar().for_generation() if generation else given.grammar()
    try:
        if to is Target.GBNF:
            text = grammar.to_gbnf(approximate=approximate)
        else:
            text = _as_json(*grammar.to_rules(approximate=approximate))
    except GrammarError as error:
        raise GrammarError(str(error).replace("approximate=True", "--approximate")) from error
    if output is None:
        show(text, end="")
    else:
        output.write_bytes(text.encode())


def _as_json(rules: "list[list[GrammarElement]]", start_rule_index: int) -> str:
    lines = ",\n".join(f"  {json.dumps(rule)}" for rule in rules)
    return f'{{"start_rule_index": {start_rule_index}, "rules": [\n{lines}\n]}}\n'
