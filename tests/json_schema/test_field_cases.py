"""Model-labelled cases, each suggested by the public bug report that it links."""

import json
from pathlib import Path

import pytest

from structgen.errors import TokenError
from tests.json_schema.judges import matcher_of, parser_of

CASES = [json.loads(line) for line in Path(__file__).with_name("field_cases.jsonl").read_text("utf-8").splitlines()]


def is_completed(parser, text):
    try:
        return matcher_of(parser, text).is_complete
    except TokenError:
        return False


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_field_case(case):
    parser = parser_of(case["source"])
    for text in case["accept"] + case["reject"]:
        assert parser.matches(text) == is_completed(parser, text) == (text in case["accept"]), text
