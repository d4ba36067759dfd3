"""What an object shape says of its keys alone."""

from collections.abc import Iterable

from structgen.frontends.json_schema.shapes import IMPOSSIBLE, ObjectShape


def named_keys(shape: ObjectShape) -> list[str]:
    """Every key that the shape singles out. Its rules treat all other keys by their patterns alone."""
    names = [*shape.properties, *shape.required]
    for rule in shape.rules:
        if rule.other_than is not shape.properties:
            names += rule.other_than
    for pair in shape.needs:
        names += pair
    return names if len(names) == len(shape.properties) else list(dict.fromkeys(names))


def is_closed(shape: ObjectShape) -> bool:
    """Whether a rule forbids every key that it does not name."""
    return any(rule.value is IMPOSSIBLE and rule.pattern is None and not rule.unmatched for rule in shape.rules)


def required_names(shape: ObjectShape) -> list[str]:
    """The required keys, and those that they need."""
    return reached(shape.required, shape.needs) if shape.needs else list(shape.required)


def reached(start: Iterable[str], links: Iterable[tuple[str, str]]) -> list[str]:
    """These names, then all that the links lead to from them."""
    onward: dict[str, list[str]] = {}
    for source, target in links:
        onward.setdefault(source, []).append(target)
    names = list(start)
    for name in names:
        names += onward.pop(name, ())
    return list(dict.fromkeys(names))
