"""How a batch's records are spelled in JSON Lines and in CSV, and read back."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

from structgen.tasks.extraction.files.tables import allow_long_cells

Record: TypeAlias = Mapping[str, Any]
"""`source`, then some of `input`, `value`, `error` and `details`, and last `digest`."""

_FORMULA = re.compile(r"(?!-[0-9]+(?:\.[0-9]+)?\Z)\s*[=+\-@＝＋－＠]|[\t\r]")
"""A negative amount is no formula, and a Decimal reaches its cell as a string."""
_CONTROL = re.compile("[\x7f-\x9f\ud800-\udfff]")
_LINE_START = b'{"source": '


class Layout(Protocol):
    header: bytes

    def spell(self, record: Record) -> bytes: ...

    def read(self, lines: Iterator[bytes]) -> Record | None:
        """The next record; None if the lines end before it does. Raises ValueError for what this did not write."""


def json_line(data: Any, indent: int | None = None) -> bytes:
    """Readable JSON, with nothing in it that a terminal would obey."""
    text = json.dumps(data, ensure_ascii=False, indent=indent)
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode() + b"\n"


class JsonLines:
    header = b""

    def spell(self, record: Record) -> bytes:
        return json_line(record)

    def read(self, lines: Iterator[bytes]) -> Record | None:
        line = next((line for line in lines if line.strip()), b"")
        if not line.startswith(_LINE_START[: len(line)]):
            raise ValueError("a line is not a record")
        try:
            record: Record = json.loads(line)
        except ValueError:
            if line.endswith(b"\n"):
                raise
            return None
        if "digest" not in record:
            raise ValueError("a record has no digest")
        return record if line.endswith(b"\n") else None


class Csv:
    """A column for each of the value's keys. The job's own columns start with an underscore."""

    def __init__(self, keys: Sequence[str] | None, kept: Sequence[str], *, details: bool, bom: bool) -> None:
        """With no `keys`, one column holds the whole value. A spreadsheet needs the byte-order mark to read UTF-8."""
        self._keys, self._kept, self._details = keys, kept, details
        values = ["value"] if keys is None else keys
        titles = [
            "_source",
            *(f"_input.{name}" for name in kept),
            *values,
            "_error",
            *["_details"] * details,
            "_digest",
        ]
        self._width = len(titles)
        self.header = "\ufeff".encode() * bom + _row(titles)

    def spell(self, record: Record) -> bytes:
        value = record.get("value")
        values = [value] if self._keys is None else [(value or {}).get(key) for key in self._keys]
        kept = [record.get("input", {}).get(name) for name in self._kept]
        details = [record.get("details")] * self._details
        return _row([record["source"], *kept, *values, record.get("error"), *details, record["digest"]])

    def read(self, lines: Iterator[bytes]) -> Record | None:
        allow_long_cells()
        row, quotes = [], 0
        for line in lines:
            row.append(line)
            quotes += line.count(b'"')
            if quotes % 2 == 0 and line.endswith(b"\n"):
                break
        else:
            return None
        cells = next(csv.reader(line.decode() for line in row))
        if len(cells) != self._width:
            raise ValueError(f"a row has {len(cells)} cells for {self._width} columns")
        error, *details, digest = cells[-2 - self._details :]
        record: dict[str, Any] = {"source": cells[0], "digest": digest}
        if error:
            record["error"] = error
        elif details:
            record["details"] = json.loads(details[0])
        return record


def _row(values: Sequence[Any]) -> bytes:
    line = io.StringIO()
    # Where a spreadsheet splits at semicolons, only quotes keep `a;=b` from becoming a formula.
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(map(_cell, values))
    return line.getvalue().encode(errors="backslashreplace")


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return "" if value is None else json.dumps(value, ensure_ascii=False)
