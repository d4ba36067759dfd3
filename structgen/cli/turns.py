"""The user's side of a chat: typed at a terminal, or piped in."""

import contextlib
import re
import sys
from collections.abc import Callable, Iterator

from structgen.cli.terminal import STANDARD_INPUT, opened, say

RESET, _EXIT = "/reset", "/exit"
INSTRUCTIONS = f"{RESET} forgets the conversation, and {_EXIT} or Ctrl-D ends it. A line that ends in \\ goes on."


def piped_turns() -> Iterator[str]:
    """Each is read only when the one before has been answered, so a program can converse through two pipes."""
    with opened(STANDARD_INPUT) as lines:
        while (text := _turn(lambda _: next(lines, None))) not in (None, _EXIT):
            if text:
                yield text


def typed_turns() -> Iterator[str]:
    with contextlib.suppress(ImportError):
        import readline  # Importing it gives input() line editing and history.

        readline.parse_and_bind("set enable-bracketed-paste on")  # Several pasted lines are one turn.
    while True:
        try:
            text = _turn(_typed_line)
        except KeyboardInterrupt:  # Pressed just too late to stop an answer, it must not cost the conversation.
            say(f"\n{INSTRUCTIONS}")
            continue
        except UnicodeDecodeError as error:
            say(f"error: that line is not {error.encoding} text", "red")
            continue
        if text in (None, _EXIT):
            return
        if text != RESET and re.fullmatch(r"/[\w?]+", text):
            say(INSTRUCTIONS)
        elif text:
            yield text


def _turn(read_line: Callable[[str], str | None]) -> str | None:
    """None is the end of the input."""
    lines: list[str] = []
    while (line := read_line(". " if lines else "> ")) is not None:
        lines.append(line.rstrip().removesuffix("\\"))
        if not line.rstrip().endswith("\\"):
            break
    return "\n".join(lines).strip() if lines else None


def _typed_line(prompt: str) -> str | None:
    if not sys.stdout.isatty():  # input() would write the prompt among the answers.
        say(prompt, end="")
        prompt = ""
    try:
        return input(prompt)
    except EOFError:
        say("")
        return None
