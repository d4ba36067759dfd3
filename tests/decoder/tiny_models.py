"""Models with tiny random weights, whose tokens are the bytes."""

import gguf
import numpy as np
import pytest

WIDTH, INNER, STATE, RANK, KERNEL, LAYERS = 32, 64, 8, 4, 4, 2
PIECES = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
LAYER_SHAPES = {
    "llama": {
        "attn_norm.weight": [WIDTH],
        **{f"attn_{part}.weight": [WIDTH, WIDTH] for part in ("q", "k", "v", "output")},
        "ffn_norm.weight": [WIDTH],
        "ffn_gate.weight": [INNER, WIDTH],
        "ffn_up.weight": [INNER, WIDTH],
        "ffn_down.weight": [WIDTH, INNER],
    },
    "mamba": {
        "attn_norm.weight": [WIDTH],
        "ssm_in.weight": [2 * INNER, WIDTH],
        "ssm_conv1d.weight": [INNER, KERNEL],
        "ssm_conv1d.bias": [INNER],
        "ssm_x.weight": [RANK + 2 * STATE, INNER],
        "ssm_dt.weight": [INNER, RANK],
        "ssm_dt.bias": [INNER],
        "ssm_a": [INNER, STATE],
        "ssm_d": [INNER],
        "ssm_out.weight": [WIDTH, INNER],
    },
}


def write_model(path, architecture, seed=0):
    writer, chance = gguf.GGUFWriter(path, architecture), np.random.default_rng(seed)
    writer.add_context_length(2048)
    writer.add_embedding_length(WIDTH)
    writer.add_block_count(LAYERS)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_feed_forward_length(INNER if architecture == "llama" else 0)
    writer.add_head_count(1 if architecture == "llama" else 0)
    if architecture == "mamba":
        writer.add_ssm_conv_kernel(KERNEL)
        writer.add_ssm_inner_size(INNER)
        writer.add_ssm_state_size(STATE)
        writer.add_ssm_time_step_rank(RANK)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(PIECES)
    writer.add_token_scores([0.0] * len(PIECES))
    writer.add_token_types([gguf.TokenType.UNKNOWN, *[gguf.TokenType.CONTROL] * 2, *[gguf.TokenType.BYTE] * 256])
    shapes = {
        "token_embd.weight": [len(PIECES), WIDTH],
        "output.weight": [len(PIECES), WIDTH],
        "output_norm.weight": [WIDTH],
    }
    for layer in range(LAYERS):
        shapes |= {f"blk.{layer}.{name}": shape for name, shape in LAYER_SHAPES[architecture].items()}
    for name, shape in shapes.items():
        weights = chance.normal(0, 0.5, shape).astype(np.float32)
        writer.add_tensor(name, -np.abs(weights) / 20 if name.endswith("ssm_a") else weights)  # a slow decay
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def same(result, fresh, tolerance=1e-3):
    scores = [[token.logprob for token in one.tokens] for one in (result, fresh)]
    return result.text == fresh.text and scores[0] == pytest.approx(scores[1], abs=tolerance)
