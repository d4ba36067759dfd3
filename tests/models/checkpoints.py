"""Tiny random checkpoints in the Hugging Face layout, and what transformers would compute from them."""

import json

import numpy as np

WIDTH, INNER, HEADS, KEY_HEADS, HEAD_WIDTH, LAYERS = 64, 96, 4, 2, 16, 2
MERGES = [("▁", "t"), ("h", "e"), ("▁t", "he"), ("a", "t"), ("▁", "c"), ("▁c", "at"), ("▁", "▁"), ("e", "a")]
TEMPLATE = "{{ bos_token }}{% for m in messages %}[{{ m.role }}] {{ m.content }}{{ eos_token }}{% endfor %}[assistant]"


def sentencepiece_tokenizer():
    special = ["<unk>", "<s>", "</s>"]
    tokens = [*special, *(f"<0x{byte:02X}>" for byte in range(256)), *"▁abcdefghijklmnopqrstuvwxyz<>/"]
    tokens += ["".join(merge) for merge in MERGES]
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False}
    added = [{"id": index, "content": text, "special": True, **flags} for index, text in enumerate(special)]
    added.append({"id": len(tokens), "content": "<tool_call>", "special": False, **flags})
    text = {"Sequence": {"id": "A", "type_id": 0}}
    spaces = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
    return {
        "version": "1.0",
        "added_tokens": added,
        "normalizer": {"type": "Sequence", "normalizers": [{"type": "Prepend", "prepend": "▁"}, spaces]},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [{"SpecialToken": {"id": "<s>", "type_id": 0}}, text],
            "pair": [text, {"Sequence": {"id": "B", "type_id": 0}}],
            "special_tokens": {"<s>": {"id": "<s>", "ids": [1], "tokens": ["<s>"]}},
        },
        "decoder": {"type": "Sequence", "decoders": [{"type": "ByteFallback"}, {"type": "Fuse"}]},
        "model": {
            "type": "BPE",
            "byte_fallback": True,
            "unk_token": "<unk>",
            "vocab": {token: index for index, token in enumerate(tokens)},
            "merges": [" ".join(merge) for merge in MERGES],
        },
    }


def write_safetensors(path, tensors, dtype="F32"):
    header, data = {}, b""
    for name, values in tensors.items():
        raw = (values.view("<u4") >> 16).astype("<u2") if dtype == "BF16" else values
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": [len(data), len(data) + raw.nbytes]}
        data += raw.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def write_checkpoint(folder, *, shards=1, dtype="F32", **settings):
    config = {
        "architectures": ["LlamaForCausalLM"],
        "hidden_size": WIDTH,
        "intermediate_size": INNER,
        "num_attention_heads": HEADS,
        "num_key_value_heads": KEY_HEADS,
        "num_hidden_layers": LAYERS,
        "max_position_embeddings": 512,
        "rms_norm_eps": 1e-5,
        "rope_theta": 500.0,
        "vocab_size": 320,
        **settings,
    }
    shapes = {"model.embed_tokens": (320, WIDTH), "model.norm": (WIDTH,)}
    if not config.get("tie_word_embeddings"):
        shapes["lm_head"] = (320, WIDTH)
    for layer in range(LAYERS):
        parts = dict.fromkeys(["input_layernorm", "post_attention_layernorm"], (WIDTH,))
        parts |= dict.fromkeys(["self_attn.q_proj", "self_attn.o_proj"], (WIDTH, WIDTH))
        parts |= dict.fromkeys(["self_attn.k_proj", "self_attn.v_proj"], (KEY_HEADS * HEAD_WIDTH, WIDTH))
        parts |= dict.fromkeys(["mlp.gate_proj", "mlp.up_proj"], (INNER, WIDTH)) | {"mlp.down_proj": (WIDTH, INNER)}
        shapes |= {f"model.layers.{layer}.{name}": shape for name, shape in parts.items()}
    random = np.random.default_rng(0)
    tensors = {}
    for name, shape in shapes.items():
        values = random.normal(len(shape) == 1, 0.15, shape).astype("<f4")
        tensors[f"{name}.weight"] = (values.view("<u4") & 0xFFFF0000).view("<f4")  # exact in bfloat16
    folder.mkdir(parents=True, exist_ok=True)
    if shards == 1:
        write_safetensors(folder / "model.safetensors", tensors, dtype)
    else:
        files = {
            name: f"model-{index % shards + 1:05}-of-{shards:05}.safetensors" for index, name in enumerate(tensors)
        }
        for file in set(files.values()):
            write_safetensors(folder / file, {name: tensors[name] for name in files if files[name] == file}, dtype)
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(sentencepiece_tokenizer()))
    names = {"bos_token": "<s>", "eos_token": {"content": "</s>"}, "chat_template": TEMPLATE}
    (folder / "tokenizer_config.json").write_text(json.dumps(names))
    return config, tensors


def reference_logits(config, tensors, tokens):
    """The last token's logits, by the formulas of the Llama papers in transformers' layout."""

    def weight(name):
        return tensors[f"{name}.weight"]

    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + config["rms_norm_eps"]) * weight(name)

    angles = np.outer(np.arange(len(tokens)), [frequency(config, index) for index in range(HEAD_WIDTH // 2)])

    def rotate(x):
        first, second = np.split(x, 2, axis=-1)
        cos, sin = np.cos(angles), np.sin(angles)
        return np.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)

    x = weight("model.embed_tokens")[tokens]
    for layer in (f"model.layers.{index}" for index in range(LAYERS)):
        h = norm(x, f"{layer}.input_layernorm")
        q, k, v = (
            (h @ weight(f"{layer}.self_attn.{part}_proj").T).reshape(len(tokens), -1, HEAD_WIDTH).swapaxes(0, 1)
            for part in "qkv"
        )
        k, v = (np.repeat(part, HEADS // KEY_HEADS, axis=0) for part in (k, v))
        scores = np.tril(np.exp(rotate(q) @ rotate(k).swapaxes(1, 2) / np.sqrt(HEAD_WIDTH)))
        mixed = (scores / scores.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(len(tokens), -1)
        x = x + mixed @ weight(f"{layer}.self_attn.o_proj").T
        h = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = (h @ weight(f"{layer}.mlp.{part}_proj").T for part in ("gate", "up"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ weight(f"{layer}.mlp.down_proj").T
    head = "model.embed_tokens" if config.get("tie_word_embeddings") else "lm_head"
    return norm(x, "model.norm")[-1] @ weight(head).T


def frequency(config, index):
    plain = config["rope_theta"] ** (-2 * index / HEAD_WIDTH)
    scaling = config.get("rope_scaling")
    if scaling is None or scaling["rope_type"] == "linear":
        return plain / (scaling["factor"] if scaling else 1)
    turns = scaling["original_max_position_embeddings"] * plain / (2 * np.pi)
    share = (turns - scaling["low_freq_factor"]) / (scaling["high_freq_factor"] - scaling["low_freq_factor"])
    share = min(max(share, 0), 1)
    return share * plain + (1 - share) * plain / scaling["factor"]
