"""The texts in one column of JSON Lines or CSV, as people save those."""

import csv
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from structgen.errors import UsageError
from structgen.tasks.extraction.files.documents import BINARY, Document, checked

_DELIMITERS = ",;\t|"
_ONE_A_LINE = "JSON Lines needs one JSON object on each line"
_TITLE_ROWS = 50
"""How far down a table its header is looked for."""


@dataclass(frozen=True)
class Table:
    name: str
    column: str
    keep: Sequence[str]

    def json_rows(self, lines: Iterable[str]) -> Iterator[Document]:
        name, column = self.name, self.column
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
        return checked(Document(source, row[column], kept))

    def csv_rows(self, lines: Iterable[str]) -> Iterator[Document]:
        name, wanted = self.name, [self.column, *self.keep]
        allow_long_cells()
        lines = iter(lines)
        head = list(itertools.islice(lines, _TITLE_ROWS))
        if not any(line.strip() for line in head):
            return
        if "\0" in head[0]:
            raise UsageError(f"{name}: {BINARY}")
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
                    yield checked(Document(source, cells[column], kept))
        except csv.Error as error:
            raise UsageError(f"{name}:{line}: the quotes of this row do not pair up ({error})") from None


def allow_long_cells() -> None:
    """A cell may hold a whole document, and the csv module stops at 128 KiB."""
    csv.field_size_limit(2**31 - 1)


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
    # A title may be the column's own name. A row further down that happens to hold the name is data.
    top = -max(index for _, index, _ in options)
    below = next((index for index, line in enumerate(lines) if index > top and line.strip(_DELIMITERS + " \n")), top)
    nearest = [option for option in options if -option[1] <= below]
    _, index, delimiter = max(nearest, key=lambda option: (option[0] > 1, option[1], option[0]))
    return -index, delimiter


def _index_of(title: str, header: list[str], name: str) -> int:
    matches = [index for index, cell in enumerate(header) if cell == title]
    matches = matches or [index for index, cell in enumerate(header) if _plain(cell) == _plain(title)]
    if len(matches) != 1:
        count = f"{len(matches)} columns" if matches else "no column"
        raise UsageError(f"{name} has {count} {title!r}; its columns are {', '.join(map(repr, header))}")
    return matches[0]
