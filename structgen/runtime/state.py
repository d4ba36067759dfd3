"""An evaluated prompt, in memory and in a file.

The file is a line of JSON (format, version, fingerprint, tokens, checksum) followed by the context's own bytes.
"""

import hashlib
import json
import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from structgen.errors import UsageError

FORMAT = "structgen-state"
VERSION = 1
_OPENING = json.dumps({"format": FORMAT}).removesuffix("}").encode()


@dataclass(frozen=True, slots=True)
class SavedState:
    tokens: tuple[int, ...] = field(repr=False)
    fingerprint: str
    data: bytes = field(repr=False)
    """The model's memory of every token but the last, which each generation evaluates to get its first logits."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file whole or not at all."""
        header = {
            "format": FORMAT,
            "version": VERSION,
            "fingerprint": self.fingerprint,
            "tokens": self.tokens,
            "sha256": self._checksum(),
        }
        try:
            with tempfile.TemporaryDirectory(dir=Path(path).parent) as folder:
                draft = Path(folder, "state")
                with draft.open("wb") as file:
                    file.writelines([json.dumps(header).encode(), b"\n", self.data])
                draft.replace(path)
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}") from error

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "SavedState":
        try:
            with open(path, "rb") as file:
                if file.read(len(_OPENING)) != _OPENING:
                    raise UsageError(f"{path} is not a saved state")
                line, data = _OPENING + file.readline(), file.read()
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}") from error
        damaged = UsageError(f"{path} is damaged or cut short: evaluate the prompt and save it again")
        try:
            header = json.loads(line)
            version = header["version"]
            if version == VERSION:
                state, checksum = cls(tuple(header["tokens"]), header["fingerprint"], data), header["sha256"]
        except (ValueError, KeyError, TypeError) as error:
            raise damaged from error
        if version != VERSION:
            raise UsageError(f"{path} has format version {version}, but this structgen reads version {VERSION}")
        if state._checksum() != checksum:
            raise damaged
        return state

    def _checksum(self) -> str:
        digest = hashlib.sha256(json.dumps([self.fingerprint, self.tokens]).encode())
        digest.update(self.data)
        return digest.hexdigest()
