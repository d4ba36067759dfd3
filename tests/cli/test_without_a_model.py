import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import lark
import pytest
import yaml

from structgen import Grammar

PET = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 12},
        "legs": {"type": "integer", "minimum": 0, "maximum": 8},
        "kind": {"enum": ["cat", "émeu"]},
        "tags": {"type": "array", "items": {"type": "string"}, "uniqueItems": True},
    },
    "required": ["name", "legs"],
}
SUMS = 'start: sum\nsum: NUMBER | "(" sum "+" sum ")"\nNUMBER: /[0-9]+/\n'
MODELS = """
from pydantic import BaseModel, Field, field_validator

class Pet(BaseModel):
    legs: int = Field(ge=0, le=9)

    @field_validator("legs")
    @classmethod
    def in_pairs(cls, legs):
        assert legs % 2 == 0, "legs come in pairs"
        return legs
"""


def saved(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def process(*arguments, **settings):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **settings)


def test_a_closed_input_is_an_empty_one():
    ended = process("-m", "structgen", "generate", preexec_fn=lambda: os.close(0))
    assert (ended.returncode, ended.stderr) == (2, "error: the prompt is empty\n")


@pytest.mark.parametrize("descriptor", [1, 2])
def test_a_closed_output_is_no_fault(descriptor):
    ended = process("-m", "structgen", "sample", "contact", preexec_fn=lambda: os.close(descriptor))
    assert (ended.returncode, ended.stderr) == (0, "")


def test_help_imports_nothing_heavy():
    imported = process("-X", "importtime", "-m", "structgen", "--help").stderr
    assert "typer" in imported
    assert not re.findall(r"\b(numpy|pydantic|llama_cpp|fastapi|lark|structgen\.engine)\b", imported)


@pytest.mark.parametrize("command", ["generate", "chat", "serve", "pull", "check", "sample", "compile"])
def test_each_commands_help_has_an_example(run, command):
    code, out, _ = run(command, "--help")
    assert code == 0
    assert out.count(f"structgen {command}") > 2


def test_the_shell_completes_options():
    words = {"_STRUCTGEN_COMPLETE": "complete_bash", "COMP_WORDS": "structgen generate --temp", "COMP_CWORD": "2"}
    assert process("-m", "structgen", env=os.environ | words).stdout.split() == ["--temperature"]


def test_a_schema_means_the_same_however_it_is_saved(run):
    text = json.dumps(PET, indent=2, ensure_ascii=False)
    sources = [
        text,
        saved("pet.json", text),
        saved("windows.JSON", text.replace("\n", "\r\n"), "utf-8-sig"),
        saved("pet.yaml", yaml.safe_dump(PET, sort_keys=False)),
        saved("shouted.YAML", yaml.safe_dump(PET, sort_keys=False)),
    ]
    [(code, out, _)] = {run("sample", source, "--seed", 1) for source in sources}
    assert (code, len(out.splitlines())) == (0, 5)


def test_samples_are_valid_and_varied(run):
    pets = [json.loads(line) for line in run("sample", json.dumps(PET), "-n", 60, "--seed", 0).out.splitlines()]
    for pet in pets:
        jsonschema.validate(pet, PET)
    assert {pet.get("kind") for pet in pets} == {None, "cat", "émeu"}
    assert any(len(pet.get("tags", ())) > 1 for pet in pets)


def test_samples_of_grammars(run):
    for line in run("sample", saved("sums.lark", SUMS), "-n", 20, "--length", 30, "--seed", 0).out.splitlines():
        assert lark.Lark(SUMS).parse(line)
    pattern = r"[一-十]{2}\n\d+"
    lines = run("sample", "--regex", pattern, "--quoted").out.split("\n")[:-1]
    assert [bool(re.fullmatch(pattern, json.loads(line))) for line in lines] == [True] * 5


@pytest.mark.parametrize(("file", "source"), [("zoo.py", "zoo:Pet"), ("barn.py", "./barn.py:Pet")])
def test_a_class_brings_its_validators(run, file, source):
    saved(file, MODELS)
    assert {json.loads(line)["legs"] % 2 for line in run("sample", source, "-n", 20).out.splitlines()} == {0}
    code, out, _ = run("check", source, "--text", '{"legs": 3}')
    assert (code, "legs come in pairs" in out) == (1, True)


