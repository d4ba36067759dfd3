"""Seeded random schemas and values over a small alphabet, so that the two often meet."""

NAMES = ["a", "b", "ab", "c"]
STRINGS = [*NAMES, "", "abc", "ba", "1", 'é"']
NUMBERS = [-12, -3, -1, 0, 1, 2, 3, 4, 6, 10, 25, -0.5, 0.25, 0.3, 1.5, 2.75]
PATTERNS = ["^a", "b$", "b", "^[a-c]+$", "^.?$", "^(a|b)$", "[0-9]"]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]


def random_value(chance, depth=2):
    kind = chance.choice(["constant", "number", "string", *["array", "object"] * depth])
    if kind == "array":
        return [random_value(chance, depth - 1) for _ in range(chance.randrange(4))]
    if kind == "object":
        return {name: random_value(chance, depth - 1) for name in chance.sample([*NAMES, "z"], chance.randrange(4))}
    return chance.choice({"constant": [None, True, False], "number": NUMBERS, "string": STRINGS}[kind])


def random_schema(chance, depth=3, topic=None, inside=False):
    """Subschemas for one value keep to one topic, so that their keywords interact."""
    if chance.random() < 0.06:
        return chance.random() < 0.7
    if inside and chance.random() < 0.06:
        return {"$ref": "#"}
    topic = topic or chance.choice(["number", "string", *["array", "object", "object"] * (depth > 0)])

    def same():
        return random_schema(chance, depth - 1, topic)

    def inner():
        return random_schema(chance, min(depth - 1, 1), inside=True)

    def some(make):
        return [make() for _ in range(chance.randint(1, 3))]

    def named(names, make):
        return {name: make() for name in chance.sample(names, chance.randint(1, 2))}

    def count():
        return chance.randrange(4)

    def names():
        return chance.sample(NAMES, chance.randint(1, 2))

    keywords = {
        "type": lambda: chance.choice(
            [topic, topic, chance.sample(TYPES, 3), "integer" if topic == "number" else topic]
        )
    }
    if topic in ("number", "string") or chance.random() < 0.2:
        keywords |= {"enum": lambda: some(lambda: random_value(chance, 1)), "const": lambda: random_value(chance, 1)}
    if topic == "number":
        bounds = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]
        keywords |= dict.fromkeys(bounds, lambda: chance.choice(NUMBERS))
        keywords["multipleOf"] = lambda: chance.choice([1, 2, 3, 10, 0.5, 0.25, 0.1, 1.5])
    elif topic == "string":
        keywords |= {"minLength": count, "maxLength": count, "pattern": lambda: chance.choice(PATTERNS)}
    elif topic == "array":
        keywords |= dict.fromkeys(["minItems", "maxItems", "minContains", "maxContains"], count)
        keywords["uniqueItems"] = lambda: True
        if depth >= 0:
            keywords |= dict.fromkeys(["items", "contains", "unevaluatedItems"], inner)
            keywords["prefixItems"] = lambda: some(inner)
    else:
        keywords |= {"minProperties": count, "maxProperties": count, "required": names}
        keywords["dependentRequired"] = lambda: named(NAMES, names)
        keywords["propertyNames"] = lambda: random_schema(chance, 0, "string")
        keywords["properties"] = lambda: named(NAMES, inner)
        keywords["patternProperties"] = lambda: named(PATTERNS, inner)
        keywords |= dict.fromkeys(
            ["additionalProperties", "unevaluatedProperties"], lambda: chance.random() < 0.5 and inner()
        )
        if depth > 0:
            keywords["dependentSchemas"] = lambda: named(NAMES, same)
    schema = {word: keywords[word]() for word in chance.sample(list(keywords), chance.randint(1, 3))}
    if depth > 0 and chance.random() < 0.6:
        word = chance.choice(["allOf", "anyOf", "oneOf", "not", "if"])
        if word == "if":
            schema |= {part: same() for part in ["if", *chance.sample(["then", "else"], chance.randint(1, 2))]}
        else:
            schema[word] = same() if word == "not" else some(same)
    return schema
