"""The Llama architecture: a Hugging Face configuration and its tensors, in GGUF's terms."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from structgen.backends.importing.safetensors import Tensor
from structgen.errors import ModelError

# Settings that change the computation, each with the values for which llama.cpp computes the same.
_FAITHFUL: dict[str, tuple[object, ...]] = {
    "hidden_act": ("silu", None),
    "quantization_config": (None,),
    "sliding_window": (None,),
    "attention_bias": (False, None),
    "mlp_bias": (False, None),
    "rope_interleaved": (False, None),
    "partial_rotary_factor": (1.0, None),
}
_ARCHITECTURES = ("LlamaForCausalLM", "MistralForCausalLM")
_ROPE_TYPES = ("default", "linear", "llama3")


@dataclass(frozen=True, slots=True)
class Weight:
    """A tensor of the GGUF file, computed when it is written."""

    name: str
    shape: tuple[int, ...]
    values: Callable[[], NDArray[np.float32]]


class LlamaArchitecture:
    """A checked configuration."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        [architecture, *_] = config.get("architectures") or [config.get("model_type", "unknown")]
        if architecture not in _ARCHITECTURES:
            raise ModelError(f"its architecture is {architecture}, and only {' and '.join(_ARCHITECTURES)} are read")
        for key, faithful in _FAITHFUL.items():
            if config.get(key) not in faithful:
                raise ModelError(f"its configuration sets {key}={config[key]!r}")
        self._config = config
        self._rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
        self._rope_type = self._rope.get("rope_type", self._rope.get("type", "default"))
        if self._rope_type not in _ROPE_TYPES:
            raise ModelError(f"its RoPE scaling is of type {self._rope_type!r}")
        self._rope_base = float(self._rope.get("rope_theta", config.get("rope_theta", 10_000)))
        self._width: int = config["hidden_size"]
        self._heads: int = config["num_attention_heads"]
        self._key_heads: int = config.get("num_key_value_heads") or self._heads
        self._head_width: int = config.get("head_dim") or self._width // self._heads
        self.vocabulary_size: int = config["vocab_size"]

    def describe(self, writer: gguf.GGUFWriter) -> None:
        config = self._config
        writer.add_vocab_size(self.vocabulary_size)
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_embedding_length(self._width)
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_head_count(self._heads)
        writer.add_head_count_kv(self._key_heads)
        writer.add_key_length(self._head_width)
        writer.add_value_length(self._head_width)
        writer.add_layer_norm_rms_eps(config.get("rms_norm_eps", 1e-6))
        writer.add_rope_freq_base(self._rope_base)
        writer.add_rope_dimension_count(self._head_width)
        if self._rope_type == "linear":
            writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
            writer.add_rope_scaling_factor(self._rope["factor"])

    def weights(self, tensors: Mapping[str, Tensor]) -> list[Weight]:
        """What to write. Every tensor is accounted for: a missing, misshapen or unknown one is refused."""
        unused = {name for name in tensors if not name.endswith("rotary_emb.inv_freq")} - {"lm_head.weight"}
        weights = []
        for source, target, shape in self._layout():
            tensor = tensors.get(f"{source}.weight")
            if tensor is None:
                raise ModelError(f"it lacks the tensor {source}.weight")
            if tensor.shape != shape:
                raise ModelError(f"{source}.weight has the shape {tensor.shape}, and its configuration implies {shape}")
            unused.discard(f"{source}.weight")
            rotated = target.endswith(("attn_q", "attn_k"))
            weights.append(Weight(f"{target}.weight", shape, partial(self._paired, tensor) if rotated else tensor.read))
        if unused:
            raise ModelError(f"it has a tensor that Llama lacks: {min(unused)}")
        if self._rope_type == "llama3":
            weights.append(Weight("rope_freqs.weight", (self._head_width // 2,), self._frequency_divisors))
        return weights

    def _layout(self) -> Iterator[tuple[str, str, tuple[int, ...]]]:
        width, inner = self._width, self._config["intermediate_size"]
        queries, keys = self._heads * self._head_width, self._key_heads * self._head_width
        yield "model.embed_tokens", "token_embd", (self.vocabulary_size, width)
        for layer in range(self._config["num_hidden_layers"]):
            for source, target, shape in (
                ("input_layernorm", "attn_norm", (width,)),
                ("self_attn.q_proj", "attn_q", (queries, width)),
                ("self_attn.k_proj", "attn_k", (keys, width)),
                ("self_attn.v_proj", "attn_v", (keys, width)),
                ("self_attn.o_proj", "attn_output", (width, queries)),
                ("post_attention_layernorm", "ffn_norm", (width,)),
                ("mlp.gate_proj", "ffn_gate", (inner, width)),
                ("mlp.up_proj", "ffn_up", (inner, width)),
                ("mlp.down_proj", "ffn_down", (width, inner)),
            ):
                yield f"model.layers.{layer}.{source}", f"blk.{layer}.{target}", shape
        yield "model.norm", "output_norm", (width,)
        if not self._config.get("tie_word_embeddings", False):
            yield "lm_head", "output", (self.vocabulary_size, width)

    def _paired(self, tensor: Tensor) -> NDArray[np.float32]:
        """Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
        halves = tensor.read().reshape(-1, 2, self._head_width // 2, self._width)
        return halves.swapaxes(1, 2).reshape(tensor.shape)

    def _frequency_divisors(self) -> NDArray[np.float32]:
        """Llama 3 slows its long waves by `factor`, keeps its short ones, and blends those between."""
        rope = self._rope
        wavelengths = 2 * np.pi * self._rope_base ** (np.arange(0, self._head_width, 2) / self._head_width)
        turns = rope["original_max_position_embeddings"] / wavelengths
        kept = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
        return np.asarray(1 / (kept + (1 - kept) / rope["factor"]), np.float32)
