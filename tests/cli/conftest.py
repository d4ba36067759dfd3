import contextlib
import sys
from typing import NamedTuple

import pytest

from structgen.cli import main
from structgen.cli.options import ModelOptions


class Ended(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)

    def command(*arguments, stdin=""):
        (source := tmp_path / "standard-input").write_bytes(stdin.encode())
        monkeypatch.setattr(sys, "argv", ["structgen", *map(str, arguments)])
        with source.open(encoding="utf-8") as file, pytest.raises(SystemExit) as ending:
            monkeypatch.setattr(sys, "stdin", file)
            main()
        return Ended(ending.value.code or 0, *capsys.readouterr())

    return command


@pytest.fixture
def loaded(model, monkeypatch):
    """Commands use the session's model, and leave it open."""
    monkeypatch.setattr(ModelOptions, "load", lambda self: contextlib.nullcontext(model))
