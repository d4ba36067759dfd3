import json
import os
import subprocess
import sys

import gguf
import llama_cpp
import numpy as np
import pytest

from structgen.backends.sources import IMPORT_FORMATS, locate
from structgen.backends.vocabulary import Vocabulary
from structgen.backends.weights import load_weights
from structgen.chat.templates import Prompter
from structgen.errors import ModelError, UsageError
from tests.models.checkpoints import reference_logits, write_checkpoint, write_safetensors

pytestmark = pytest.mark.usefixtures("cache")

TOKENS = np.random.default_rng(1).integers(3, 290, 40).tolist()
LLAMA_3 = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 64}


def logits_of(path):
    llama = llama_cpp.Llama(str(path), n_ctx=64, n_threads=1, n_threads_batch=1, logits_all=True, verbose=False)
    llama.eval(TOKENS)
    return llama.scores[len(TOKENS) - 1].copy()


def entries(cache):
    return [path.name for path in cache.rglob("*") if path.is_file() and path.suffix != ".lock"]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"tie_word_embeddings": True, "dtype": "BF16", "shards": 3},
        {"rope_scaling": {"rope_type": "llama3", **LLAMA_3}},
        {"rope_scaling": {"rope_type": "linear", "factor": 4.0}},
    ],
)
def test_an_import_computes_what_the_checkpoint_means(tmp_path, settings):
    config, tensors = write_checkpoint(tmp_path / "model", **settings)
    found = logits_of(locate(tmp_path / "model", quantization="F16"))
    np.testing.assert_allclose(found, reference_logits(config, tensors, TOKENS), atol=0.03)


@pytest.mark.parametrize("weight_format", IMPORT_FORMATS)
def test_every_format_stays_close(tmp_path, weight_format):
    config, tensors = write_checkpoint(tmp_path / "model")
    found = logits_of(locate(tmp_path / "model", quantization=weight_format.lower()))
    assert np.corrcoef(found, reference_logits(config, tensors, TOKENS))[0, 1] > 0.85


def test_an_unknown_format_lists_the_known(checkpoint):
    with pytest.raises(UsageError, match=r"Q8_0.*not Q4_K_M"):
        locate(checkpoint, quantization="Q4_K_M")


def test_a_folder_is_imported_again_only_after_a_change(checkpoint):
    first = locate(checkpoint)
    written = first.stat().st_mtime_ns
    assert locate(checkpoint).stat().st_mtime_ns == written
    write_checkpoint(checkpoint, rope_theta=1000.0)
    assert locate(checkpoint) != first


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"architectures": ["GPT2LMHeadModel"]}, "GPT2LMHeadModel"),
        ({"hidden_act": "gelu"}, "hidden_act='gelu'"),
        ({"sliding_window": 128}, "sliding_window"),
        ({"quantization_config": {"bits": 4}}, "quantization_config"),
        ({"rope_scaling": {"type": "dynamic"}}, "'dynamic'"),
        ({"intermediate_size": 128}, "shape"),
        ({"num_hidden_layers": 3}, "lacks the tensor model.layers.2"),
        ({"num_hidden_layers": 1}, "a tensor that Llama lacks"),
        ({"vocab_size": 100}, "tokenizer has 298 tokens"),
        ({"hidden_size": None}, "missing or wrong"),
    ],
)
def test_what_cannot_be_imported_faithfully_is_refused(tmp_path, cache, settings, cause):
    write_checkpoint(tmp_path / "model", **settings)
    with pytest.raises(ModelError, match=cause):
        locate(tmp_path / "model")
    assert entries(cache) == []


def test_an_unknown_tokenizer_is_refused(checkpoint):
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_text())
    tokenizer["normalizer"] = {"type": "Lowercase"}
    (checkpoint / "tokenizer.json").write_text(json.dumps(tokenizer))
    with pytest.raises(ModelError, match="Lowercase"):
        locate(checkpoint)


@pytest.mark.parametrize("scheme", ["first", "always", "never"])
def test_the_leading_space_goes_where_the_tokenizer_puts_it(checkpoint, scheme):
    description = json.loads((checkpoint / "tokenizer.json").read_text())
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": False}
    (checkpoint / "tokenizer.json").write_text(
        json.dumps(description | {"normalizer": None, "pre_tokenizer": metaspace})
    )
    original, text = Vocabulary.from_tokenizer_json(checkpoint), "the cat</s>the"
    tokens = Vocabulary.from_gguf(locate(checkpoint)).encode(text, special=True)
    assert tokens == original.encode(text, special=True)
    assert original.decode(tokens).count(" the") == ["never", "first", "always"].index(scheme)


