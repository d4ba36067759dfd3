import dataclasses
import json
import random
import re

import jsonschema
import numpy as np
import pytest

from structgen.engine import Matcher, TokenTable
from structgen.errors import DeadEndError, ModelError, TokenError, UsageError
from structgen.grammar import Grammar
from structgen.runtime import ContextOverflowError, Origin
from structgen.runtime.folding import join_opening
from structgen.tasks.generation import TruncatedError
from structgen.tasks.generation.results import read_result

ORDER = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "count": {"type": "integer"},
        "tags": {"type": "array", "items": {"type": "string"}, "minItems": 1, "uniqueItems": True},
        "paid": {"type": "boolean"},
    },
    "required": ["name", "count", "tags", "paid"],
}
ANSWER = '{"name": "Zoé 日本 🌕", "count": 1200, "tags": ["ab", "ba"], "paid": true}'


def schema(source):
    return Grammar.from_json_schema(source, generation=True, whitespace="spaced")


def test_forced_tokens_save_passes_and_change_no_text(rig):
    forcing, plain = (rig(ANSWER).run(grammar=schema(ORDER), force_tokens=on, drafts=False) for on in (True, False))
    assert forcing.text == plain.text == ANSWER and forcing.finish_reason == "stop"
    assert plain.usage.passes - forcing.usage.passes == forcing.usage.forced_tokens > 10


def test_a_choice_and_its_forced_text_are_respelt_together(rig):
    grammar = Grammar.from_regex("abc!|z")
    completion = rig().run(grammar=grammar, hook=lambda step: ord("a"))
    assert [(token.piece, token.origin) for token in completion.tokens] == [(b"abc", "sampled"), (b"!", "forced")]


def test_a_certain_quote_joins_the_token_before_it(rig, tiny_vocabulary):
    def hook(step):
        return None if step.tokens else tiny_vocabulary.pieces.index(b'":')

    completion = rig().run(grammar=Grammar.from_regex('x|":"[ab]+"'), hook=hook, max_tokens=4)
    assert completion.tokens[0].piece == b'":"'


@pytest.mark.parametrize("start", ["", "x"])
def test_an_opening_brace_is_chosen_together_with_what_follows(rig, tiny_vocabulary, start):
    row = np.zeros(len(tiny_vocabulary), np.float32)
    for piece, logit in {b"{": 20, b'{"': 9, b"{}": 13, b"}": 15}.items():
        row[tiny_vocabulary.pieces.index(piece)] = logit
    completion = rig(lambda tokens: row.copy()).run(grammar=Grammar.from_regex(start + r'\{("k")?\}'))
    opening = completion.tokens[len(start)]
    assert completion.text == start + '{"k"}' and opening.piece == b'{"' and not opening.overruled
    assert opening.logprob == pytest.approx(-np.log1p(np.exp(-7)), abs=1e-4)
    assert opening.raw_logprob > -0.01


def test_a_list_may_stay_empty_where_no_token_spells_that():
    vocabulary = TokenTable([b"[", b"]", b'"', b'["', b"<end>"], end_tokens=[4])
    logits = np.array([9, -np.inf, -np.inf, 1, -np.inf], np.float32)
    join_opening(logits, logits.copy(), Matcher(Grammar.from_regex(r'\[("")?\]'), vocabulary), vocabulary)
    assert logits.argmax() == 0


def test_an_output_with_no_choice_needs_no_pass(rig):
    one = rig()
    assert one.run(grammar=Grammar.literal("only this")).text == "only this"
    assert not one.context.passes


def test_drafts_from_the_prompt_save_passes(rig):
    text = "the quick brown fox jumps over the lazy dog"
    drafted, plain = (rig(text).run(text.encode() + b">", drafts=on) for on in (True, False))
    assert drafted.text == plain.text == text
    assert drafted.usage.passes < plain.usage.passes / 2 and drafted.usage.drafted_tokens > 20


