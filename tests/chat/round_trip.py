"""Renders calls with a template, and checks that the grammar accepts them and that the reader returns them.

Run it on a folder of templates, such as llama.cpp's models/templates:

    python -m tests.chat.round_trip FOLDER
"""

import re
import sys
from pathlib import Path

from structgen.chat.conversation import Conversations
from structgen.chat.events import ArgumentsDelta
from structgen.chat.formats import patterns
from structgen.chat.formats.calls import FALLBACK
from structgen.chat.grammar.reply import ReplyShape, reply_grammar
from structgen.chat.messages import as_messages
from structgen.chat.reading.reader import ReplyReader
from structgen.chat.templates import Prompter, TemplateError
from structgen.chat.tool_support import with_arguments_as_text
from structgen.chat.tools import as_tools
from structgen.engine import Matcher
from structgen.errors import TokenError
from tests.chat.vocabularies import byte_vocabulary


def tool(name, required, **properties):
    described = {key: {**schema, "description": key} for key, schema in properties.items()}
    parameters = {"type": "object", "properties": described, "required": required}
    return {"type": "function", "function": {"name": name, "description": name, "parameters": parameters}}


TOOLS = [
    tool(
        "trip.plan",
        ["city", "days"],
        city={"type": "string"},
        days={"type": "integer", "minimum": 1},
        code={"type": "string", "pattern": "^[0-9]+$"},
        stops={"type": "array", "items": {"type": "string"}},
        hotel={
            "type": "object",
            "properties": {"pool": {"type": "boolean"}, "price": {"type": "number"}},
            "additionalProperties": False,
        },
    ),
    tool("trip", [], mode={"type": "string", "enum": ["rail", "air"]}, quick={"type": "boolean"}),
]
HOTEL = {"pool": True, "price": 9.5}
CALLS = [
    ("trip.plan", {"city": "São Paulo, BR", "days": 3, "code": "42", "stops": ["a", "b c"], "hotel": HOTEL}),
    ("trip", {"mode": "rail", "quick": False}),
]
# Markers of the usual shapes become control tokens, the harder case. Gemma's quote is user-defined in its vocabulary.
CONTROL = re.compile(r"<[|｜][\w▁:]+[|｜]>|\[[A-Z_]{4,}\]")


def read(shape, text, size=1, **options):
    """The reader and its events, with the text fed `size` characters at a time."""
    reader = ReplyReader(shape, **options)
    events = [event for start in range(0, len(text), size) for event in reader.feed(text[start : start + size])]
    return reader, events + reader.feed("", last=True)


def accepts(shape, text):
    vocabulary = shape.speech.vocabulary
    matcher = Matcher(reply_grammar(shape), vocabulary)
    try:
        for token in vocabulary.encode(text, special=True):
            matcher.accept_token(token)
    except TokenError:
        return False
    return matcher.is_complete


def calls_read(shape, text):
    """The calls in a text, which are the same however it arrives."""
    whole, _ = read(shape, text, len(text) or 1)
    reader, events = read(shape, text)
    assert [call.arguments_json for call in whole.calls] == [call.arguments_json for call in reader.calls]
    for index, call in enumerate(reader.calls):
        fragments = [event.text for event in events if isinstance(event, ArgumentsDelta) and event.index == index]
        assert "".join(fragments) == call.arguments_json
    return [(call.name, call.arguments) for call in reader.calls]


def rendering(prompter, calls, as_text):
    made = [{"function": {"name": name, "arguments": arguments}} for name, arguments in calls]
    results = [{"role": "tool", "content": "Done"} for _ in made]
    messages = as_messages([{"role": "user", "content": "Go"}, {"role": "assistant", "tool_calls": made}, *results])
    try:
        return (
            prompter.render(messages, tools=TOOLS)
            if not as_text
            else prompter.lay_out(with_arguments_as_text(messages), tools=TOOLS)
        )
    except TemplateError:
        return ""


def check(source):
    """None if the template renders no calls; else whether they come back."""
    prompter = Prompter(byte_vocabulary(set(CONTROL.findall(source)), ['<|"|>']), source)
    if not any("Paulo" in rendering(prompter, CALLS[:1], as_text) for as_text in (False, True)):
        return None
    conversations = Conversations(prompter)
    support, layout = conversations.support, conversations.support.format
    if layout is FALLBACK:
        return False
    calls = CALLS if support.parallel else CALLS[:1]
    text = rendering(prompter, calls, support.arguments_as_text)
    shape = ReplyShape(conversations.speech, tuple(t.signature for t in as_tools(TOOLS)), parallel=support.parallel)
    # The calls run from one of the last openings before the first argument, to some point after the last.
    leads = [re.escape(patterns.lead(layout.opening + head) or "trip.plan") for head in layout.heads]
    starts = [match.start() for match in re.finditer("|".join(leads), text[: text.index("Paulo")])][-4:]
    last = text.rindex("rail" if support.parallel else "Paulo")
    for start in starts:
        for end in range(last, text.rindex("Done") if "Done" in text[last:] else len(text) + 1):
            if accepts(shape, text[start:end]) and calls_read(shape, text[start:end]) == calls:
                return True
    return False


if __name__ == "__main__":
    outcomes = {path.stem: check(path.read_text("utf-8")) for path in sorted(Path(sys.argv[1]).glob("*.jinja"))}
    rendered = {name: outcome for name, outcome in outcomes.items() if outcome is not None}
    print(f"{len(outcomes)} templates, {len(rendered)} render calls, {sum(rendered.values())} come back")
    print("Failed:", *(name for name, outcome in rendered.items() if not outcome))
    print("No calls:", *(outcomes.keys() - rendered.keys()))
