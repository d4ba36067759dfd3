"""A batch from its inputs to its output and its review page."""

import contextlib
import errno
import itertools
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout
from tqdm import tqdm

from structgen.errors import UsageError
from structgen.frontends.json_schema import JsonSchema
from structgen.tasks.extraction.extractor import Extractor
from structgen.tasks.extraction.files.documents import Document
from structgen.tasks.extraction.files.inputs import Inputs
from structgen.tasks.extraction.files.journal import Journal
from structgen.tasks.extraction.files.layouts import Layout, Record
from structgen.tasks.extraction.files.saving import save_review
from structgen.tasks.extraction.outputs import plain_value
from structgen.tasks.extraction.results import Extraction, Failure


class Summary(NamedTuple):
    texts: int
    earlier: int
    """Those that an earlier run had done."""
    failures: int


@dataclass(frozen=True, kw_only=True)
class BatchJob:
    schema: JsonSchema
    inputs: Inputs
    layout: Layout
    settings: Mapping[str, Any]
    """All that decides the results. A run goes on only from one with the same settings."""
    output: Path | None = None
    """None for standard output."""
    overwrite: bool = False
    details: bool = False
    review: Path | None = None
    """Needs `details` if there is an output, since the page also shows what earlier runs did."""
    batch_size: int = 8

    def run(
        self, load: Callable[[], Extractor[Any]], watch: Callable[[Document, Extraction[Any] | Failure], None]
    ) -> Summary:
        """The inputs and the output are checked before `load` is called, and it is not called if all is done."""
        total = sum(1 for _ in self.inputs)
        if not total:
            raise UsageError("the inputs hold no texts")
        with self._journal() as journal:
            earlier, unsaved = len(journal), []
            outcomes = self._outcomes(load(), journal) if total > earlier else iter(())
            journal.begin(truncate=self.output is not None)
            with tqdm(total=total, initial=earlier, unit="text", disable=None) as bar:
                for document, outcome in outcomes:
                    with bar.external_write_mode():
                        journal.write(document, self._record(outcome))
                        watch(document, outcome)
                    bar.update()
                    if self.review is not None and self.output is None:
                        unsaved.append((document.source, outcome))
            if self.review is not None:
                names, results = zip(*(unsaved or self._saved(journal)), strict=True)
                save_review(self.review, results, names)
            return Summary(total, earlier, journal.failures)

    @contextlib.contextmanager
    def _journal(self) -> Iterator[Journal]:
        if self.output is None:
            yield Journal(sys.stdout.buffer, self.layout, self.settings)
            return
        try:
            with self.output.open("a+b") as stream, FileLock(self.output.with_name(f".{self.output.name}.lock"), 0):
                journal = Journal(stream, self.layout, self.settings)
                if not self.overwrite:
                    journal.recover(self.output, self.inputs)
                yield journal
        except Timeout:
            raise UsageError(f"another job is writing {self.output}") from None
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            advice = "its whole records are kept, and the same command without --overwrite goes on from them"
            raise UsageError(f"cannot write {self.output}: {error.strerror}; {advice}") from None

    def _outcomes(
        self, extractor: Extractor[Any], journal: Journal
    ) -> Iterator[tuple[Document, Extraction[Any] | Failure]]:
        documents, ahead = itertools.tee(document for document in self.inputs if document not in journal)
        texts = (document.text for document in ahead if document.problem is None)
        with contextlib.closing(extractor.map(texts, batch_size=self.batch_size, progress=False)) as results:
            for document in documents:
                yield document, next(results) if document.problem is None else Failure("", UsageError(document.problem))

    def _record(self, outcome: Extraction[Any] | Failure) -> Record:
        if isinstance(outcome, Failure):
            return {"error": str(outcome.error) or type(outcome.error).__name__}
        value = plain_value(self.schema, outcome.value)
        return {"value": value, "details": outcome.details()} if self.details else {"value": value}

    def _saved(self, journal: Journal) -> Iterator[tuple[str, Extraction[Any] | Failure]]:
        assert self.output is not None
        records = {record["digest"]: record for record in journal.records(self.output)}
        for document in self.inputs:
            record = records[journal.digest(document)]
            if "error" in record:
                yield document.source, Failure(document.text, UsageError(record["error"]))
            else:
                yield document.source, Extraction.from_details(document.text, record.get("value"), record["details"])