def test_drafts_change_no_chunk_of_a_stream(rig):
    text = "the quick brown fox"
    drafted, plain = (rig(text).submit(text.encode() + b">", drafts=on) for on in (True, False))
    assert [chunk.text for chunk in drafted] == [chunk.text for chunk in plain]
    assert drafted.result().usage.drafted_tokens > 5


@pytest.mark.parametrize("seed", range(8))
def test_drafts_change_no_sample(rig, seed):
    grammar, calls = Grammar.from_regex("(abc, |abd; |ba ){30}"), {True: [], False: []}
    drafted, plain = (
        rig().run(
            grammar=grammar, temperature=2, seed=seed, drafts=on, hook=lambda step, on=on: calls[on].append(step.text)
        )
        for on in (True, False)
    )
    assert [token.id for token in drafted.tokens] == [token.id for token in plain.tokens]
    assert calls[True] == calls[False] and drafted.usage.drafted_tokens


def test_the_answer_is_valid_at_every_limit_and_says_so(rig):
    one, grammar = rig(ANSWER), schema(ORDER)
    needed, truth = one.run(grammar=grammar).usage.completion_tokens, json.loads(ANSWER)
    least = len(one.request(grammar=grammar).matcher.completion())
    for limit in range(least, needed):
        result = read_result(one.run(grammar=grammar, max_tokens=limit), grammar)
        jsonschema.validate(result.value, ORDER)
        assert result.finish_reason == "length" and len(result.tokens) <= limit
        assert {key for key in truth if result.value[key] != truth[key]} <= {
            path[0] for path in result.cut_fields if path
        }
        assert ANSWER.startswith(result.text[: result.completion.steered_from])
        with pytest.raises(TruncatedError) as caught:
            result.require_finished()
        assert caught.value.result is result
    assert one.run(grammar=grammar, max_tokens=needed).finish_reason == "stop"
    with pytest.raises(UsageError, match=f"too small.* {least} tokens"):
        one.submit(grammar=grammar, max_tokens=least - 1)


@pytest.mark.parametrize("seed", range(25))
def test_a_model_that_babbles_is_valid_at_the_limit(rig, seed):
    limit = random.Random(seed).randint(45, 120)
    completion = rig().run(grammar=schema(ORDER), temperature=3, seed=seed, max_tokens=limit)
    jsonschema.validate(json.loads(completion.text), ORDER)
    assert len(completion.tokens) <= limit


def test_the_context_is_a_limit_too(rig):
    one = rig(ANSWER, size=52)
    completion = one.run(b"a long prompt>", schema(ORDER))
    assert completion.finish_reason == "length" and completion.usage.total_tokens <= 52
    jsonschema.validate(json.loads(completion.text), ORDER)
    with pytest.raises(ContextOverflowError):
        one.submit(b"a" * 50, schema(ORDER))


def test_a_number_that_the_limit_ended_is_cut(rig):
    grammar = schema({"type": "array", "items": {"type": "integer"}})
    result = read_result(rig("[7, 3456789]").run(grammar=grammar, max_tokens=8), grammar)
    assert result.value == [7, 345] and result.cut_fields == ((1,),)
    assert (result.fields[0,].cut, result.fields[1,].probability) == (False, 0)


@pytest.mark.parametrize("limit", range(1, 40, 3))
def test_without_steering_a_cut_answer_has_no_value(rig, limit):
    result = read_result(rig(ANSWER).run(grammar=schema(ORDER), max_tokens=limit, steer=False), schema(ORDER))
    assert (result.value, result.finish_reason, result.usage.completion_tokens) == (None, "length", limit)
    assert result.cut_fields


@pytest.mark.parametrize(
    ("pattern", "wish"),
    [(r"\[(word;)+\] [xy]", "[" + "word;" * 150), (r"\d+ [xy]", str(7**700)), (r"a\s+[xy]", "a" + " \t\n \t\t" * 99)],
    ids=["items", "digits", "whitespace"],
)
def test_endless_runs_are_ended_and_reported(rig, pattern, wish):
    completion = rig(wish).run(grammar=Grammar.from_regex(pattern), max_tokens=500)
    assert re.fullmatch(pattern, completion.text) and len(completion.tokens) < 70
    assert completion.finish_reason == "length" and completion.curbed


