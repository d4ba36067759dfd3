"""Writing a file that is made in one piece, such as a review page."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from structgen.errors import UsageError
from structgen.tasks.extraction.results import Extraction, Failure
from structgen.tasks.extraction.review.page import review_page

_PAGE_TITLE = b"<title>Extraction review</title>"
_PAGE_HEAD = 1024


def save(path: Path, data: bytes) -> None:
    """If the disk is full or the job is killed, the file that was there stays whole."""
    target = path.resolve()
    try:
        with tempfile.TemporaryDirectory(prefix=f".{target.name}.", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            draft.write_bytes(data)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def save_review(path: Path, results: Sequence[Extraction[Any] | Failure], names: Sequence[str]) -> None:
    save(path, review_page(results, names).encode(errors="backslashreplace"))


def is_review(path: Path) -> bool:
    with path.open("rb") as file:
        return _PAGE_TITLE in file.read(_PAGE_HEAD)
