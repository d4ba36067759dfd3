"""Every call format, without its model: what the grammar allows, the reader turns into valid calls."""

import json
import random

import jsonschema
import pytest

from structgen.chat.conversation import Conversations
from structgen.chat.events import TextDelta, ThinkingDelta
from structgen.chat.formats import patterns
from structgen.chat.formats.calls import CALL_FORMATS, FALLBACK
from structgen.chat.formats.turns import TURN_FORMATS, TurnFormat
from structgen.chat.grammar.reply import ReplyShape, Speech, Thinking, reply_grammar
from structgen.chat.messages import as_messages
from structgen.chat.templates import Prompter
from structgen.chat.tools import as_tools
from structgen.engine import Matcher
from structgen.errors import UsageError
from structgen.grammar import Grammar
from tests.chat.round_trip import CONTROL, TOOLS, accepts, calls_read, check, read, tool
from tests.chat.scripts import TEMPLATE
from tests.chat.vocabularies import byte_vocabulary

FORMATS = CALL_FORMATS | {"fallback": FALLBACK}
AWKWARD = tool(
    "odd",
    ["either"],
    either={"type": ["string", "integer", "null"]},
    anything={},
    short={"type": "string", "minLength": 1, "maxLength": 2},
    quote={"enum": ['a"b', "it's", "1", "é\n"]},
    tags={"type": "array", "items": {"type": "string", "maxLength": 1}, "uniqueItems": True},
    picks={"type": "array", "items": {"enum": [1, "x", True]}, "uniqueItems": True},
    pairs={"type": "array", "items": {"type": "array", "items": {"type": "boolean"}}, "uniqueItems": True},
    scores={"type": "object", "additionalProperties": {"type": "integer", "maximum": 5}},
)
OPEN = {"name": "open", "parameters": {"additionalProperties": {"type": "string"}}}
ALL_TOOLS = tuple(known.signature for known in as_tools([*TOOLS, AWKWARD, OPEN, {"name": "ping"}]))


def shape_of(name, turn=None, **options):
    layout, turn = FORMATS[name], turn or TurnFormat()
    vocabulary = byte_vocabulary(set(CONTROL.findall(repr((layout, turn)))), ['<|"|>'])
    return ReplyShape(Speech(vocabulary, turn, layout), **{"tools": ALL_TOOLS, **options})


def walk(shape, generator):
    vocabulary = shape.speech.vocabulary
    matcher = Matcher(reply_grammar(shape), vocabulary)
    marks = [*b"\"'\\<>/]}),:\n 1a", *range(256, len(vocabulary))]
    for _ in range(generator.randrange(60, 300)):
        allowed = [token for token in matcher.allowed_tokens().tolist() if token not in vocabulary.end_tokens]
        if not allowed:
            break
        likely = [token for token in marks if token in allowed] if generator.random() < 0.6 else None
        matcher.accept_token(generator.choice(likely or allowed))
    return vocabulary.decode([*matcher.tokens, *matcher.completion()], special=True)


@pytest.mark.parametrize("name", FORMATS)
def test_whatever_the_grammar_allows_is_read_as_valid_calls(name):
    shape, generator = shape_of(name, must_call=True), random.Random(name)
    schemas = {known.name: known.parameters for known in ALL_TOOLS}
    for _ in range(8):
        text = walk(shape, generator)
        calls = calls_read(shape, text)
        assert calls, text
        assert not read(shape, text)[0].is_calling, text
        for called, arguments in calls:
            jsonschema.validate(arguments, schemas[called])


GLM = "<tool_call>odd<arg_key>either</arg_key><arg_value>{}</arg_value></tool_call>"
LFM = "<|tool_call_start|>[{}]<|tool_call_end|>"
GEMMA = "<|tool_call>call:{}<tool_call|>"


@pytest.mark.parametrize(
    ("name", "text", "arguments"),
    [
        ("GLM", GLM.format("7"), {"either": 7}),
        ("GLM", GLM.format("7.5"), {"either": "7.5"}),
        ("GLM", GLM.format("None"), {"either": None}),
        ("GLM", GLM.format(' "a"\n<b>\\ '), {"either": ' "a"\n<b>\\ '}),
        ("LFM 2", LFM.format(r"""odd(either='it\'s "x"', anything={'k': [True]})"""), None),
        ("Gemma 4", GEMMA.format('odd{anything:{k:[true]},either:<|"|>it\'s "x"<|"|>}'), None),
        (
            "MiniCPM 5",
            '<function name="odd"><param name="either"><![CDATA[a<b]]></param></function>',
            {"either": "a<b"},
        ),
        ("gpt-oss", '<|channel|>commentary to=functions.odd <|constrain|>json<|message|>{"either": 1}', {"either": 1}),
    ],
)
def test_values_are_read_as_the_format_means_them(name, text, arguments):
    shape = shape_of(name)
    assert accepts(shape, text)
    assert calls_read(shape, text) == [("odd", arguments or {"either": 'it\'s "x"', "anything": {"k": [True]}})]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("GLM", "<tool_call>odd</tool_call>"),
        ("GLM", "Sure. <tool_call>unknown</tool_call>"),
        ("GLM", "<tool_call>trip<arg_key>mode</arg_key><arg_value>sea</arg_value></tool_call>"),
        ("LFM 2", LFM.format("trip.plan(city='a', days=0)")),
        ("LFM 2", LFM.format("trip.plan(city='a', days=1, code='x')")),
        ("LFM 2", LFM.format("odd(either=1, either=1)")),
        ("Gemma 4", GEMMA.format('odd{either:1,short:<|"|>abc<|"|>}')),
        ("Gemma 4", GEMMA.format("odd{either:1,pairs:[[true],[true]]}")),
        ("Llama 3", '{"name": "unknown", "parameters": {}}'),
        ("fallback", " [unknown()]"),
    ],
)
def test_a_call_outside_its_schema_cannot_be_written(name, text):
    assert not accepts(shape_of(name), text)


