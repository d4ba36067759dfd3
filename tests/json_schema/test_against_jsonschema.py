"""Random schemas, judged by jsonschema in both directions."""

import json
import random

import pytest

from structgen.errors import GrammarError
from structgen.frontends.json_schema import Fate, JsonSchema
from tests.json_schema.judges import judge, parser_of, random_text, validates
from tests.json_schema.random_schemas import random_schema, random_value


@pytest.mark.parametrize("first_seed", range(0, 400, 50))
def test_random_schemas(first_seed):
    for seed in range(first_seed, first_seed + 50):
        chance = random.Random(seed)
        source = random_schema(chance, 1 + seed % 3)
        is_valid = judge(source)
        values = [random_value(chance) for _ in range(40)]
        try:
            schema = JsonSchema(source)
        except GrammarError as error:
            assert "unsatisfiable" in str(error)
            assert not any(map(is_valid, values)), source
            continue
        parser = parser_of(schema)
        for value in values:
            verdicts = parser.matches(json.dumps(value, ensure_ascii=False)), validates(schema, value)
            assert verdicts == (is_valid(value),) * 2, (source, value)
        if any(entry.fate is Fate.CHECKED for entry in schema.report):
            continue  # a random text may run into what the masks cannot foresee
        for drawn_from in [parser, parser_of(schema, generation=True)] * 2:
            text = random_text(drawn_from, chance)
            assert is_valid(json.loads(text)) and parser.matches(text), (source, text)
