"""The `structgen` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import sys

from structgen.cli.app import app
from structgen.cli.exits import exit_code
from structgen.cli.terminal import open_closed_streams, say
from structgen.errors import StructgenError


def main() -> None:
    open_closed_streams()
    try:
        app(prog_name="structgen")
    except (StructgenError, OSError) as error:
        say(f"error: {error}", "red")
        sys.exit(exit_code(error))
