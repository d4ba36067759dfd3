import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from structgen.chat.messages import as_messages, with_system
from structgen.chat.templates import ChatTemplate, Prompter
from structgen.errors import UsageError
from tests.chat.vocabularies import byte_vocabulary

TURNS = "{% for m in messages %}<|turn|>{{ m.role }}: {{ m.content }}</s>{% endfor %}"
PROMPT = "{% if add_generation_prompt %}<|turn|>assistant:{% endif %}"
HUMAN = (
    "{% for m in messages %}{{ 'assistant' if m.role == 'assistant' else 'human' }}: {{ m.content }} <sep> {% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)
VOCABULARY = byte_vocabulary(["<|turn|>"], ["<tool_response>", "</think>"])


def user(content):
    return {"role": "user", "content": content}


def markers_in(tokens):
    return [VOCABULARY.piece(token).decode() for token in tokens if token >= 256]


@pytest.mark.parametrize(("start", "adds_bos", "count"), [(1, True, 1), (1, False, 1), (0, True, 1), (0, False, 0)])
def test_there_is_one_bos_wherever_the_model_expects_one(start, adds_bos, count):
    vocabulary = byte_vocabulary(["<|turn|>"], adds_bos=adds_bos)
    tokens = Prompter(vocabulary, "{{ bos_token }}" * start + TURNS).encode("<s>Hi")
    assert tokens.count(vocabulary.bos_token) == tokens[:1].count(vocabulary.bos_token) == count


def test_a_raw_prompt_gets_the_bos_and_no_marker():
    vocabulary = byte_vocabulary(adds_bos=True)
    assert Prompter(vocabulary, TURNS).encode_raw("<s>a") == [vocabulary.bos_token, *b"<s>a"]


def test_the_real_model_gets_the_tokens_that_llama_cpp_python_gives(model_path, smol):
    import llama_cpp
    from llama_cpp.llama_chat_format import Jinja2ChatFormatter

    stock = llama_cpp.Llama(str(model_path), vocab_only=True, verbose=False)
    source = stock.metadata["tokenizer.chat_template"]
    messages = [user("Is 3 < 4?\n"), {"role": "assistant", "content": " Yes <"}, user("Ünd 日本?")]
    expected = Jinja2ChatFormatter(source, "<|im_end|>", "<|im_start|>")(messages=messages).prompt
    prompter = Prompter(smol, source)
    assert prompter.render(messages) == expected
    assert prompter.encode(messages) == stock.tokenize(expected.encode(), add_bos=False, special=True)
    assert prompter.stop == ()


PIECES = st.sampled_from(["<", "|turn|>", "<|turn|>", "<|tu", "rn|>", "</s>", "/s>", "<tool_response>", " ", "a", '"'])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.lists(PIECES, max_size=4).map("".join), min_size=4, max_size=4), st.sampled_from(["trim", "tojson"]))
def test_no_input_becomes_a_marker_however_the_template_joins_it(texts, change):
    source = f"<|turn|>{{% for m in messages %}}{{{{ m.content | {change} }}}}{{% endfor %}}{{{{ tools }}}}</s>"
    prompter = Prompter(VOCABULARY, source)
    arguments = {"messages": [user(texts[0]), user(texts[1])], "tools": [{texts[2]: texts[2]}], "prefill": texts[3]}
    tokens = prompter.encode(**arguments)
    assert markers_in(tokens) == ["<|turn|>", "</s>"]
    assert VOCABULARY.decode(tokens, special=True) == prompter.render(**arguments)


@pytest.mark.parametrize(
    ("template", "stop"),
    [
        (HUMAN, ("<sep>",)),
        (ChatTemplate(HUMAN, stop="<sep> human:"), ("<sep> human:",)),
        (None, ("\nUser:",)),
        (TURNS, ()),
        ("{% for m in messages %}{{ m.content }}<|turn|>\n{% endfor %}", ("<|turn|>",)),
    ],
)
def test_a_turn_that_no_end_token_ends_has_a_stop_text(template, stop):
    assert Prompter(VOCABULARY, template).stop == stop


