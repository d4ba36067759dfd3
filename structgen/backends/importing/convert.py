"""Writes one GGUF file from a checkpoint folder."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

from structgen.backends.importing.architecture import LlamaArchitecture, Weight
from structgen.backends.importing.safetensors import read_tensors
from structgen.backends.importing.tokenizer import describe_tokenizer
from structgen.backends.tokenizer_files import read_json
from structgen.errors import ModelError


def check_settings(folder: Path, name: str) -> None:
    """Refuses what the small files alone show cannot be imported faithfully."""
    with _refusing(name):
        _describe(gguf.GGUFWriter(None, "llama"), folder)


def convert(folder: Path, target: Path, weight_format: str, name: str) -> None:
    """Everything is checked before the first byte is written; one tensor is in memory at a time."""
    with closing(gguf.GGUFWriter(target, "llama")) as writer:
        with _refusing(name):
            weights = _describe(writer, folder).weights(read_tensors(folder))
        writer.add_name(name)
        writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{weight_format}"])
        writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
        _write(writer, weights, Type[weight_format], f"Importing {name} as {weight_format}")


@contextmanager
def _refusing(name: str) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise ModelError(f"cannot import {name}: {error}. A GGUF file of it may work instead") from None
    except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError, OSError) as error:
        raise ModelError(f"cannot import {name}: a file or setting is missing or wrong: {error!r}") from error


def _describe(writer: gguf.GGUFWriter, folder: Path) -> LlamaArchitecture:
    architecture = LlamaArchitecture(read_json(folder / "config.json"))
    architecture.describe(writer)
    describe_tokenizer(writer, folder, architecture.vocabulary_size)
    return architecture


def _write(writer: gguf.GGUFWriter, weights: list[Weight], wanted: Type, label: str) -> None:
    types = [_type_of(weight, wanted) for weight in weights]
    sizes = [math.prod(gguf.quant_shape_to_byte_shape(w.shape, kind)) for w, kind in zip(weights, types, strict=True)]
    for weight, kind, size in zip(weights, types, sizes, strict=True):
        writer.add_tensor_info(weight.name, weight.shape, np.dtype(np.float32), size, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    console = Console(stderr=True)
    with Progress(console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal) as progress:
        task = progress.add_task(escape(label), total=sum(sizes))
        for weight, kind, size in zip(weights, types, sizes, strict=True):
            writer.write_tensor_data(gguf.quantize(weight.values(), kind))
            progress.advance(task, size)


def _type_of(weight: Weight, wanted: Type) -> Type:
    block, _ = gguf.GGML_QUANT_SIZES[wanted]
    if len(weight.shape) == 1:
        return Type.F32
    if weight.shape[-1] % block:
        return Type.F16
    # The tables that give the logits lose most from few bits.
    return Type.Q8_0 if block > 1 and weight.name in ("token_embd.weight", "output.weight") else wanted
