"""Picks one model from a list of GGUF file names, by the naming convention of the format."""

import re
from collections.abc import Iterable

from structgen.errors import ModelError

_SHARD = re.compile(r"-\d{5}-of-(\d{5})(?=\.gguf$)")
_QUANTIZATION = re.compile(r"(?:^|[-_./])((?:UD-)?(?:[IT]?Q\d\w*|BF16|FP?16|FP?32|MXFP4\w*))(?=[-./])", re.IGNORECASE)
_COMPANION = re.compile(r"mmproj|(?:^|/)(?:imatrix|mtp-)", re.IGNORECASE)
_PREFERRED = ("Q4_K_M", "Q4_0", "Q8_0")


def gguf_models(files: Iterable[str]) -> dict[str, list[str]]:
    """Each model's name and its files in order. Vision projectors and the like are left out."""
    models: dict[str, list[str]] = {}
    for file in sorted(files):
        if file.endswith(".gguf") and not _COMPANION.search(file):
            models.setdefault(_SHARD.sub("", file), []).append(file)
    return models


def choose_gguf(models: dict[str, list[str]], wanted: str | None, where: str) -> list[str]:
    """The files of the model with the `wanted` quantisation or file name."""
    labels = {name: (_QUANTIZATION.findall(name) or [name])[-1].upper() for name in models}
    if wanted is None and len(models) == 1:
        [wanted] = models
    for choice in _PREFERRED if wanted is None else (wanted,):
        names = [name for name in models if choice in (name, *models[name]) or labels[name] == choice.upper()]
        if len(names) == 1:
            files = models[names[0]]
            return names if names[0] in files else _all_shards(files, where)  # some publish it both whole and split
        if names:
            raise ModelError(f"{where} has several {choice} files; name one after a colon: {', '.join(names)}")
    problem = "has several models" if wanted is None else f"has no {wanted} file"
    raise ModelError(f"{where} {problem}; choose one of {', '.join(sorted(set(labels.values())))}")


def _all_shards(files: list[str], where: str) -> list[str]:
    total = int(_SHARD.findall(files[0])[0])
    if len(files) < total:
        raise ModelError(f"{where} has only {len(files)} of the {total} parts of {_SHARD.sub('', files[0])}")
    return files