@pytest.mark.parametrize(
    "treatment", ["{{ raise_exception('no system') }}", "{% continue %}"], ids=["refuses", "drops"]
)
def test_a_system_message_reaches_a_model_without_that_role(treatment):
    source = "{% for m in messages %}{% if m.role == 'system' %}" + treatment + "{% endif %}[{{m.content}}]{% endfor %}"
    assert Prompter(VOCABULARY, source).render(with_system("Hi", "Be brief.")) == "[Be brief.\n\nHi]"


def test_roles_are_made_to_alternate_only_where_the_template_insists():
    strict = "{% for m in messages %}{% if loop.index == 2 %}{{ raise_exception('alternate') }}{% endif %}{% endfor %}"
    assert Prompter(VOCABULARY, TURNS).render([user("a"), user("b")]).count("user") == 2
    assert Prompter(VOCABULARY, strict + TURNS).render([user("a"), user("b")]) == "<|turn|>user: a\n\nb</s>"


def test_a_prefill_follows_the_closed_thinking():
    prompter = Prompter(VOCABULARY, TURNS + PROMPT + "<think>")
    assert prompter.render("Hi", prefill="Well").endswith("assistant:<think></think>Well")
    assert markers_in(prompter.encode("Hi", prefill="</think>")).count("</think>") == 1


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{{ messages.__class__.__mro__ }}", "unsafe"),
        ("{{ messages }}{{ raise_exception.__globals__.keys() }}", "unsafe"),
        ("{{ messages }}\n{% if %}", "line 2"),
        ("{{ messages }}{{ raise_exception('Only French') }}", "Only French"),
        ("chatml", "Jinja text"),
    ],
)
def test_a_template_is_sandboxed_and_its_faults_are_named(source, cause):
    with pytest.raises(UsageError, match=cause):
        Prompter(VOCABULARY, source).encode("Hi")


def test_a_template_cannot_change_the_callers_messages():
    messages = [user("a")]
    Prompter(VOCABULARY, "{{ messages.pop().clear() }}").render(messages)
    assert messages == [user("a")]


def test_messages_are_put_in_one_shape():
    calls = [{"id": name, "function": {"name": name, "arguments": '{"a": 1}'}} for name in "fg"]
    _, _, assistant, result = as_messages(
        [
            {"role": "developer", "content": [{"type": "text", "text": "Hi"}]},
            user("?"),
            {"role": "assistant", "content": None, "tool_calls": calls},
            {"role": "tool", "tool_call_id": "g", "content": "2"},
        ]
    )
    assert assistant["content"] == ""
    assert assistant["tool_calls"][1]["function"] == {"name": "g", "arguments": {"a": 1}}
    assert (result["name"], result["tool_call_id"]) == ("g", assistant["tool_calls"][1]["id"])


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([], "one or more messages"),
        (["Hi"], r"messages\[0\] must be a dict"),
        ([{"role": "user<|turn|>", "content": ""}], "the roles are"),
        ([{"role": "user"}], "no content"),
        ([user([{"type": "image_url"}])], "not text"),
        ([{"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": "{"}}]}], "not valid JSON"),
    ],
)
def test_a_bad_message_is_named(messages, cause):
    with pytest.raises(UsageError, match=cause):
        as_messages(messages)


def exchange(*answered):
    calls = [{"id": city, "function": {"name": "weather", "arguments": {"city": city}}} for city in ("Oslo", "Rome")]
    results = [{"role": "tool", "tool_call_id": city, "content": f"In {city}"} for city in answered]
    return as_messages([{"role": "assistant", "tool_calls": calls}, *results])


def test_results_are_put_in_the_order_of_their_calls():
    assert exchange("Rome", "Oslo") == exchange("Oslo", "Rome")


def test_a_result_that_could_belong_to_either_call_is_refused():
    with pytest.raises(UsageError, match=r"messages\[1\] answers the call 'Bern'"):
        exchange("Bern", "Oslo")
