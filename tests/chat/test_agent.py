import asyncio
import json
import runpy
import sqlite3
import threading
from pathlib import Path

import pytest
from pydantic import BaseModel, field_validator

from structgen import Agent, UsageError
from structgen.chat.events import CallStarted, TextDelta
from structgen.tasks.agent import AgentDone, AgentError, StepLimitError, ToolResult
from tests.chat.scripts import Script, call


class Total(BaseModel):
    total: int

    @field_validator("total")
    @classmethod
    def is_positive(cls, total):
        assert total > 0, "it must be positive"
        return total


def add(a: int, b: int):
    return {"sum": a + b}


def agent(model, tools, *replies, **options):
    return Agent(model, tools=tools, hook=Script(model, *replies), **options)


def results(messages):
    return [message["content"] for message in messages if message["role"] == "tool"]


def test_results_are_fed_back_until_there_is_a_typed_answer(puppet):
    replies = call("add", a=1, b=2), call("add", a=3, b=4), '{"total":7}'
    result = agent(puppet, [add], *replies, output=Total, instructions="Add.").run("1 + 2 + 4?")
    assert (result.value, result.steps) == (Total(total=7), 3)
    assert results(result.messages) == ['{"sum":3}', '{"sum":7}']
    assert json.loads(json.dumps(result.messages)) == result.messages
    assert result.messages[2]["tool_call_id"] == result.messages[1]["tool_calls"][0]["id"]
    assert result.usage.cached_tokens > result.usage.prompt_tokens / 2


def test_a_history_is_continued_and_left_as_it_was(puppet):
    first = agent(puppet, [add], "One").run("a")
    second = agent(puppet, [add], "Two").run("b", history=first.messages)
    assert [message["content"] for message in second.messages] == ["a", "One", "b", "Two"]
    assert len(first.messages) == 2


def test_parallel_calls_run_at_the_same_time(puppet):
    both = threading.Barrier(2)

    def plain():
        return both.wait(10) >= 0

    async def waiting():
        return await asyncio.to_thread(plain)

    runner = agent(puppet, [plain, waiting], call("plain") + call("waiting"), "Done")
    assert results(asyncio.run(runner.arun("Go")).messages) == ["true", "true"]


def test_failures_are_told_to_the_model(puppet):
    release = threading.Event()

    def broken():
        raise TimeoutError("no line")

    def slow():
        release.wait(10)

    def wordy():
        return "a" * 101

    replies = call("broken") + call("slow") + call("wordy") + call("Total", total=0), "Sorry"
    tools = [broken, slow, wordy, type("Total", (Total,), {"__call__": lambda self: self.total})]
    told = results(agent(puppet, tools, *replies, tool_timeout=0.2, longest_result=100).run("Go").messages)
    release.set()
    causes = ["TimeoutError: no line", "within 0.2 seconds", "101 characters", "must be positive"]
    assert all(text.startswith("Error: ") and cause in text for text, cause in zip(told, causes, strict=True))


@pytest.mark.parametrize("verdict", [False, None, "too dear"])
def test_only_an_approved_call_runs(puppet, verdict):
    paid = []

    def pay(amount: int):
        paid.append(amount)

    async def approve(made):
        return made.arguments["amount"] < 10 or verdict

    result = agent(puppet, [pay], call("pay", amount=5) + call("pay", amount=50), "Ok", approve=approve).run("Go")
    assert paid == [5]
    assert results(result.messages)[1] == "Error: the user declined this call" + ": too dear" * bool(verdict)


def test_a_cut_reply_runs_no_call(puppet):
    ran = []

    def note(text: str):
        ran.append(text)

    with pytest.raises(AgentError, match="cut after 100 tokens") as caught:
        agent(puppet, [note], call("note", text="a") + call("note", text="b" * 80), max_tokens=100).run("Go")
    assert ran == []
    assert len(caught.value.messages) == 1


def test_the_step_limit_keeps_the_history(puppet):
    with pytest.raises(StepLimitError, match="max_steps=2") as caught:
        agent(puppet, [add], *[call("add", a=1, b=1)] * 3, max_steps=2).run("Go")
    assert results(caught.value.messages) == ['{"sum":2}'] * 2


@pytest.mark.parametrize(("result", "cause"), [("fine", "grammar forbids"), ("x" * 9000, "context")], ids=["", "full"])
def test_a_failure_after_calls_have_run_keeps_their_record(puppet, result, cause):
    def pay():
        return result

    with pytest.raises(AgentError, match=f"step 2 failed.*{cause}") as caught:
        agent(puppet, [pay], call("pay"), "Paid", output=Total).run("Go")
    assert results(caught.value.messages) == [result]


def test_an_answer_that_a_validator_rejects_is_asked_for_again(puppet):
    result = agent(puppet, [add], '{"total":0}', '{"total":1}', output=Total).run("Go")
    assert result.value == Total(total=1)
    assert "must be positive" in result.messages[2]["content"]


def test_an_untrained_model_that_repeats_itself_is_made_to_answer(untrained):
    told = results(agent(untrained, [add], "[add(a=1, b=2)]", "[add(a=1, b=2)]", "3").run("Add 1 and 2").messages)
    assert told == ['{"sum":3}']


def test_events_stream_in_order_even_inside_an_event_loop(puppet):
    async def in_a_notebook():
        return list(agent(puppet, [add], call("add", a=1, b=2), "3").stream("Go"))

    kinds = [type(event) for event in asyncio.run(in_a_notebook())]
    assert kinds.index(CallStarted) < kinds.index(ToolResult) < kinds.index(TextDelta) < kinds.index(AgentDone)


def test_closing_the_events_ends_the_run(puppet):
    ran = []

    def note():
        ran.append(1)

    threads = threading.active_count()
    events = agent(puppet, [note], call("note"), "Done").stream("Go")
    next(events)
    events.close()
    assert ran == []
    assert threading.active_count() <= threads + 1  # the decode thread may have started


def test_a_tool_with_no_function_is_refused(puppet):
    with pytest.raises(UsageError, match="cannot run the tool f"):
        Agent(puppet, tools=[{"name": "f"}])


def test_the_sqlite_example_answers_from_its_file_and_cannot_change_it(model, tmp_path):
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "sqlite_agent.py")
    path = example["make_sample"](tmp_path / "my #1 books.db")
    for sql in ("DELETE FROM books", f"ATTACH '{tmp_path / 'other.db'}' AS other"):
        with pytest.raises(sqlite3.DatabaseError, match="not authorized"):
            example["read_rows"](path, sql)
    result = example["make_agent"](model, path).run("How many books are there?")
    assert results(result.messages)
    assert isinstance(result.value, example["Answer"])
