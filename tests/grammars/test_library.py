"""Each library entry against an independent judge, in both directions."""

import ast
import csv
import io
import json
import random
import sqlite3
from contextlib import closing

import chess
import jsonschema
import pytest

from structgen import Grammar, UsageError
from structgen.grammar import library_names, library_schema
from tests.grammars.walks import walks

EXAMPLES = {
    "classification": {"reasoning": "It asks for money back.", "label": "refund"},
    "contact": {"name": "N", "email": "n@example.org", "phone": "+44 (20) 7946-0000", "address": {"city": "Leeds"}},
    "event": {"title": "Review", "date": "2028-02-29", "start_time": "09:30", "participants": ["A", "B"]},
    "invoice": {"number": "7", "currency": "EUR", "lines": [{"description": "Nails", "amount": 19.99}], "total": 19.99},
    "sentiment": {"reasoning": "It praises the food.", "sentiment": "positive"},
}


def test_every_entry_has_a_judge_here():
    assert library_names() == {
        "grammars": ["arithmetic", "chess_move", "csv", "json", "sql_select"],
        "schemas": sorted(EXAMPLES),
    }


@pytest.mark.parametrize("name", ["nonesuch", "../schemas/event"])
def test_an_unknown_name_lists_the_known_ones(name):
    with pytest.raises(UsageError, match=r"arithmetic.*invoice"):
        Grammar.from_library(name)


def test_json():
    grammar = Grammar.from_library("json")
    for text in walks(grammar, 100, longest=60):
        json.loads(text)
    value = {"a": [1, -2.5e-7, None, True, {}], 'é"\\/\n\x01': "🌕"}
    assert all(grammar.matches(json.dumps(value, **style)) for style in [{}, {"indent": 2, "ensure_ascii": False}])
    assert not any(map(grammar.matches, ["[1,]", "01", '"\\x"', '"\n"', "{1:2}", "1 2"]))


def test_csv():
    grammar = Grammar.from_library("csv")
    for text in walks(grammar, 100):
        assert all(csv.reader(io.StringIO(text, newline=""), strict=True))
    written = io.StringIO()
    csv.writer(written).writerows([["a", 'say "hi"', ""], ["", "x,y", "two\nlines"]])
    assert grammar.matches(written.getvalue())
    assert not any(map(grammar.matches, ['a"b', '"a', '"a"b']))


def test_arithmetic():
    grammar = Grammar.from_library("arithmetic")
    for text in walks(grammar, 100):
        ast.parse(text, mode="eval")
    assert grammar.matches(ast.unparse(ast.parse("-(1+2.5)*3**-2%7- -4/0")))
    assert not any(map(grammar.matches, ["1 +", "(1", "007", "1 2"]))


def test_chess_move():
    grammar = Grammar.from_library("chess_move")
    for text in walks(grammar, 200):
        assert chess.SAN_REGEX.match(text) or text.rstrip("+#") in ("O-O", "O-O-O")
    chance, board = random.Random(0), chess.Board()
    while not board.is_game_over() and board.ply() < 300:
        assert all(grammar.matches(board.san(move)) for move in board.legal_moves)
        board.push(chance.choice(list(board.legal_moves)))
    assert not any(map(grammar.matches, ["e8", "e4=Q", "axc4", "Ki1"]))


def test_sql_runs_in_sqlite():
    names = {"table": Grammar.literal("staff"), "column": Grammar.choice("name", "pay")}
    grammar = Grammar.from_library("sql_select", rules=names)
    query = "SELECT name, AVG(pay) AS mean FROM staff WHERE pay > 1 GROUP BY name HAVING COUNT(*) >= 2 LIMIT 5;"
    assert grammar.matches(query)
    assert not grammar.matches("SELECT age FROM staff")
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE staff (name, pay)")
        for text in [query, *walks(grammar, 200, longest=200)]:
            database.execute(text)
        for text in walks(Grammar.from_library("sql_select"), 100, longest=100):
            with pytest.raises(sqlite3.OperationalError, match="no such table"):
                database.execute(text)


def test_sql_names_are_not_reserved_words():
    grammar = Grammar.from_library("sql_select")
    assert grammar.matches("SELECT orders FROM fromage")
    assert not grammar.matches("SELECT order FROM t")


@pytest.mark.parametrize("name", EXAMPLES)
def test_schema(name):
    schema, grammar = library_schema(name), Grammar.from_library(name)
    jsonschema.Draft202012Validator.check_schema(schema)
    judge = jsonschema.Draft202012Validator(schema, format_checker=jsonschema.FormatChecker(["date", "email"]))
    for text in [json.dumps(EXAMPLES[name]), *walks(grammar.for_generation(), 20, longest=200)]:
        assert grammar.matches(text)
        judge.validate(json.loads(text))
