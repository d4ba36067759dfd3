"""The items of each task, and how answers to them are scored."""

import json
import lzma
import random
from dataclasses import dataclass
from fractions import Fraction

import jsonschema
import referencing

FILES = {"extract": "extraction.jsonl.xz", "call": "calls.jsonl.xz", "json": "maskbench.jsonl.xz"}
FORMATS = jsonschema.FormatChecker(["date", "ipv4", "ipv6", "uuid"])
EXAMPLE = "Write a realistic example."


@dataclass
class Cut:
    """An answer that the token limit ended. It may be valid, but it scores nothing."""

    value: object


def load(args):
    with lzma.open(args.data / FILES[args.task], "rt", encoding="utf-8") as lines:
        rows = list(lines)
    random.Random(args.seed).shuffle(rows)
    items = []
    for item in map(json.loads, rows):
        # A schema must fit the prompt, and have a known answer that fits the token limit.
        short = [test for test in item.get("tests", []) if test["valid"] and len(json.dumps(test["data"])) < 400]
        if args.only in item["name"] and (args.task != "json" or (short and len(json.dumps(item["schema"])) < 1500)):
            items.append(item)
            if len(items) == args.sample:
                break
    # People extract many texts with one schema, so those stand together.
    return sorted(items, key=lambda item: item["schema"]["title"]) if args.task == "extract" else items


def plain_request(task, item):
    """(messages, schema, temperature): what a careful user sends to a JSON-Schema-only engine."""
    if task == "call":
        functions = [tool["function"] for tool in item["tools"]]
        system = (
            "Call the functions that answer the user's request. Reply with a JSON array of "
            '{"name": ..., "arguments": ...} objects, or [] if no function fits.\nFunctions: '
        ) + json.dumps(functions)
        calls = [
            {
                "type": "object",
                "properties": {"name": {"const": function["name"]}, "arguments": function["parameters"]},
                "required": ["name", "arguments"],
                "additionalProperties": False,
            }
            for function in functions
        ]
        schema = {"type": "array", "items": {"anyOf": calls}, "maxItems": 8}
        return [{"role": "system", "content": system}, *item["messages"]], schema, 0.0
    lead = "Extract the facts from the user's text. Leave out fields that it does not mention. " * (task == "extract")
    system = f"{lead}Reply with JSON that follows this schema: {json.dumps(item['schema'])}"
    messages = [{"role": "system", "content": system}, {"role": "user", "content": item.get("text", EXAMPLE)}]
    return messages, item["schema"], 0.7 * (task == "json")


def multiple_of(validator, step, instance, schema):
    """In floats, 19.99 is no multiple of 0.01."""
    if validator.is_type(instance, "number") and Fraction(str(instance)) % Fraction(str(step)):
        yield jsonschema.ValidationError(f"{instance} is not a multiple of {step}")


def conforms(schema, instance):
    draft = jsonschema.validators.validator_for(schema)

    def nullable_type(validator, types, instance, schema):
        if instance is not None or schema.get("nullable") is not True:
            yield from draft.VALIDATORS["type"](validator, types, instance, schema)

    judge = jsonschema.validators.extend(draft, {"multipleOf": multiple_of, "type": nullable_type})
    if isinstance(schema, dict):  # a reference back to a root with $schema would drop the changes above
        schema = {key: value for key, value in schema.items() if key != "$schema"}
    return judge(schema, registry=referencing.Registry(), format_checker=FORMATS).is_valid(instance)


def is_valid(task, item, answer):
    if isinstance(answer, Exception):
        return False
    return conforms(plain_request(task, item)[1], answer.value if isinstance(answer, Cut) else answer)


def same(value, wanted):
    """BFCL's rule: strings match without case, spaces or light punctuation; objects list their choices."""
    if isinstance(wanted, dict) and isinstance(value, dict):
        choices = {key: options if isinstance(options, list) else [options] for key, options in wanted.items()}
        return value.keys() <= choices.keys() and all(
            any(same(value[key], option) for option in options) if key in value else "" in options
            for key, options in choices.items()
        )
    if isinstance(wanted, list) and isinstance(value, list):
        return len(value) == len(wanted) and all(map(same, value, wanted))
    if isinstance(wanted, str) and isinstance(value, str):
        drop = str.maketrans("", "", " ,./-_*^")
        return value.lower().translate(drop) == wanted.lower().translate(drop)
    return value == wanted


def calls_match(calls, wanted):
    if not calls or not wanted:
        return not calls and not wanted
    return any(
        call["name"] == wanted[0]["name"]
        and same(call["arguments"], wanted[0]["arguments"])
        and calls_match(calls[:index] + calls[index + 1 :], wanted[1:])
        for index, call in enumerate(calls)
    )


def score(task, items, answers, valid):
    valid = [ok and not isinstance(answer, Cut) for answer, ok in zip(answers, valid, strict=True)]
    if task == "json":
        return 100 * sum(valid) / len(items)
    if task == "call":
        return (
            100
            * sum(ok and calls_match(a, i["expected"]) for i, a, ok in zip(items, answers, valid, strict=True))
            / len(items)
        )
    right = total = 0
    for item, answer, ok in zip(items, answers, valid, strict=True):
        given = {(key, value.strip().lower()) for key, value in answer.items() if value.strip()} if ok else set()
        wanted = {(key, value.lower()) for key, value in item["expected"].items()}
        right, total = right + len(given & wanted), total + len(given) + len(wanted)
    return 200 * right / total


def count_values(answer):
    if isinstance(answer, (dict, list)):
        return sum(map(count_values, answer.values() if isinstance(answer, dict) else answer))
    return answer is not None and not isinstance(answer, (Exception, Cut))