def test_damaged_weights_are_refused(checkpoint):
    weights = checkpoint / "model.safetensors"
    whole = weights.read_bytes()
    for damaged in (whole[:-1], whole[:100], b"", b"version https://git-lfs.github.com/spec/v1"):
        weights.write_bytes(damaged)
        with pytest.raises(ModelError, match="cut short"):
            locate(checkpoint)
    write_safetensors(weights, {"w": np.zeros(4, "i1")}, "I8")
    with pytest.raises(ModelError, match="stored as I8"):
        locate(checkpoint)


def test_a_tensor_whose_size_belies_its_shape_is_refused(checkpoint):
    write_safetensors(checkpoint / "model.safetensors", {"w": np.zeros(4, "f2")}, "I8")
    weights = checkpoint / "model.safetensors"
    weights.write_bytes(weights.read_bytes().replace(b' "I8"', b'"F32"'))
    with pytest.raises(ModelError, match="size of w does not fit"):
        locate(checkpoint)


@pytest.mark.parametrize("setting", [{"num_attention_heads": 0, "head_dim": None}, {"rope_theta": "high"}])
def test_a_senseless_setting_is_refused(checkpoint, setting):
    config = checkpoint / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | setting))
    with pytest.raises(ModelError, match="missing or wrong"):
        locate(checkpoint)


def test_a_template_file_may_start_with_a_byte_order_mark(checkpoint):
    (checkpoint / "chat_template.jinja").write_text("{{ messages }}", encoding="utf-8-sig")
    assert load_weights(checkpoint).chat_template == "{{ messages }}"


def test_a_second_template_for_tools_serves_where_there_are_tools(checkpoint):
    sources = {"default": "\nplain {{ messages | length }}\n", "tool_use": "tools {{ messages | length }}\n"}
    settings = checkpoint / "tokenizer_config.json"
    named = [{"name": name, "template": source} for name, source in sources.items()]
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"chat_template": named}))
    weights = load_weights(checkpoint)
    render = Prompter(weights.vocabulary, weights.chat_template).render
    assert (render("Hi"), render("Hi", tools=[{}])) == ("\nplain 1", "tools 1")
    assert render([{"role": "tool", "content": "17"}]) == "tools 1"


def test_settings_may_start_with_a_byte_order_mark(checkpoint):
    config = checkpoint / "config.json"
    config.write_text(config.read_text(), encoding="utf-8-sig")
    assert locate(checkpoint).exists()


def test_an_interrupted_import_leaves_nothing(checkpoint, cache, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(gguf, "quantize", interrupt)
        with pytest.raises(KeyboardInterrupt):
            locate(checkpoint)
    assert entries(cache) == []
    assert np.isfinite(logits_of(locate(checkpoint))).all()


def start(code, checkpoint):
    program = f"import sys\nfrom structgen.backends.sources import locate\n{code}\nprint(locate(sys.argv[1]))"
    return subprocess.Popen([sys.executable, "-c", program, checkpoint], stdout=-1, stderr=-1, text=True)


def test_a_killed_import_is_not_taken_for_a_model(checkpoint, cache):
    start("import gguf, os; gguf.quantize = lambda *_: os._exit(1)", checkpoint).communicate()
    assert [name.rsplit(".")[-1] for name in entries(cache)] == ["partial"]
    path = locate(checkpoint)
    assert entries(cache) == [path.name]


@pytest.mark.skipif(os.name != "posix", reason="needs a file size limit")
def test_a_full_disk_is_named(checkpoint, cache):
    _, errors = start("import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (40_000, 40_000))", checkpoint).communicate()
    assert "ModelError: cannot write" in errors
    assert "disk full" in errors
    assert entries(cache) == []


def test_two_processes_import_once(checkpoint, cache):
    slowly = "from structgen.backends.importing import convert as c; import time; real = c.convert\n"
    slowly += "c.convert = lambda *a: (print('importing'), time.sleep(0.5), real(*a))"
    outputs = [process.communicate()[0] for process in [start(slowly, checkpoint), start(slowly, checkpoint)]]
    assert "".join(outputs).count("importing\n") == 1
    assert {output.splitlines()[-1] for output in outputs} == {str(locate(checkpoint))}
    assert len(entries(cache)) == 1
