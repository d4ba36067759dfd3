"""structgen's own folder of imported models. An entry is either whole or absent."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from structgen.errors import ModelError


def cache_folder() -> Path:
    if folder := os.environ.get("STRUCTGEN_CACHE"):
        return Path(folder).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "structgen"


def digest(*parts: object) -> str:
    """A short name for these values."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def ensure_entry(name: str, write: Callable[[Path], object], *, replace: bool = False) -> Path:
    """The entry of this name, made by `write` if need be. A second process waits for the first one's."""
    entry = cache_folder() / name
    if entry.exists() and not replace:
        return entry
    draft = entry.with_name(f"{entry.name}.partial")
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(entry.with_name(f"{entry.name}.lock")):
            try:
                if replace or not entry.exists():
                    write(draft)
                    with draft.open("rb+") as file:
                        os.fsync(file.fileno())
                    draft.replace(entry)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        advice = "is the disk full? STRUCTGEN_CACHE names another folder"
        raise ModelError(f"cannot write {entry} ({error.strerror or error}): {advice}") from error
    return entry
