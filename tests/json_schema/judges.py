"""jsonschema as the judge, and texts drawn at random from a grammar."""

import json
from fractions import Fraction
from types import SimpleNamespace

import jsonschema

from structgen.engine import Matcher, Parser, TokenTable
from structgen.frontends.json_schema import JsonSchema, ValidationError

END = 256
BYTES = TokenTable([bytes([byte]) for byte in range(256)] + [b"<end>"], [END], [END])
_LIKELY = set(b'abcz0123459.-e"{}[],:tfn')


def _decimal_multiple(validator, step, instance, schema):
    if validator.is_type(instance, "number") and Fraction(str(instance)) % Fraction(str(step)):
        yield jsonschema.ValidationError("not a multiple")


def judge(schema):
    """jsonschema's verdict on a value, with multipleOf in decimals."""
    draft = jsonschema.validators.validator_for(schema)
    return jsonschema.validators.extend(draft, {"multipleOf": _decimal_multiple})(schema).is_valid


def parser_of(schema, **options):
    return Parser((schema if isinstance(schema, JsonSchema) else JsonSchema(schema)).lower(**options))


def matcher_of(parser, start=""):
    matcher = Matcher(SimpleNamespace(parser=parser), BYTES)
    for byte in start.encode():
        matcher.accept_token(byte)
    return matcher


def next_characters(parser, start):
    return {chr(token) for token in matcher_of(parser, start).allowed_tokens() if token < 128}


def random_text(parser, chance, steps=30):
    """Random bytes under the mask, then the shortest way to the end."""
    matcher = matcher_of(parser)
    for _ in range(chance.randrange(steps)):
        allowed = [int(token) for token in matcher.allowed_tokens()]
        assert allowed, f"dead end after {bytes(matcher.tokens)!r}"
        likely = [token for token in allowed if token in _LIKELY]
        token = chance.choice(likely if likely and chance.random() < 0.95 else allowed)
        if token == END:
            return bytes(matcher.tokens[:]).decode()
        matcher.accept_token(token)
    return bytes([*matcher.tokens, *matcher.completion()]).decode()


def validates(schema, value):
    try:
        schema.validate(value)
    except ValidationError:
        return False
    return True


def assert_language(source, valid=(), invalid=(), **options):
    """Both the masks and the validator accept exactly the valid values."""
    schema = source if isinstance(source, JsonSchema) else JsonSchema(source)
    parser = parser_of(schema, **options)
    for values, wanted in (valid, True), (invalid, False):
        for value in values:
            assert parser.matches(json.dumps(value, ensure_ascii=False)) == wanted, value
            assert validates(schema, value) == wanted, value
