"""llama.cpp's C API, initialised once and with its log sent to the logger "structgen.llama"."""

import logging
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import llama_cpp
from llama_cpp import llama_cpp as llama

from structgen.errors import ModelError

__all__ = ["NativeModel", "llama", "native_errors"]

_ERROR_LEVEL = 4
_logger = logging.getLogger("structgen.llama")
_listening = threading.local()


def _log(level: int, text: bytes, _data: object) -> None:
    line = text.decode(errors="replace").strip()
    _logger.debug("%s", line)
    if level == _ERROR_LEVEL and (errors := getattr(_listening, "errors", None)) is not None:
        errors.append(line)


_callback = llama.llama_log_callback(_log)  # llama.cpp holds no reference to it
llama.llama_log_set(_callback, None)
llama.llama_backend_init()


@contextmanager
def native_errors() -> Iterator[list[str]]:
    """The error lines that llama.cpp logs on this thread meanwhile."""
    outer = getattr(_listening, "errors", None)
    _listening.errors = errors = list[str]()
    try:
        yield errors
    finally:
        _listening.errors = outer


class NativeModel:
    """A `llama_model`, which lives for as long as this object does."""

    def __init__(self, find: Callable[[], llama.llama_model_p | None]) -> None:
        self._find = find

    @property
    def handle(self) -> llama.llama_model_p:
        if (handle := self._find()) is None:
            raise ModelError("the llama_cpp.Llama that lent its weights has been closed")
        return handle

    @classmethod
    def borrow(cls, owner: llama_cpp.Llama) -> "NativeModel":
        return cls(lambda: owner.model)

    @classmethod
    def load(cls, path: Path, *, gpu_layers: int = 0, vocabulary_only: bool = False) -> "NativeModel":
        _check_magic(path)
        parameters = llama.llama_model_default_params()
        parameters.n_gpu_layers = gpu_layers
        parameters.vocab_only = vocabulary_only
        with native_errors() as errors:
            handle = llama.llama_model_load_from_file(os.fsencode(path), parameters)
        if not handle:
            cause = errors[0].split(": ", 1)[-1] if errors else "no reason was given"
            if any(sign in line for line in errors for sign in ("failed to read", "failed to seek", "file bounds")):
                raise ModelError(f"{path} is cut short or damaged ({cause}); {_advice(path)}")
            raise ModelError(f"llama.cpp cannot load {path}: {cause}")
        model = cls(lambda: handle)
        # Not at exit, when a decode thread may still be reading the weights.
        weakref.finalize(model, llama.llama_model_free, handle).atexit = False
        return model


def _advice(path: Path) -> str:
    """In the hub's cache the path is a link, and the file behind it would be used again."""
    return f"delete {path.resolve() if path.is_symlink() else 'it'} and get the model again"


def _check_magic(path: Path) -> None:
    try:
        with path.open("rb") as file:
            start = file.read(32)
    except OSError as error:
        raise ModelError(f"cannot read the model file {path}: {error.strerror}") from None
    if start.startswith(b"version https://git-lfs"):
        raise ModelError(f"{path} is a Git LFS pointer, not the model; run `git lfs pull`")
    if not start.startswith(b"GGUF"):
        raise ModelError(f"{path} is not a GGUF file: " + (f"it starts with {start[:8]!r}" if start else "it is empty"))
