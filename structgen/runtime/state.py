"""An evaluated prompt, in memory and in a file.

The file has a line with the format, its version and a checksum of all the rest, then a line of JSON with the
fingerprint and the tokens, then the context's own bytes. Nothing is parsed before the checksum is found right.
"""

import hashlib
import json
import os
import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from structgen.errors import UsageError

FORMAT = b"structgen-state"
VERSION = 1
_FIRST_LINE = re.compile(FORMAT + rb" (?P<version>\d+) (?P<checksum>\w+)\n")
_LONGEST_FIRST_LINE = 128


@dataclass(frozen=True, slots=True)
class SavedState:
    tokens: tuple[int, ...] = field(repr=False)
    fingerprint: str
    data: bytes = field(repr=False)
    """The model's memory of every token but the last, which each generation evaluates to get its first logits."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file whole or not at all."""
        header = json.dumps([self.fingerprint, self.tokens]).encode() + b"\n"
        first_line = b"%s %d %s\n" % (FORMAT, VERSION, _checksum(header, self.data))
        try:
            with tempfile.TemporaryDirectory(dir=Path(path).parent) as folder:
                draft = Path(folder, "state")
                with draft.open("wb") as file:
                    file.writelines([first_line, header, self.data])
                    file.flush()
                    os.fsync(file.fileno())  # Some file systems report a full disk only now.
                draft.replace(path)
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}") from error

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "SavedState":
        try:
            with Path(path).open("rb") as file:
                first_line = file.readline(_LONGEST_FIRST_LINE)
                if not first_line.startswith(FORMAT):
                    raise UsageError(f"{path} is not a saved state")
                header, data = file.readline(), file.read()
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}") from error
        found = _FIRST_LINE.fullmatch(first_line)
        if found and (version := int(found["version"])) != VERSION:
            raise UsageError(f"{path} has format version {version}, but this structgen reads version {VERSION}")
        if not found or found["checksum"] != _checksum(header, data):
            raise UsageError(f"{path} is damaged or cut short: evaluate the prompt and save it again")
        fingerprint, tokens = json.loads(header)
        return cls(tuple(tokens), fingerprint, data)


def _checksum(header: bytes, data: bytes) -> bytes:
    digest = hashlib.sha256(header)
    digest.update(data)
    return digest.hexdigest().encode()
