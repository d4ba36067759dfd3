"""`structgen pull`, against the stand-in for the hub."""

from pathlib import Path

from tests.models.checkpoints import write_checkpoint
from tests.models.conftest import cache  # noqa: F401
from tests.models.test_hub import hub  # noqa: F401


def pulled(run, *arguments):
    code, out, err = run("pull", *arguments)
    assert code == 0, err
    return Path(out.removesuffix("\n")).read_bytes()


def test_it_prints_the_file_that_was_asked_for(run, hub, monkeypatch):  # noqa: F811
    assert pulled(run, "own/m", "--quantization", "Q8_0") == b"Q8_0"
    assert pulled(run, "own/m", "--revision", "v1") == b"old"
    monkeypatch.setenv("STRUCTGEN_MODEL", "own/m:Q4_K_S")
    assert pulled(run) == b"Q4_K_S"


def test_it_fetches_a_newer_version_and_says_when_it_cannot(run, hub):  # noqa: F811
    assert pulled(run, "own/m:Q8_0") == b"Q8_0"
    hub.repositories["own/m"]["main"]["m-Q8_0.gguf"] = b"newer"
    assert pulled(run, "own/m:Q8_0") == b"newer"
    hub.down = True
    code, out, err = run("pull", "own/m:Q8_0")
    assert (code, out, "own/m" in err) == (4, "", True)


def test_it_imports_a_folder_of_safetensors(run, cache, tmp_path):  # noqa: F811
    write_checkpoint(tmp_path / "tiny")
    assert pulled(run, "tiny", "--quantization", "F16").startswith(b"GGUF")