def test_the_model_carries_on_after_a_curbed_list(rig):
    grammar = schema(
        {"properties": {"a": {"items": {"const": "xyz"}, "type": "array"}, "b": {}}, "required": ["a", "b"]}
    )
    wish = '{"a": [' + '"xyz", ' * 99
    result = read_result(rig(wish).run(grammar=grammar, max_tokens=150), grammar)
    assert set(result.value["a"]) == {"xyz"} and len(result.value["a"]) < 15 and ("a",) in result.cut_fields
    origins = [token.origin for token in result.tokens]
    assert Origin.SAMPLED in origins[origins.index(Origin.STEERED) :]


def test_runs_that_are_demanded_or_copied_are_left_alone(rig):
    wish = "xy;" * 40
    assert rig(wish).run(grammar=Grammar.from_regex("([xz]y;){40}")).finish_reason == "stop"
    assert rig(wish).run(wish.encode() + b">", Grammar.from_regex("([xz]y;)+")).text == wish
    assert rig(wish).run(grammar=Grammar.from_regex("([xz]y;)+"), curb_runs=False).text == wish


@pytest.mark.parametrize("which", [0, 1])
def test_every_end_token_ends_the_answer_but_only_a_complete_one(rig, tiny_vocabulary, which):
    row = np.zeros(len(tiny_vocabulary), np.float32)
    row[sorted(tiny_vocabulary.end_tokens)[which]] = 9
    completion = rig(lambda tokens: row.copy()).run(grammar=Grammar.from_regex("[xy]{3,9}"))
    assert (completion.text, completion.finish_reason) == ("xxx", "stop")
    assert all(token.overruled for token in completion.tokens)
    assert completion.tokens[0].logprob == pytest.approx(np.log(1 / 2)) and completion.tokens[0].raw_logprob < -9


def test_chunks_are_whole_characters_and_join_to_the_text(rig):
    job = rig(b"\xf0\x9f\x8c\x8d ok \xa9 \xe2\x82\xac \xe2\x82").submit()
    assert "".join(chunk.text for chunk in job) == job.result().text == "🌍 ok \ufffd € \ufffd"
    assert tuple(token for chunk in job for token in chunk.tokens) == job.result().tokens


@pytest.mark.parametrize("seed", range(30))
def test_a_stop_text_never_leaks(rig, seed):
    chance = random.Random(seed)
    text, stop = ("".join(chance.choices("abé", k=length)) for length in (40, chance.randint(1, 5)))
    job = rig(text).submit(stop=[stop, "never"], drafts=False)
    assert "".join(chunk.text for chunk in job) == job.result().text == text.partition(stop)[0]
    assert (job.result().finish_reason, job.result().stop_text) == ("stop", stop if stop in text else None)


def test_held_text_is_released_once_it_cannot_be_a_stop(rig):
    assert [chunk.text for chunk in rig("x<sy<s").submit(stop="<sep", drafts=False)] == ["x", "<sy", "<s"]


def test_a_stop_text_cannot_leave_the_grammar_unfinished(rig):
    completion = rig("(a;b);(c)").run(grammar=Grammar.from_regex(r"(\([a-c;]+\);?)+"), stop=";")
    assert (completion.text, completion.stop_text) == ("(a;b)", ";")


def test_a_hook_may_edit_pick_or_force(rig):
    def hook(step):
        step.logits[ord("x")] = 99
        return {1: ord("y"), 2: list(b"zz")}.get(len(step.tokens))

    completion = rig().run(grammar=Grammar.from_regex("[x-z]{6}"), hook=hook, prefix=[])
    assert completion.text == "xyzzxx"
    assert [token.origin for token in completion.tokens[1:3]] == [Origin.SAMPLED, Origin.FORCED]


