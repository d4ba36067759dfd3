import json
import re
from pathlib import Path

import pytest

FRANCE = "What is the capital of France?"
CITY = json.dumps({"type": "object", "properties": {"capital": {"type": "string"}}, "required": ["capital"]})


def test_the_model_options_reach_the_model(run, model_path):
    Path("plain.jinja").write_text("{% for m in messages %}Q: {{ m.content }}\n{% endfor %}A:", "utf-8-sig")
    options = ("-m", model_path, "--threads", 1, "--context-size", 64, "--chat-template", "plain.jinja")
    assert run("generate", FRANCE, "--regex", " (Paris|Rome)", *options) == (0, " Paris\n", "")
    assert "the context holds 64" in run("generate", "word " * 64, *options).err


@pytest.mark.usefixtures("loaded")
class TestGenerate:
    def test_a_schema_gives_one_line_of_json(self, run):
        assert run("generate", FRANCE, "--schema", CITY) == (0, '{"capital": "Paris"}\n', "")

    def test_the_prompt_may_come_from_files_or_standard_input(self, run):
        choices = ("--choice", "Paris", "--choice", "Tokyo")
        assert run("generate", *choices, stdin="\ufeffName the capital of Japan.\r\n").out == "Tokyo\n"
        assert run("generate", "Name the capital of:", "-f", "-", *choices, stdin="France").out == "Paris\n"

    def test_several_answers_differ(self, run):
        lines = run("generate", "Pick a number.", "--regex", "[0-9]{4}", "-n", 4, "--seed", 1).out.split()
        assert len(lines) == 4 and len(set(lines)) > 1

    def test_a_filter_turns_sampling_on(self, run):
        arguments = ("generate", "Pick a number.", "--regex", "[0-9]{4}", "--top-k", 10)
        assert run(*arguments, "--seed", 1) != run(*arguments, "--seed", 2)
        assert run(*arguments, "--seed", 1, "-t", 0) == run(*arguments, "--seed", 2, "-t", 0)

    def test_a_cut_answer_never_reaches_a_pipe(self, run):
        code, out, err = run("generate", FRANCE, "--schema", CITY, "--max-tokens", 5)
        assert (code, out) == (5, "")
        assert "cut capital" in err

    def test_cut_free_text_is_kept_and_flagged(self, run):
        assert run("generate", "1, 2, 3,", "--raw", "--max-tokens", 3)[:2] == (5, " 4,\n")

    def test_the_trace_says_who_decided_each_token(self, run, monkeypatch):
        arguments = ("generate", FRANCE, "--regex", r"\[b\]It is certainly (Rome|Oslo)", "--trace")
        _, out, err = run(*arguments)
        runs = re.findall(r"^(forced|sampled|drafted) +'(.*)'$", err, re.MULTILINE)
        assert "".join(text for _, text in runs) + "\n" == out
        assert runs[0] == ("forced", "[b]It is certainly")
        assert "overruled after '[b]It is certainly': the model wanted ' " in err
        monkeypatch.setenv("FORCE_COLOR", "1")
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.delenv("NO_COLOR", raising=False)
        assert len(set(re.findall(r"\x1b\[[\d;]+m", run(*arguments).err.partition("\n")[0]))) > 2


@pytest.mark.usefixtures("loaded")
class TestChat:
    def test_it_remembers_until_it_is_reset(self, run):
        talk = "My name\\\nis Zora.\n\nWhat is my name?\n/reset\nWhat is my name?\n/exit\nUnheard.\n"
        code, _, err = run("chat", "--regex", "Zora|Anna", "--trace", stdin=talk)
        first, second, third = map(int, re.findall(r"of (\d+) prompt tokens", err))
        assert code == 0
        assert second > first + third / 4 and third < first

    def test_a_cut_answer_never_reaches_a_pipe(self, run):
        code, out, err = run("chat", "--schema", CITY, "--max-tokens", 5, stdin=FRANCE)
        assert (code, out, err.splitlines()[-1]) == (5, "", "A limit ended this answer, and decided capital.")

    def test_a_script_may_be_saved_on_windows_and_end_in_mid_turn(self, run):
        talk = f"\ufeff/reset\r\n{FRANCE}\r\nAnd of Japan?\\"
        assert run("chat", "--choice", "Paris", "--choice", "Tokyo", stdin=talk) == (0, "Paris\nTokyo\n", "")