def test_text_may_lead_up_to_calls():
    shape, text = shape_of("GLM"), "Let me see <if>.\n\n" + GLM.format(1)
    assert accepts(shape, text)
    assert "".join(event.text for event in read(shape, text)[1] if isinstance(event, TextDelta)) == "Let me see <if>."
    assert not accepts(shape_of("GLM", must_call=True), text)
    assert not accepts(shape_of("GLM", parallel=False), text + GLM.format(2))
    assert not accepts(shape_of("GLM", tools=(), knows_tools=True), text)


def test_a_bare_call_after_text_is_not_taken_for_text():
    shape, text = shape_of("fallback"), "Try [f(x)] or [ping]. [ping()]"
    assert accepts(shape, text)
    assert calls_read(shape, text) == [("ping", {})]
    assert not accepts(shape, "Well [ping(a=1)]")


def test_a_typed_answer_may_start_like_a_call():
    output = Grammar.from_json_schema({"type": "object"}).for_generation()
    shape, answer = shape_of("Llama 3", output=output), '{"name": "Ann", "parameters": 3}'
    assert accepts(shape, answer)
    assert "".join(event.text for event in read(shape, answer)[1]) == answer
    assert calls_read(shape, '{"name": "ping", "parameters": {}}') == [("ping", {})]


@pytest.mark.parametrize("name", [name for name, turn in TURN_FORMATS.items() if turn.thinking_start])
@pytest.mark.parametrize("state", [Thinking.OPEN, Thinking.MAY_OPEN])
def test_thinking_is_set_apart_in_every_family(name, state):
    turn = TURN_FORMATS[name]
    shape = shape_of("fallback", turn, tools=(), thinking=state)
    start = turn.thinking_start * (state is Thinking.MAY_OPEN)
    text = patterns.write(f"{start}\na < b\n{turn.thinking_end}{turn.answer_start}\nYes.{turn.answer_end}")
    assert accepts(shape, text)
    _, events = read(shape, text)
    parts = ["".join(event.text for event in events if isinstance(event, kind)) for kind in (ThinkingDelta, TextDelta)]
    assert parts == ["a < b", "Yes."]


def calling_template(body):
    calls = "{% for c in m.tool_calls or [] %}{% set f = c.function %}" + body + "{% endfor %}"
    return "{{ tools | tojson }}{% for m in messages %}{{ m.content }}" + calls + "</s>{% endfor %}"


@pytest.mark.parametrize(
    "body",
    [
        "<tool_call>\n{{ f | tojson }}\n</tool_call>",
        "<tool_call>{{ f | tojson(ensure_ascii=True) }}</tool_call>",
        "[TOOL_CALLS]{{ f.name }}[ARGS]{{ f.arguments | tojson }}",
        "<function={{ f.name }}>{{ '' + f.arguments }}</function>",
        "<tool_call>\n<function={{ f.name }}>\n{% for k, v in f.arguments.items() %}<parameter={{ k }}>\n"
        "{{ v }}\n</parameter>\n{% endfor %}</function>\n</tool_call>",
    ],
)
def test_the_format_is_found_from_the_template(body):
    assert check(calling_template(body))


def test_a_template_that_only_writes_calls_is_told_of_the_tools():
    vocabulary = byte_vocabulary(user_defined=["<tool_call>"])
    conversations = Conversations(Prompter(vocabulary, TEMPLATE.replace("tools | tojson", "''")))
    [sly] = as_tools([{"name": "f", "description": "Uses <tool_call>."}])
    prompt = conversations.next_turn(as_messages("Hi"), (sly.signature,)).prompt
    assert "f: Uses <tool_call>." in vocabulary.decode(prompt)
    assert prompt.count(vocabulary.markers["<tool_call>"]) == 1  # the example of a call


def test_an_unknown_format_gets_the_fallback():
    source = calling_template("<tool_call>{{ f.name }} with {{ f.arguments }}")
    assert Conversations(Prompter(byte_vocabulary(), source)).support.format is FALLBACK


def test_a_key_that_a_format_cannot_write_is_refused():
    [odd] = as_tools([tool("f", [], **{"a=b": {}})])
    with pytest.raises(UsageError, match="cannot write the parameter 'a=b'"):
        reply_grammar(shape_of("LFM 2", tools=(odd.signature,)))
    text = json.dumps({"name": "f", "parameters": {"a=b": 1}})
    assert accepts(shape_of("Llama 3", tools=(odd.signature,)), text)


def test_a_new_set_of_tools_compiles_only_the_new_ones():
    speech = shape_of("GLM").speech
    for count in (200, 201):
        tools = as_tools([tool(f"tool_{index}", [], a={"type": "string"}) for index in range(count)])
        assert accepts(ReplyShape(speech, tuple(known.signature for known in tools)), "<tool_call>tool_19</tool_call>")
    assert speech.arguments.cache_info().misses == 201
