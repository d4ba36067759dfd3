"""Names for exported rules: unique, in llama.cpp's letters, and as telling as the source allows."""

import re
from collections import Counter

from structgen.emit.rules import PlainRule, atom_of, reachable

_LONGEST_NAME = 40
_MOST_WORDS = 3
_MARKS = {",": "comma", ":": "colon", '"': "quote", "{": "open", "}": "close", "[": "begin", "]": "end", ".": "dot"}


def unique_names(rules: list[PlainRule]) -> dict[PlainRule, str]:
    """The first rule is the root; then the named ones choose before the others."""
    stems: dict[PlainRule, str] = {}
    for rule in reachable(rules[0]):
        stem = _described(rule, stems) if rule.is_shared and not rule.is_named and len(rule.options) == 1 else ""
        stems[rule] = re.sub(r"[^A-Za-z0-9]+", "-", stem or rule.name)[-_LONGEST_NAME:].strip("-") or "rule"
    names, taken = {rules[0]: "root"}, {"root"}
    numbers: Counter[str] = Counter()
    for rule in sorted(rules[1:], key=lambda rule: not rule.is_named):
        name = stem = stems[rule]
        while name in taken:
            numbers[stem] += 1
            name = f"{stem}-{numbers[stem]}"
        taken.add(name)
        names[rule] = name
    return {rule: names[rule] for rule in rules}


def _described(rule: PlainRule, stems: dict[PlainRule, str]) -> str:
    """A name from the rule's own content, such as `comma-quote`."""
    words: list[str] = []
    for atom in map(atom_of, rule.options[0]):
        if isinstance(atom, PlainRule):
            words += stems.get(atom, atom.name).split("-")
        elif isinstance(atom, str):
            words += [
                _MARKS.get(word, word) for word in re.findall(r"\w+|\W", atom) if word in _MARKS or word.isalnum()
            ]
    return "-".join([word for word in dict.fromkeys(words) if word != "ws"][:_MOST_WORDS])
