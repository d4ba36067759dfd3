"""Writes one GGUF file from a checkpoint folder."""

import math
from contextlib import closing
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from tqdm import tqdm

from structgen.backends.importing.architecture import LlamaArchitecture, Weight
from structgen.backends.importing.safetensors import read_json, read_tensors
from structgen.backends.importing.tokenizer import describe_tokenizer
from structgen.errors import ModelError

FORMATS = ("BF16", "F16", "Q8_0", "Q5_1", "Q5_0", "Q4_1", "Q4_0")


def convert(folder: Path, target: Path, weight_format: str, name: str) -> None:
    """Everything is checked before the first byte is written; one tensor is in memory at a time."""
    with closing(gguf.GGUFWriter(target, "llama")) as writer:
        try:
            architecture = LlamaArchitecture(read_json(folder / "config.json"))
            weights = architecture.weights(read_tensors(folder))
            architecture.describe(writer)
            describe_tokenizer(writer, folder, architecture.vocabulary_size)
        except ModelError as error:
            raise ModelError(f"cannot import {name}: {error}. A GGUF file of it may work instead") from None
        except (KeyError, TypeError, AttributeError) as error:
            raise ModelError(f"cannot import {name}: a setting in its files is missing or wrong: {error!r}") from error
        writer.add_name(name)
        writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{weight_format}"])
        writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
        _write(writer, weights, Type[weight_format], f"Importing {name} as {weight_format}")


def _write(writer: gguf.GGUFWriter, weights: list[Weight], wanted: Type, label: str) -> None:
    types = [_type_of(weight, wanted) for weight in weights]
    sizes = [math.prod(gguf.quant_shape_to_byte_shape(w.shape, kind)) for w, kind in zip(weights, types, strict=True)]
    for weight, kind, size in zip(weights, types, sizes, strict=True):
        writer.add_tensor_info(weight.name, weight.shape, np.dtype(np.float32), size, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    with tqdm(desc=label, total=sum(sizes), unit="B", unit_scale=True, disable=None, leave=False) as progress:
        for weight, kind, size in zip(weights, types, sizes, strict=True):
            writer.write_tensor_data(gguf.quantize(weight.values(), kind))
            progress.update(size)


def _type_of(weight: Weight, wanted: Type) -> Type:
    block, _ = gguf.GGML_QUANT_SIZES[wanted]
    if len(weight.shape) == 1:
        return Type.F32
    if weight.shape[-1] % block:
        return Type.F16
    # The tables that give the logits lose most from few bits.
    return Type.Q8_0 if block > 1 and weight.name in ("token_embd.weight", "output.weight") else wanted
