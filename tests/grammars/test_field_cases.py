"""Model-labelled cases, each suggested by the public bug report that it links."""

import json
from pathlib import Path

import pytest

from structgen import Grammar, Matcher, TokenError

CASES = list(map(json.loads, Path(__file__).with_name("field_cases.jsonl").read_text("utf-8").splitlines()))


def passes_the_masks(grammar, vocabulary, text):
    matcher = Matcher(grammar, vocabulary)
    try:
        for token in vocabulary.spell(text.encode(), []):
            allowed = token in matcher.allowed_tokens()
            matcher.accept_token(token)
            assert allowed
    except TokenError:
        assert not allowed
        return False
    return matcher.is_complete


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_field_case(case, tiny_vocabulary):
    grammar = getattr(Grammar, f"from_{case['kind']}")(case["source"])
    texts = case["accept"] + case["reject"]
    assert [text for text in texts if grammar.matches(text)] == case["accept"]
    assert [text for text in texts if passes_the_masks(grammar, tiny_vocabulary, text)] == case["accept"]
