"""Instructor, Pydantic AI and LangChain, over HTTP, on the real model."""

import instructor
import pytest
from langchain_openai import ChatOpenAI
from pydantic import BaseModel, Field
from pydantic_ai import Agent, NativeOutput, PromptedOutput
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from tests.server.support import ScriptedModel, serving

TEXT = "Extract the person: Ada is 36 years old."
ASK = [{"role": "user", "content": TEXT}]


class Person(BaseModel):
    """A person in the text."""

    name: str = Field(max_length=20)
    age: int = Field(ge=1, le=120)


@pytest.fixture(scope="module")
def server(model):
    with serving(model) as address:
        yield address


def chat_model(server):
    return OpenAIChatModel("any", provider=OpenAIProvider(base_url=server.url, api_key="none"))


@pytest.mark.parametrize("mode", ["TOOLS", "JSON_SCHEMA"])
def test_instructor(server, mode):
    client = instructor.from_openai(server.client(), mode=instructor.Mode[mode])
    person = client.create(model="any", messages=ASK, response_model=Person, max_retries=0)
    assert (person.name, person.age) == ("Ada", 36)


def test_instructor_streams_partial_values(server):
    client = instructor.from_openai(server.client())
    *earlier, last = client.create_partial(model="any", messages=ASK, response_model=Person)
    assert (last.name, last.age) == ("Ada", 36)
    assert any(partial.age is None for partial in earlier)


@pytest.mark.parametrize("output", [Person, NativeOutput(Person)], ids=["tool", "native"])
def test_pydantic_ai(server, output):
    result = Agent(chat_model(server), output_type=output, retries=0).run_sync(TEXT)
    assert result.output == Person(name="Ada", age=36)


def test_pydantic_ai_streams_reasoning_and_json_mode(model):
    with ScriptedModel(model.vocabulary) as actor, serving(actor) as server:
        actor.script = '<think>\nEasy.\n</think>\n\n{"name": "Ada", "age": 36}'
        run = Agent(chat_model(server), output_type=PromptedOutput(Person)).run_stream_sync(TEXT)
        assert run.get_output() == Person(name="Ada", age=36)
        assert [part.content for part in run.all_messages()[-1].parts if part.part_kind == "thinking"] == ["Easy."]


@pytest.mark.parametrize("method", ["json_schema", "function_calling"])
def test_langchain(server, method):
    chat = ChatOpenAI(model="any", base_url=server.url, api_key="none", max_retries=0)
    assert chat.with_structured_output(Person, method=method).invoke(TEXT) == Person(name="Ada", age=36)


def test_langchain_streams_calls_and_usage(server):
    chat = ChatOpenAI(model="any", base_url=server.url, api_key="none", max_retries=0, stream_usage=True)
    first, *rest = chat.bind_tools([Person], tool_choice="any", parallel_tool_calls=False).stream(TEXT)
    whole = sum(rest, first)
    assert [(call["name"], call["args"]) for call in whole.tool_calls] == [("Person", {"name": "Ada", "age": 36})]
    assert whole.usage_metadata["output_tokens"] > 5
