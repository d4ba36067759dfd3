"""The texts of a batch: text files, folders of them, JSON Lines and CSV."""

import codecs
import csv
import io
import itertools
import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any, TextIO

from structgen.errors import UsageError

STANDARD_INPUT = Path("-")
_DELIMITERS = ",;\t|"
_BINARY = "this is binary data: convert it to plain text, or give its --encoding, such as utf-16-le"
_ONE_A_LINE = "JSON Lines needs one JSON object on each line"
_TITLE_ROWS = 50
"""How far down a table its header is looked for."""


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


@dataclass(frozen=True, slots=True)
class Document:
    source: str
    """The file, with the line for a row of a table."""
    text: str = ""
    kept: Mapping[str, Any] = field(default_factory=dict)
    """Other columns of its row, to be copied to the output."""
    problem: str | None = None
    """Why there is no text."""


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
                        yield _checked(Document(name, stream.read()))
                    else:
                        yield from (self._csv_rows if kind is InputFormat.CSV else self._json_rows)(stream, name)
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

    def _wanted_columns(self, name: str) -> list[str]:
        if self.column is None:
            raise UsageError(f"{name} is a table: name the column that holds the text with --column")
        return [self.column, *self.keep]

    def _json_rows(self, lines: Iterable[str], name: str) -> Iterator[Document]:
        column = self._wanted_columns(name)[0]
        first_bad, is_any_good, unseen = None, False, set(self.keep)
        for number, line in enumerate(lines, 1):
            if number == 1 and line.lstrip().startswith("["):
                raise UsageError(f"{name} is a JSON array, and {_ONE_A_LINE}")
            if line.strip():
                yield (row := self._json_row(line, f"{name}:{number}", column))
                first_bad, is_any_good = first_bad or row, is_any_good or row.problem is None
                unseen -= row.kept.keys()
        if first_bad is not None and not is_any_good:
            raise UsageError(f"{first_bad.source}: {first_bad.problem}; no other line has a text either")
        if unseen and is_any_good:
            raise UsageError(f"no line of {name} has the key {min(unseen)!r}")

    def _json_row(self, line: str, source: str, column: str) -> Document:
        try:
            row = json.loads(line)
        except (ValueError, RecursionError) as error:
            return Document(source, problem=f"{_ONE_A_LINE}: {error}")
        if not isinstance(row, dict):
            return Document(source, problem=_ONE_A_LINE)
        kept = {key: row[key] for key in self.keep if key in row}
        if column not in row:
            return Document(source, "", kept, f"there is no key {column!r}, only {', '.join(map(repr, row))}")
        if not isinstance(row[column], str):
            return Document(source, "", kept, f"the text must be a string, not {json.dumps(row[column]):.40}")
        return _checked(Document(source, row[column], kept))

    def _csv_rows(self, lines: Iterable[str], name: str) -> Iterator[Document]:
        wanted = self._wanted_columns(name)
        allow_long_cells()
        lines = iter(lines)
        head = list(itertools.islice(lines, _TITLE_ROWS))
        if not any(line.strip() for line in head):
            return
        if "\0" in head[0]:
            raise UsageError(f"{name}: {_BINARY}")
        skipped, delimiter = _header_of(head, wanted[0], name)
        reader = csv.reader(
            itertools.chain(head[skipped:], lines), delimiter=delimiter, strict=True, skipinitialspace=True
        )
        line = skipped + 1
        try:
            header = next(reader)
            column, *others = (_index_of(title, header, name) for title in wanted)
            line = skipped + reader.line_num + 1
            for cells in reader:
                source, line = f"{name}:{line}", skipped + reader.line_num + 1
                if cells == header or not any(cell.strip() for cell in cells):
                    continue
                cells += [""] * (len(header) - len(cells))
                kept = {title: cells[index] for title, index in zip(self.keep, others, strict=True)}
                if any(cell.strip() for cell in cells[len(header) :]):
                    advice = f"put a text that holds {delimiter!r} in double quotes"
                    yield Document(
                        source, "", kept, f"the row has {len(cells)} cells for {len(header)} columns; {advice}"
                    )
                else:
                    yield _checked(Document(source, cells[column], kept))
        except csv.Error as error:
            raise UsageError(f"{name}:{line}: the quotes of this row do not pair up ({error})") from None


def allow_long_cells() -> None:
    """A cell may hold a whole document, and the csv module stops at 128 KiB."""
    csv.field_size_limit(2**31 - 1)


def _visible_files(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts))


def _checked(document: Document) -> Document:
    if "\0" in document.text or document.text.startswith("%PDF-"):
        problem = _BINARY
    elif not document.text.strip():
        problem = "the text is empty"
    else:
        return document
    return Document(document.source, "", document.kept, problem)


def _plain(title: str) -> str:
    return title.strip().casefold()


def _header_of(lines: Sequence[str], column: str, name: str) -> tuple[int, str]:
    """The number of lines above the header, and the delimiter. The header is the widest row to name the column."""
    options = [
        (sum(bool(cell.strip()) for cell in cells), -index, delimiter)
        for delimiter in _DELIMITERS
        for index, line in enumerate(lines)
        if _plain(column) in map(_plain, cells := next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
    ]
    if not options:
        first = next(line.strip() for line in lines if line.strip())
        raise UsageError(f"{name} has no column {column!r}; it begins {first!r:.200}")
    # A later row that happens to hold the name is data, unless all before it were one-cell titles.
    _, index, delimiter = max(options, key=lambda option: (option[0] > 1, option[1], option[0]))
    return -index, delimiter


def _index_of(title: str, header: list[str], name: str) -> int:
    matches = [index for index, cell in enumerate(header) if cell == title]
    matches = matches or [index for index, cell in enumerate(header) if _plain(cell) == _plain(title)]
    if len(matches) != 1:
        count = f"{len(matches)} columns" if matches else "no column"
        raise UsageError(f"{name} has {count} {title!r}; its columns are {', '.join(map(repr, header))}")
    return matches[0]
