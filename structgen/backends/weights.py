"""A model's weights in memory, with what its file says about them."""

import ctypes
import hashlib
import os
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path

import llama_cpp

from structgen.backends.llama_tokenizer import LlamaTokenizer
from structgen.backends.native import NativeModel, llama
from structgen.backends.sources import DEFAULT_MODEL, ModelSource, locate
from structgen.backends.vocabulary import Vocabulary
from structgen.errors import ModelError, UsageError

_ALL_LAYERS = -1
_FINGERPRINT_SAMPLES, _SAMPLE_BYTES = 1024, 4096


class Weights:
    """Loaded weights. Keep a reference for as long as a context uses `handle`."""

    def __init__(self, model: NativeModel, path: Path, name: str) -> None:
        self._model: NativeModel | None = model
        self.path, self.name = path, name
        handle = model.handle
        self._tokenizer = LlamaTokenizer(model)
        self.vocabulary = Vocabulary(self._tokenizer)
        self.metadata = {
            _read_text(partial(llama.llama_model_meta_key_by_index, handle, index)): _read_text(
                partial(llama.llama_model_meta_val_str_by_index, handle, index)
            )
            for index in range(llama.llama_model_meta_count(handle))
        }
        self.chat_template = _chat_template(self.metadata)
        self.context_length: int = llama.llama_model_n_ctx_train(handle)
        self.is_recurrent: bool = llama.llama_model_is_recurrent(handle) or llama.llama_model_is_hybrid(handle)
        if llama.llama_model_has_encoder(handle) or "false" in (
            value for key, value in self.metadata.items() if key.endswith(".attention.causal")
        ):
            raise ModelError(f"{name} has an encoder; only decoder-only models can generate here")

    @property
    def handle(self) -> llama.llama_model_p:
        if self._model is None:
            raise ModelError(f"the model {self.name} is closed")
        return self._model.handle

    @cached_property
    def fingerprint(self) -> str:
        """Tells models apart by their metadata and by evenly spaced samples of the file, wherever it lies."""
        try:
            size = self.path.stat().st_size
            digest = hashlib.sha256(repr((size, sorted(self.metadata.items()))).encode())
            with self.path.open("rb") as file:
                for offset in range(0, size, max(size // _FINGERPRINT_SAMPLES, _SAMPLE_BYTES)):
                    file.seek(offset)
                    digest.update(file.read(_SAMPLE_BYTES))
        except OSError as error:
            raise ModelError(f"cannot read the model file {self.path} any more: {error.strerror}") from None
        return digest.hexdigest()

    def close(self) -> None:
        """Frees the weights, unless they were borrowed. Free their contexts first."""
        self._model = None
        self._tokenizer.close()


def load_weights(
    source: ModelSource | None = None,
    *,
    revision: str | None = None,
    quantization: str | None = None,
    gpu_layers: int | None = None,
) -> Weights:
    """Finds, and if need be downloads and imports, a model. By default all layers go to a GPU if there is one."""
    if isinstance(source, llama_cpp.Llama):
        if (revision, quantization, gpu_layers) != (None, None, None):
            raise UsageError("revision, quantization and gpu_layers do not apply to a Llama that is already loaded")
        if source.lora_path:
            raise UsageError("a Llama's LoRA adapter belongs to its own context; merge it into the GGUF file first")
        path = Path(source.model_path)
        return Weights(NativeModel.borrow(source), path.absolute(), path.stem)
    source = DEFAULT_MODEL if source is None else source
    path = locate(source, revision=revision, quantization=quantization)
    model = NativeModel.load(path, gpu_layers=_ALL_LAYERS if gpu_layers is None else gpu_layers)
    local = Path(source).expanduser()
    name = local.absolute().name.removesuffix(".gguf") if local.exists() else os.fspath(source)
    return Weights(model, path.absolute(), name)


def _chat_template(metadata: Mapping[str, str]) -> str | None:
    """Some models, such as Hermes and Command R, keep their way of calling tools in a second template."""
    plain, for_tools = metadata.get("tokenizer.chat_template"), metadata.get("tokenizer.chat_template.tool_use")
    if not plain or not for_tools:
        return plain or for_tools
    # Jinja drops the line break after a tag, and the one at the end of a whole template.
    lines = ["{% if tools or messages | selectattr('role', 'eq', 'tool') | list %}\n", for_tools.removesuffix("\n")]
    return "".join([*lines, "{% else %}\n", plain.removesuffix("\n"), "{% endif %}"])


def _read_text(write: Callable[[ctypes.Array[ctypes.c_char], int], int]) -> str:
    """Calls a function that behaves like snprintf."""
    size = write(ctypes.create_string_buffer(1), 1) + 1
    buffer = ctypes.create_string_buffer(size)
    write(buffer, size)
    return buffer.value.decode(errors="replace")