@pytest.mark.parametrize(
    ("hook", "error"),
    [
        (lambda step: ord("q"), TokenError),
        (lambda step: [ord("q")], TokenError),
        (lambda step: 10**6, UsageError),
        (lambda step: step.logits.fill(-np.inf), DeadEndError),
    ],
)
def test_a_hook_cannot_break_the_grammar(rig, hook, error):
    with pytest.raises(error):
        rig().run(grammar=Grammar.from_regex("[xy]"), hook=hook)


def test_a_prefix_begins_the_answer(rig):
    completion = rig("xxxx").run(grammar=Grammar.from_regex("[xy]{4}"), prefix=list(b"yy"))
    assert (completion.text, completion.usage.forced_tokens) == ("yyxx", 2)


def test_logits_that_are_not_numbers_are_an_error(rig, tiny_vocabulary):
    with pytest.raises(ModelError, match="not numbers"):
        rig(lambda tokens: np.full(len(tiny_vocabulary), np.nan, np.float32)).run()


@pytest.mark.parametrize("can_rewind", [True, False])
def test_guidance_moves_away_from_the_negative_prompt(rig, can_rewind):
    one, prompt, negative, answer = rig(can_rewind=can_rewind), list(b"p" * 150), list(b"n" * 90), []
    for _ in range(12):
        good, bad = (one.context.logits(start + answer) for start in (prompt, negative))
        good, bad = good - np.logaddexp.reduce(good), bad - np.logaddexp.reduce(bad)
        answer.append(int((bad + 2.5 * (good - bad)).argmax()))
    completion = one.run(prompt, negative_prompt=negative, guidance_scale=2.5, max_tokens=12)
    assert [token.id for token in completion.tokens] == answer


def test_alternatives_are_allowed_tokens_best_first(rig):
    [token] = rig().run(grammar=Grammar.from_regex("[xyz]"), logprobs=5).tokens
    assert token.alternatives[0] == (token.id, pytest.approx(token.logprob))
    assert sorted(other for other, _ in token.alternatives) == list(b"xyz")
    assert sum(np.exp(logprob) for _, logprob in token.alternatives) == pytest.approx(1)


def test_giving_up_ends_the_answer_as_a_limit_would(rig):
    one = rig("(xxxxxx)")
    request = one.request(grammar=Grammar.from_regex(r"\([xy]*\)"), drafts=False)
    completion = one.scheduler.submit(dataclasses.replace(request, give_up=lambda tokens: len(tokens) > 2)).result()
    assert (completion.text, completion.finish_reason, completion.steered_from) == ("(xx)", "length", 3)


def test_endless_nesting_is_unwound_at_once(rig):
    grammar = Grammar.from_gbnf('root ::= tree " " [xy]\ntree ::= "(" [ab] tree? ")"')
    completion = rig("(a" * 300).run(grammar=grammar, max_tokens=900, drafts=False)
    assert grammar.matches(completion.text) and completion.curbed and completion.usage.passes < 55
    assert completion.tokens[-1].origin is Origin.SAMPLED


def test_a_compact_answer_is_drafted_from_an_indented_prompt(rig):
    data = {letter: [index, {letter: index}] for index, letter in enumerate("klmnopqrs")}
    compact, grammar = json.dumps(data, separators=(",", ":")), Grammar.from_json_schema({}, whitespace="compact")
    completion = rig(compact).run(json.dumps(data, indent=1).encode() + b">", grammar)
    assert completion.text == compact and completion.usage.passes < len(completion.tokens) / 4


def test_a_grammar_that_names_tokens_gives_its_text(rig, tiny_vocabulary):
    grammar = Grammar.from_gbnf(f"root ::= [xy] <[{tiny_vocabulary.pieces.index(b'<start>')}]>")
    assert read_result(rig("x<start>").run(grammar=grammar), grammar).value == "x<start>"
