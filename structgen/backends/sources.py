"""Turns what a user calls a model into a GGUF file on this machine."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Union

from structgen.backends.cache import cache_folder, digest, ensure_entry
from structgen.backends.gguf_names import choose_gguf, gguf_models
from structgen.errors import ModelError, UsageError

if TYPE_CHECKING:
    import llama_cpp

    from structgen.backends.hub import Repository

ModelSource: TypeAlias = Union[str, os.PathLike[str], "llama_cpp.Llama"]

DEFAULT_MODEL = "Qwen/Qwen3-4B-GGUF:Q4_K_M"
IMPORT_FORMATS = ("BF16", "F16", "Q8_0", "Q5_1", "Q5_0", "Q4_1", "Q4_0")

_IMPORTER_VERSION = 1  # raise it when the same checkpoint would give a different file
_HUB_NAME = re.compile(r"(?:hf\.co/|https://huggingface\.co/)?(?P<name>\w[\w.-]*/[\w.-]+)(?::(?P<quantization>.+))?")
_REQUIRED_SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json")
_CHECKPOINT_FILE = re.compile(
    r"(generation_|tokenizer_)?config\.json|(tokenizer|special_tokens_map)\.json|chat_template\.jinja"
    r"|model(-\d+-of-\d+)?\.safetensors(\.index\.json)?"
)


def locate(
    source: str | os.PathLike[str],
    *,
    revision: str | None = None,
    quantization: str | None = None,
    refresh: bool = False,
) -> Path:
    """The GGUF file of a path, a folder or a hub name, downloaded and imported if need be.

    A hub name that was resolved once stays with that file and needs no network; `refresh` asks the hub again.
    """
    if not isinstance(source, str | os.PathLike) or not os.fspath(source):
        raise UsageError(f"a model is a path, a hub name or a llama_cpp.Llama, not {source!r}")
    path = Path(os.path.expanduser(source))
    if os.path.exists(path):
        if revision is not None:
            raise UsageError(f"revision applies to hub models, and {path} is a local path")
        return _in_folder(path, quantization) if path.is_dir() else _in_file(path, quantization)
    named = _HUB_NAME.fullmatch(source) if isinstance(source, str) else None
    if named is None or named["name"].endswith(".gguf"):
        raise ModelError(f"there is no model at {path}; give a .gguf file, a folder, or a hub name like owner/repo")
    if quantization and named["quantization"] and quantization.upper() != named["quantization"].upper():
        raise UsageError(f"{source} and quantization={quantization!r} disagree")
    return _on_hub(named["name"], revision, quantization or named["quantization"], refresh)


def _in_file(path: Path, quantization: str | None) -> Path:
    if path.suffix == ".safetensors":
        raise ModelError(f"{path} holds only weights; give its folder, with config.json and tokenizer.json")
    if quantization is not None:
        raise UsageError(f"quantization applies to hub models and folders, and {path} is one file")
    return path


def _in_folder(folder: Path, quantization: str | None) -> Path:
    files = os.listdir(folder)
    if _is_checkpoint(files):
        return _imported(folder, _import_format(quantization), folder.resolve().name)
    if models := gguf_models(files):
        return folder / choose_gguf(models, quantization, str(folder))[0]
    raise ModelError(f"{folder} holds neither a .gguf file nor a model.safetensors")


def _on_hub(name: str, revision: str | None, quantization: str | None, refresh: bool) -> Path:
    record = f"resolved/{digest(name, revision, quantization, _IMPORTER_VERSION)}"
    if not refresh and (cache_folder() / record).exists():
        known = [Path(os.fsdecode(line)) for line in (cache_folder() / record).read_bytes().splitlines()]
        if known and all(path.exists() for path in known):
            return known[0]

    from structgen.backends.hub import Repository

    repository = Repository(name, revision, or_cached=not refresh)
    paths = _download(repository, name, quantization)
    # A choice among the cached files alone may not be the hub's, so it does not last.
    if repository.failure is None:
        lines = b"\n".join(os.fsencode(path.absolute()) for path in paths)
        with suppress(ModelError):  # the model is here, even if the cache is read-only
            ensure_entry(record, lambda draft: draft.write_bytes(lines), replace=True)
    return paths[0]


def _download(repository: "Repository", name: str, quantization: str | None) -> list[Path]:
    if models := gguf_models(repository.files):
        where = name if repository.failure is None else f"{repository.failure}; the cache"
        files = choose_gguf(models, quantization, where)
        folder = repository.fetch(files)
        return [folder / file for file in files]
    if not _is_checkpoint(repository.files):
        raise repository.failure or ModelError(f"found neither a .gguf file nor a model.safetensors in {name}")

    from structgen.backends.importing.convert import check_settings

    weight_format = _import_format(quantization)
    files = sorted({*_REQUIRED_SETTINGS, *filter(_CHECKPOINT_FILE.fullmatch, repository.files)})
    # A refusal should come before gigabytes of weights do.
    check_settings(repository.fetch([file for file in files if not file.endswith(".safetensors")]), name)
    return [_imported(repository.fetch(files), weight_format, name)]


def _is_checkpoint(files: list[str]) -> bool:
    return "model.safetensors" in files or "model.safetensors.index.json" in files


def _import_format(quantization: str | None) -> str:
    if quantization is None:
        return "Q8_0"
    if quantization.upper() not in IMPORT_FORMATS:
        raise UsageError(f"safetensors are imported as one of {', '.join(IMPORT_FORMATS)}, not {quantization}")
    return quantization.upper()


def _imported(folder: Path, weight_format: str, name: str) -> Path:
    def write(draft: Path) -> None:
        from structgen.backends.importing.convert import convert

        convert(folder, draft, weight_format, name)

    files = sorted(path for path in folder.iterdir() if path.suffix in (".json", ".jinja", ".safetensors"))
    state = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files if path.exists()]
    version = digest(str(folder.resolve()), state, _IMPORTER_VERSION)
    return ensure_entry(f"models/{name.replace('/', '--')}-{version}-{weight_format}.gguf", write)
