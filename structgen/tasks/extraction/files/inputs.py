"""The texts of a batch: text files, folders of them, JSON Lines and CSV."""

import codecs
import io
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import TextIO

from structgen.errors import UsageError
from structgen.tasks.extraction.files.documents import Document, checked
from structgen.tasks.extraction.files.tables import Table

STANDARD_INPUT = Path("-")


class InputFormat(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"
    CSV = "csv"


_SUFFIXES = {
    ".jsonl": InputFormat.JSONL,
    ".ndjson": InputFormat.JSONL,
    ".csv": InputFormat.CSV,
    ".tsv": InputFormat.CSV,
}


@dataclass(frozen=True)
class Inputs:
    """May be read many times. A fault in one text gives a document with a problem; one in a whole table raises."""

    paths: Sequence[Path]
    column: str | None = None
    keep: Sequence[str] = ()
    format: InputFormat | None = None
    encoding: str = "utf-8"
    skip: Sequence[Path] = ()
    """The job's own files, which a folder may hold."""

    @property
    def is_one_text(self) -> bool:
        return len(self.paths) == 1 and not self.paths[0].is_dir() and self._format(self.paths[0]) is InputFormat.TEXT

    def __iter__(self) -> Iterator[Document]:
        for path in self._files:
            name, kind = "stdin" if path == STANDARD_INPUT else path.as_posix(), self._format(path)
            try:
                with self._open(path) as stream:
                    if kind is InputFormat.TEXT:
                        yield checked(Document(name, stream.read()))
                    elif self.column is None:
                        raise UsageError(f"{name} is a table: name the column that holds the text with --column")
                    else:
                        table = Table(name, self.column, self.keep)
                        yield from table.csv_rows(stream) if kind is InputFormat.CSV else table.json_rows(stream)
            except (OSError, UnicodeError) as error:
                problem = error.strerror if isinstance(error, OSError) else self._encoding_advice(error)
                if kind is not InputFormat.TEXT:
                    raise UsageError(f"{name}: {problem}") from None
                yield Document(name, problem=problem)

    @cached_property
    def _files(self) -> list[Path]:
        skipped = {path.resolve() for path in self.skip}
        files: dict[Path, Path] = {}
        for given in self.paths:
            if given != STANDARD_INPUT and not given.exists():
                raise UsageError(f"{given}: no such file or folder")
            if given.resolve() in skipped:
                raise UsageError(f"{given} cannot be both an input and another file of the job")
            for path in _visible_files(given) if given.is_dir() else [given]:
                files.setdefault(path.resolve(), path)
        found = [path for real, path in files.items() if real not in skipped]
        if (self.column is not None or self.keep) and {*map(self._format, found)} == {InputFormat.TEXT}:
            raise UsageError("--column and --keep need a table: give a .csv or .jsonl file, or its --input-format")
        return found

    @cached_property
    def _streams(self) -> dict[Path, bytes]:
        return {}

    def _open(self, path: Path) -> TextIO:
        try:
            encoding = "utf-8-sig" if codecs.lookup(self.encoding).name == "utf-8" else self.encoding
            if path != STANDARD_INPUT and path.is_file():
                return path.open(encoding=encoding)
            if path not in self._streams:  # A pipe can be read only once.
                self._streams[path] = sys.stdin.buffer.read() if path == STANDARD_INPUT else path.read_bytes()
            return io.TextIOWrapper(io.BytesIO(self._streams[path]), encoding)
        except LookupError:
            raise UsageError(f"there is no text encoding called {self.encoding}") from None

    def _format(self, path: Path) -> InputFormat:
        return self.format or _SUFFIXES.get(path.suffix.lower(), InputFormat.TEXT)

    def _encoding_advice(self, error: UnicodeError) -> str:
        reason = getattr(error, "reason", error)
        return f"this is not {self.encoding} text ({reason}); give its --encoding, such as cp1252 or utf-16"


def _visible_files(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts))
