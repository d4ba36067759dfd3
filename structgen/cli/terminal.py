"""Reading and writing text. Results go to standard output, and everything else to standard error."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import typer

from structgen.errors import UsageError
from structgen.escaping import printable

STANDARD_INPUT = Path("-")


def open_closed_streams() -> None:
    """Python has None for a stream that the caller closed, and the next file opened would take its descriptor."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115


def show(text: str, *, end: str = "\n") -> None:
    """Write a result: exactly, in UTF-8, to a pipe or a file, and with control characters spelt out to a terminal."""
    shown, encoding = (printable(text + end), sys.stdout.encoding) if sys.stdout.isatty() else (text + end, "utf-8")
    typer.echo(shown.encode(encoding, "backslashreplace"), nl=False)


def say(text: str, colour: str | None = None, *, end: str = "\n") -> None:
    typer.secho(printable(text) + end, fg=colour, nl=False, err=True)


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def read_text(path: Path) -> str:
    with opened(path) as file:
        return file.read()


@contextlib.contextmanager
def opened(path: Path) -> Iterator[TextIO]:
    """A UTF-8 file, or standard input for `-`, with its line ends as `\\n`."""
    source = sys.stdin.fileno() if path == STANDARD_INPUT else path
    try:
        with open(source, encoding="utf-8-sig", closefd=path != STANDARD_INPUT) as file:
            yield file
    except UnicodeDecodeError as error:
        raise UsageError(f"{name_of(path)} is not UTF-8 text ({error.reason}); save it as UTF-8") from None
    except OSError as error:
        raise UsageError(f"cannot read {name_of(path)}: {error.strerror}") from None