@pytest.mark.parametrize(
    ("source", "good", "bad"),
    [
        (['{"type": "integer", "maximum": 20}'], "20", "21"),
        (["--regex", "a+é"], "aaé", "é"),
        (["sums.lark"], "(1+2)", "(1+)"),
        (["words.gbnf", "--start", "word"], "no", "no!"),
    ],
)
def test_both_compiled_forms_keep_the_language(run, source, good, bad):
    saved("sums.lark", SUMS)
    saved("words.gbnf", 'root ::= word "!"\nword ::= "yes" | "no"\n')
    assert run("compile", *source, "-o", "out.gbnf") == (0, "", "")
    rules = json.loads(run("compile", *source, "--to", "rules").out)
    for grammar in (Grammar.from_file("out.gbnf"), Grammar.from_rules(**rules)):
        assert (grammar.matches(good), grammar.matches(bad)) == (True, False)


def test_compile_never_replaces_its_source(run):
    source = saved("words.gbnf", 'root ::= "a" # keep this\n')
    assert run("compile", source, "-o", f"./{source}").code == 2
    assert "keep this" in Path(source).read_text()


def test_the_report_points_out_a_misspelt_keyword(run):
    source = '{"type": "string", "maxlength": 3}'
    code, out, err = run("check", source)
    assert (code, out.split()[:2]) == (0, ["/type", "masked"])
    assert "maxLength" in err
    assert run("check", source, "--strict").code == 1
    assert run("sample", source).err == run("compile", source).err == err


def test_check_says_where_each_text_fails(run):
    lines = '{"name": "a", "legs": 4}\r\n\r\n{"name": "b\u2028", "legs": 9}\r\n'
    code, out, _ = run("check", json.dumps(PET), saved("pets.jsonl", lines, "utf-8-sig"), "-", stdin='{\n"name": }')
    first, second, total = out.splitlines()
    assert (code, total) == (1, "1 of 3 match")
    assert first.startswith("pets.jsonl:3: /legs")
    assert second.startswith("standard input") and "line 2" in second


def test_a_files_last_line_break_is_optional(run):
    source = saved("sums.lark", SUMS)
    assert run("check", source, saved("good.txt", "(1+2)\r\n")) == (0, "1 of 1 match\n", "")
    assert "line 1, column 4" in run("check", source, saved("bad.txt", "(1+)\n")).out
    assert run("check", "--regex", r"(a\n)+", saved("rows.txt", "a\na\n"), saved("short.txt", "a\na")).code == 0
    assert run("check", source, "--text", "1\n").code == 1


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["check", "absent.json"], 2, "there is no file absent.json"),
        (["check", "{}", "absent.txt"], 2, "cannot read absent.txt"),
        (["check", "{}", "wide.txt"], 2, "not UTF-8"),
        (["check", "{}", "--start", "x"], 2, "--start"),
        (["check", "broken:Pet"], 2, "ZeroDivisionError"),
        (["check", "json:Pet"], 2, "json defines no Pet"),
        (["check", "json.py:Pet"], 2, "rename it"),
        (["check", '{"type": "strng"}'], 3, "/type"),
        (["sample", '{"name": "Ada", "title": "Countess"}'], 3, "only unknown keywords, such as name"),
        (["compile", '{"type": "array", "uniqueItems": true}'], 3, "--approximate"),
        (["sample", "--regex", "(a"], 3, "column"),
        (["compile", "--regex", "a", "-o", "no/folder.gbnf"], 2, "no/folder.gbnf"),
        (["generate", "Hi", "--json", "--regex", "a"], 2, "only one of"),
        (["generate"], 2, "the prompt is empty"),
        (["generate", "Hi", "-m", "absent.gguf"], 4, "absent.gguf"),
        (["pull", "absent.gguf"], 4, "absent.gguf"),
        (["serve", "--host", "0.0.0.0", "-m", "absent.gguf"], 2, "--api-key"),
    ],
)
def test_errors_name_their_cause_and_have_their_code(run, arguments, code, cause):
    saved("wide.txt", "{}", "utf-16")
    saved("broken.py", "1 / 0")
    saved("json.py", "")
    ended = run(*arguments)
    assert (ended.code, ended.out, ended.err[:7]) == (code, "", "error: ")
    assert cause in ended.err


def test_a_terminal_gets_no_commands_from_a_text(run, monkeypatch):
    source = ("--regex", r"\x1b\[2J\[red\]", "-n", 1)
    assert run("sample", *source).out == "\x1b[2J[red]\n"
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert run("sample", *source).out == "\\x1b[2J[red]\n"
    assert "\x1b]" not in run("check", "\x1b]0;title\x07.json").err
