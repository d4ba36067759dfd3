"""The commands on a pseudo-terminal, as a person uses them."""

import os
import re
import readline
import signal
import sys
from functools import partial

import pexpect
import pytest

needs_gnu_readline = pytest.mark.skipif("libedit" in readline.__doc__, reason="libedit does not mark pasted text")


def started(*arguments, encoding="utf-8"):
    settings = {"TERM": "xterm", "INPUTRC": os.devnull, "PYTHONIOENCODING": encoding}
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | settings
    command = ["-m", "structgen", *map(str, arguments)]
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A background job's children ignore it.
    return pexpect.spawn(
        sys.executable, command, env=environment, encoding=encoding, timeout=120, preexec_fn=heed_ctrl_c
    )


def until_prompt(terminal):
    terminal.expect_exact("\x1b[?2004h> ")  # readline asks for pasted text to be marked
    return terminal.before


def prompt_tokens(terminal, typed):
    terminal.sendline(typed)
    [count] = re.findall(r"of (\d+) prompt tokens", until_prompt(terminal))
    return int(count)


@needs_gnu_readline
def test_a_conversation_outlasts_ctrl_c_and_errors(model_path):
    options = ("-m", model_path, "--threads", 1, "--context-size", 512, "--regex", "Zora|Anna", "--trace")
    with started("chat", *options) as terminal:
        assert "/reset forgets" in until_prompt(terminal)
        first = prompt_tokens(terminal, "Hi")
        terminal.sendline("/help")
        assert "/reset forgets" in until_prompt(terminal)
        terminal.send("half a thought")
        terminal.expect_exact("thought")
        terminal.sendintr()
        until_prompt(terminal)
        terminal.sendline("word " * 600)
        assert "the context holds 512" in until_prompt(terminal)
        assert first < prompt_tokens(terminal, "\x1b[200~Two\rlines\x1b[201~") < 2 * first
        terminal.sendline("/reset")
        until_prompt(terminal)
        assert prompt_tokens(terminal, "Hi") == first
        terminal.sendeof()
        assert "Traceback" not in terminal.read()
    assert terminal.exitstatus == 0


def test_what_a_terminal_cannot_show_is_spelt_out():
    with started("sample", "--regex", r"\xe9\u65e5", "-n", 1, encoding="latin-1") as terminal:
        assert terminal.read() == "é\\u65e5\r\n"


ENDLESS = ("--threads", 1, "--regex", r"Begun\x1b[a-z ]{5000}")


@needs_gnu_readline
def test_ctrl_c_stops_an_answer_and_not_the_chat(model_path):
    with started("chat", "-m", model_path, *ENDLESS) as terminal:
        until_prompt(terminal)
        terminal.sendline("Go")
        terminal.expect_exact("Begun\\x1b")
        terminal.sendintr()
        assert "Stopped." in until_prompt(terminal)
        terminal.sendline("/exit")
        terminal.read()
    assert terminal.exitstatus == 0


def test_generate_shows_its_answer_as_it_grows_until_ctrl_c(model_path):
    with started("generate", "Go", "-m", model_path, *ENDLESS) as terminal:
        terminal.expect_exact("Begun\\x1b")
        terminal.sendintr()
        assert "Traceback" not in terminal.read()
    assert terminal.exitstatus == 130
