"""What `structgen extract` does once its arguments are read. It is apart so that `--help` need not import it."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import typer
from rich.console import Console

from structgen.cli.options import ModelOptions
from structgen.cli.terminal import say
from structgen.errors import UsageError
from structgen.frontends.json_schema import JsonSchema
from structgen.tasks.extraction import Extraction, Extractor, Failure
from structgen.tasks.extraction.files.documents import Document
from structgen.tasks.extraction.files.inputs import STANDARD_INPUT, Inputs
from structgen.tasks.extraction.files.job import BatchJob
from structgen.tasks.extraction.files.layouts import Csv, JsonLines, Layout, json_line
from structgen.tasks.extraction.files.saving import is_review, save, save_review
from structgen.tasks.extraction.outputs import plain_schema, plain_value
from structgen.tasks.extraction.questions import fixed_keys

_FORMATS = {".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv"}


@dataclass(frozen=True, kw_only=True)
class ExtractCommand:
    inputs: Inputs
    schema: JsonSchema
    model: ModelOptions
    options: Mapping[str, Any]
    batch_size: int
    output: Path | None
    format: str | None
    overwrite: bool
    details: bool
    show: bool
    review: Path | None

    def run(self) -> None:
        self._check_targets()
        if STANDARD_INPUT in self.inputs.paths and sys.stdin.isatty():
            say("Reading the text from standard input; end it with Ctrl-D.")
        if self._format == "json":
            self._run_one()
        else:
            self._run_batch()

    def _check_targets(self) -> None:
        targets = [path for path in (self.output, self.review) if path is not None]
        for path in targets:
            if not (path.is_file() if path.exists() else path.parent.is_dir()):
                reason = "it is not an ordinary file" if path.exists() else "there is no such folder"
                raise UsageError(f"cannot write {path}: {reason}")
        if len({path.resolve() for path in self.inputs.skip}) < len(self.inputs.skip):
            raise UsageError("the schema, the examples, the output and the review page must be different files")
        if self.review is not None and self.review.exists() and not is_review(self.review):
            raise UsageError(f"{self.review} exists and is not a review page: name another, or remove it")

    @cached_property
    def _format(self) -> str:
        if self.format is not None:
            return self.format
        if self.output is None:
            return "json" if self.inputs.is_one_text else "jsonl"
        if self.output.suffix.lower() not in _FORMATS:
            raise UsageError(f"end the name {self.output} in .json, .jsonl or .csv, or give --format")
        return _FORMATS[self.output.suffix.lower()]

    def _extractor(self) -> Extractor[Any]:
        return Extractor(self.model.load(), self.schema, **self.options)

    def _run_one(self) -> None:
        if not self.inputs.is_one_text:
            raise UsageError("a .json output holds one text's value: write several texts as .jsonl or .csv")
        if self.output is not None and self.output.exists() and not self.overwrite:
            raise UsageError(f"{self.output} exists: replace it with --overwrite")
        [document] = self.inputs
        if document.problem is not None:
            raise UsageError(f"{document.source}: {document.problem}")
        result = self._extractor().run(document.text)
        value = plain_value(self.schema, result.value)
        data = json_line({"value": value, "details": result.details()} if self.details else value, indent=2)
        if self.output is None:
            typer.echo(data, nl=False)
        else:
            save(self.output, data)
        self._watch(document, result)
        if self.review is not None:
            save_review(self.review, [result], [document.source])

    def _run_batch(self) -> None:
        details = self.details or (self.review is not None and self.output is not None)
        layout: Layout = JsonLines()
        if self._format == "csv":
            layout = Csv(
                fixed_keys(plain_schema(self.schema)), self.inputs.keep, details=details, bom=self.output is not None
            )
        model = [self.model.source, self.model.revision, self.model.quantization]
        job = BatchJob(
            schema=self.schema,
            inputs=self.inputs,
            layout=layout,
            settings={"schema": self.schema.source, "model": model, "details": details, **self.options},
            output=self.output,
            overwrite=self.overwrite,
            details=details,
            review=self.review,
            batch_size=self.batch_size,
        )
        texts, earlier, failures = job.run(self._extractor, self._watch)
        if self.output is not None or failures:
            notes = f", {earlier} from an earlier run" * bool(earlier) + f", {failures} failed" * bool(failures)
            say(f"{texts} text{'s' * (texts > 1)}{notes}")
        if failures:
            raise typer.Exit(1)

    def _watch(self, document: Document, outcome: Extraction[Any] | Failure) -> None:
        if isinstance(outcome, Failure):
            say(f"{document.source}: {outcome.error}", "red")
        elif self.show:
            say(document.source, "cyan")
            Console(stderr=True).print(outcome)
        elif outcome.conflicts and not self.details:
            say(f"{document.source}: its parts disagree on {len(outcome.conflicts)} of the fields; see --details")
