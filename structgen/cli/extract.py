"""`structgen extract`: texts in, JSON out."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from structgen.cli.options import ModelOptions
from structgen.cli.sources import read_schema

_READING, _ASKING, _WRITING = "Reading", "Asking", "Writing"


class Reading(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"
    CSV = "csv"


class Writing(StrEnum):
    JSON = "json"
    JSONL = "jsonl"
    CSV = "csv"


def extract(
    inputs: Annotated[
        list[Path] | None, Argument(help="Text files, folders, JSON Lines or CSV. Standard input if there is none.")
    ] = None,
    *,
    schema: Annotated[
        str, Option("--schema", "-s", help="A JSON or YAML file, inline JSON, module:Class, or a library name.")
    ],
    model: ModelOptions,
    column: Annotated[
        str | None, Option("--column", "-c", help="The column or key that holds the text.", rich_help_panel=_READING)
    ] = None,
    keep: Annotated[
        list[str] | None, Option(help="A column to copy to the output. Repeat it for more.", rich_help_panel=_READING)
    ] = None,
    input_format: Annotated[
        Reading | None, Option(help="By default, from each file's extension.", rich_help_panel=_READING)
    ] = None,
    encoding: Annotated[str, Option(help="Of the inputs, such as cp1252.", rich_help_panel=_READING)] = "utf-8",
    instructions: Annotated[str, Option(help="What to extract and how.", rich_help_panel=_ASKING)] = "",
    examples: Annotated[
        Path | None, Option(help='JSON Lines, each with a "text" and its "value".', rich_help_panel=_ASKING)
    ] = None,
    verbatim: Annotated[
        bool, Option("--verbatim", help="Every free string must be a span of the text.", rich_help_panel=_ASKING)
    ] = False,
    threshold: Annotated[
        float | None,
        Option(min=0, max=1, help="The least probability of an optional value.", rich_help_panel=_ASKING),
    ] = None,
    max_tokens: Annotated[int | None, Option(min=1, help="For each answer.", rich_help_panel=_ASKING)] = None,
    chunk_tokens: Annotated[int | None, Option(help="Longer texts are split.", rich_help_panel=_ASKING)] = None,
    batch_size: Annotated[int, Option(min=1, help="Texts under way at once.", rich_help_panel=_ASKING)] = 8,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="Written as the job goes. A rerun resumes it.", rich_help_panel=_WRITING),
    ] = None,
    output_format: Annotated[
        Writing | None,
        Option("--format", help="By default, from the output's extension.", rich_help_panel=_WRITING),
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Start the output afresh.", rich_help_panel=_WRITING)
    ] = False,
    details: Annotated[
        bool, Option("--details", help="Add each field's span and probability.", rich_help_panel=_WRITING)
    ] = False,
    show: Annotated[
        bool, Option("--show", help="Highlight the fields on standard error.", rich_help_panel=_WRITING)
    ] = False,
    review: Annotated[
        Path | None, Option(help="Write an HTML page, least confident first.", rich_help_panel=_WRITING)
    ] = None,
) -> None:
    """Fill a schema from texts.

    One text gives one JSON value. Several give a record each, and exit code 1 if any of them failed.

    structgen extract --schema invoice.json invoice.txt

    structgen extract -s ticket.json tickets.csv --column body -o results.csv --review review.html
    """
    from structgen.cli.extract_job import ExtractCommand
    from structgen.tasks.extraction.files.examples import read_examples
    from structgen.tasks.extraction.files.inputs import STANDARD_INPUT, InputFormat, Inputs

    schema_file = Path(schema) if os.path.exists(schema) else None
    options = {"instructions": instructions, "examples": examples and read_examples(examples), "verbatim": verbatim}
    limits = {"threshold": threshold, "max_tokens": max_tokens, "chunk_tokens": chunk_tokens}
    ExtractCommand(
        inputs=Inputs(
            inputs or [STANDARD_INPUT],
            column,
            keep or (),
            InputFormat(input_format) if input_format else None,
            encoding,
            skip=[path for path in (schema_file, examples, output, review) if path is not None],
        ),
        schema=read_schema(schema),
        model=model,
        options={name: value for name, value in (options | limits).items() if value is not None},
        batch_size=batch_size,
        output=output,
        format=output_format,
        overwrite=overwrite,
        details=details,
        show=show,
        review=review,
    ).run()
