import shutil

import llama_cpp
import pytest

from structgen.backends.weights import load_weights
from structgen.errors import ModelError, UsageError
from tests.models.checkpoints import TEMPLATE


def test_loading_is_quiet_and_reads_the_metadata(tiny_gguf, capfd):
    weights = load_weights(tiny_gguf)
    assert (weights.name, weights.context_length, weights.chat_template) == ("tiny", 512, TEMPLATE)
    assert not weights.is_recurrent
    assert capfd.readouterr() == ("", "")


def test_a_folder_may_hold_the_gguf_file(tiny_gguf, tmp_path):
    shutil.copy(tiny_gguf, tmp_path / "m-F16.gguf")
    assert load_weights(tmp_path).path.name == "m-F16.gguf"


def test_the_fingerprint_follows_the_weights_and_not_the_path(tiny_gguf, tmp_path):
    data = tiny_gguf.read_bytes()
    (tmp_path / "same.gguf").write_bytes(data)
    (tmp_path / "tuned.gguf").write_bytes(data[:-64] + bytes(64))
    original, same, tuned = (
        load_weights(path) for path in (tiny_gguf, tmp_path / "same.gguf", tmp_path / "tuned.gguf")
    )
    assert original.fingerprint == same.fingerprint != tuned.fingerprint


def test_a_file_that_is_deleted_while_loaded_is_named(tiny_gguf, tmp_path):
    weights = load_weights(shutil.copy(tiny_gguf, tmp_path))
    weights.path.unlink()
    with pytest.raises(ModelError, match=r"tiny\.gguf any more"):
        _ = weights.fingerprint


def test_a_missing_shard_is_named(tmp_path):
    (tmp_path / "m-00002-of-00002.gguf").touch()
    with pytest.raises(ModelError, match=r"only 1 of the 2 parts of m\.gguf"):
        load_weights(tmp_path)


@pytest.mark.parametrize("source", ["missing.gguf", "models/missing.gguf", "/no/such/folder", "a name"])
def test_a_missing_file_is_named(source):
    with pytest.raises(ModelError, match="there is no model at"):
        load_weights(source)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "it is empty"), (b"<!DOCTYPE html>", "not a GGUF file"), (b"version https://git-lfs.git", "Git LFS")],
)
def test_a_file_of_another_kind_is_named(tmp_path, content, cause):
    (tmp_path / "m.gguf").write_bytes(content)
    with pytest.raises(ModelError, match=cause):
        load_weights(tmp_path / "m.gguf")


def test_a_file_cut_anywhere_is_refused(tiny_gguf, tmp_path):
    data = tiny_gguf.read_bytes()
    for length in [*range(4, 40, 3), *range(40, 12_000, 97), len(data) // 2, len(data) - 1]:
        (tmp_path / "m.gguf").write_bytes(data[:length])
        with pytest.raises(ModelError, match="cut short"):
            load_weights(tmp_path / "m.gguf")


def test_options_that_would_do_nothing_are_refused(tiny_gguf):
    for options in ({"revision": "main"}, {"quantization": "Q4_0"}):
        with pytest.raises(UsageError, match="applies to hub models"):
            load_weights(tiny_gguf, **options)
    with pytest.raises(UsageError, match="not 3"):
        load_weights(3)


def test_a_llama_lends_its_weights_and_keeps_them(tiny_gguf):
    llama = llama_cpp.Llama(str(tiny_gguf), n_ctx=32, n_threads=1, verbose=False)
    first, second = load_weights(llama), load_weights(llama)
    assert first.handle == llama.model
    first.close()
    assert second.vocabulary.encode("the cat") == llama.tokenize(b"the cat", add_bos=False)
    llama.close()
    with pytest.raises(ModelError, match="has been closed"):
        second.vocabulary.encode("eat")


def test_closed_weights_raise_an_ordinary_error(tiny_gguf):
    weights = load_weights(tiny_gguf)
    weights.close()
    with pytest.raises(ModelError, match="closed"):
        _ = weights.handle
    with pytest.raises(ModelError, match="closed"):
        weights.vocabulary.encode("the")
