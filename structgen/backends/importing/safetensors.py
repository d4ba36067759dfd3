"""Reads safetensors files. The official NumPy loader cannot, because NumPy has no bfloat16."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from structgen.backends.tokenizer_files import read_json
from structgen.errors import ModelError

_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
_LONGEST_HEADER = 100_000_000  # the format's own bound


@dataclass(frozen=True, slots=True)
class Tensor:
    """Where one tensor lies in its file."""

    path: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]

    def read(self) -> NDArray[np.float32]:
        stored = np.fromfile(self.path, _STORED_AS[self.dtype], math.prod(self.shape), offset=self.offset)
        if self.dtype == "BF16":
            stored = np.left_shift(stored, 16, dtype=np.uint32).view(np.float32)
        return stored.astype(np.float32, copy=False).reshape(self.shape)


def read_tensors(folder: Path) -> dict[str, Tensor]:
    """Every tensor of a checkpoint, in one file or in shards."""
    index = folder / "model.safetensors.index.json"
    names = sorted(set(read_json(index)["weight_map"].values())) if index.exists() else ["model.safetensors"]
    return {name: tensor for file in names for name, tensor in _read_header(folder / file).items()}


def _read_header(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise ModelError(f"{path.parent} has no {path.name}")
    size = path.stat().st_size
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        try:
            header = json.loads(file.read(length) if length <= _LONGEST_HEADER else b"")
        except ValueError:
            raise ModelError(f"{path} is not a safetensors file, or it is cut short") from None
    header.pop("__metadata__", None)
    tensors = {}
    for name, entry in header.items():
        if entry["dtype"] not in _STORED_AS:
            raise ModelError(f"{name} is stored as {entry['dtype']}; only {', '.join(_STORED_AS)} can be imported")
        start, end = (8 + length + offset for offset in entry["data_offsets"])
        if end > size:
            raise ModelError(f"{path} is cut short: it has {size:,} bytes, and {name} ends at {end:,}")
        if end - start != math.prod(entry["shape"]) * np.dtype(_STORED_AS[entry["dtype"]]).itemsize:
            raise ModelError(f"{path} is damaged: the size of {name} does not fit its shape")
        tensors[name] = Tensor(path, start, entry["dtype"], tuple(entry["shape"]))
    return tensors
