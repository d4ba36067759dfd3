"""An agent that answers questions from a SQLite file, which it can only read.

    python examples/sqlite_agent.py "How many books are there by Ursula Le Guin?"
    python examples/sqlite_agent.py --database shop.db "Which customer has the most orders?"

Without --database it makes a small one of books.
"""

import argparse
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from pydantic import BaseModel

from structgen import Agent, Model, Tool
from structgen.tasks.agent import AgentDone, ToolResult

MOST_ROWS, MOST_SECONDS = 50, 10
READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
BOOKS = [
    ("The Dispossessed", "Ursula Le Guin", 1974),
    ("A Wizard of Earthsea", "Ursula Le Guin", 1968),
    ("The Lathe of Heaven", "Ursula Le Guin", 1971),
    ("Kindred", "Octavia Butler", 1979),
    ("Solaris", "Stanisław Lem", 1961),
]


class Answer(BaseModel):
    answer: str


def make_sample(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE books (title TEXT, author TEXT, year INTEGER)")
        database.executemany("INSERT INTO books VALUES (?, ?, ?)", BOOKS)
    return path


def read_rows(path, sql):
    # Tools run on threads of their own, so each call opens its own connection.
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        deadline = time.monotonic() + MOST_SECONDS
        database.set_authorizer(lambda action, *_: sqlite3.SQLITE_OK if action in READING else sqlite3.SQLITE_DENY)
        database.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(sql).fetchmany(MOST_ROWS + 1)]


def make_agent(model, path):
    def query_database(sql: str) -> list[dict]:
        """
        Args:
            sql: A SELECT statement.
        """
        rows = read_rows(path, sql)
        if len(rows) > MOST_ROWS:
            raise ValueError(f"more than {MOST_ROWS} rows; add a LIMIT or count them")
        return rows

    [schema] = read_rows(path, "SELECT group_concat(sql, char(10)) AS tables FROM sqlite_master WHERE type = 'table'")
    tool = Tool.of(query_database, description=f"Run one SQLite query on these tables: {schema['tables']}")
    # The answer must come from the file, so the first step has to be a call.
    return Agent(model, tools=[tool], output=Answer, tool_choice="required", max_tokens=1024)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("question", nargs="?", default="How many books are there by Ursula Le Guin?")
    parser.add_argument("--database", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Model(arguments.model, threads=arguments.threads) as model:
        agent = make_agent(model, arguments.database or make_sample(Path(folder) / "books.db"))
        for event in agent.stream(arguments.question):
            if isinstance(event, ToolResult):
                print(event.call.arguments["sql"], "->", event.content, file=sys.stderr)
            elif isinstance(event, AgentDone):
                print(event.result.value.answer)


if __name__ == "__main__":
    main()
