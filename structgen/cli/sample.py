"""`structgen sample`: random valid outputs, with no model."""

import json
from typing import Annotated

from typer import Option

from structgen.cli.options import SourceOptions
from structgen.cli.terminal import show


def sample(
    given: SourceOptions,
    count: Annotated[int, Option("--count", "-n", min=1, help="How many.")] = 5,
    length: Annotated[int, Option(min=0, help="Bytes after which a text takes its shortest ending.")] = 300,
    seed: Annotated[int | None, Option(help="Gives the same texts every time.")] = None,
    quoted: Annotated[
        bool, Option("--quoted", help="Write each text as a JSON string, so that it takes one line.")
    ] = False,
) -> None:
    """Print random texts that a model would be allowed to write.

    structgen sample invoice.json

    structgen sample --regex '[A-Z]{2}-[0-9]{4}' -n 20 --seed 1
    """
    from structgen.cli.walks import Walker

    walker = Walker(given.grammar().for_generation(), length, seed)
    for _ in range(count):
        text = walker.text()
        show(json.dumps(text, ensure_ascii=False) if quoted else text)
