"""A batch's output file, which is also the record of how far the job has come."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from structgen.errors import UsageError
from structgen.tasks.extraction.files.documents import Document
from structgen.tasks.extraction.files.layouts import Layout, Record

_ADVICE = "name another output, or replace it with --overwrite"


def _hash(data: Any, size: int) -> str:
    return hashlib.blake2b(json.dumps(data, default=str).encode(), digest_size=size).hexdigest()


class Journal:
    """Each record ends with a digest of the job's settings and of its input, so a rerun knows what is done."""

    def __init__(self, stream: BinaryIO, layout: Layout, settings: Any) -> None:
        self._stream, self._layout, self._job = stream, layout, _hash(settings, 4)
        self._done: set[str] = set()
        self._end = 0
        self.failures = 0

    def __len__(self) -> int:
        return len(self._done)

    def __contains__(self, document: Document) -> bool:
        return self.digest(document) in self._done

    def digest(self, document: Document) -> str:
        return f"{self._job}:{_hash([document.source, document.text, document.kept], 10)}"

    def recover(self, path: Path, documents: Iterable[Document]) -> None:
        """Note the whole records that an earlier run left. Refuse unless they belong to this job and these inputs."""
        sources = {}
        for record in self.records(path):
            if not str(record["digest"]).startswith(self._job):
                raise UsageError(f"{path} was written with another schema, model or options: {_ADVICE}")
            sources[record["digest"]] = record["source"]
            self.failures += "error" in record
        self._done = set(sources)
        for document in documents if sources else ():
            sources.pop(self.digest(document), None)
        for source in sources.values():
            raise UsageError(f"{path} has a result for {source}, which has changed or is not an input now: {_ADVICE}")

    def records(self, path: Path) -> Iterator[Record]:
        """The whole records in the file. A kill may have cut the last one short."""
        stream, header = self._stream, self._layout.header
        stream.seek(0)
        try:
            if not header.startswith(start := stream.read(len(header))):
                raise ValueError("its columns differ")
            self._end = len(header) if start == header else 0
            while record := self._layout.read(stream):
                self._end = stream.tell()
                yield record
        except ValueError as error:
            raise UsageError(f"{path} is not this job's output ({error}): {_ADVICE}") from None

    def begin(self, *, truncate: bool) -> None:
        """Drop whatever follows the last whole record."""
        if truncate:
            self._stream.seek(self._end)
            self._stream.truncate()
        if not self._end:
            self._append(self._layout.header)

    def write(self, document: Document, outcome: Record) -> None:
        kept = {"input": document.kept} if document.kept else {}
        self._append(
            self._layout.spell({"source": document.source, **kept, **outcome, "digest": self.digest(document)})
        )
        self.failures += "error" in outcome

    def _append(self, data: bytes) -> None:
        self._stream.write(data)
        self._stream.flush()
