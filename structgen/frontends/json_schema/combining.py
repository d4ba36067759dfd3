"""Conjunctions, disjunctions and negations of subschemas. Each is made once, so recursive schemas stay finite."""

from structgen.frontends.json_schema.shapes import ANYTHING, IMPOSSIBLE, ObjectShape, Subschema, derived
from structgen.frontends.json_schema.validation import holds_key, is_valid


class Combiner:
    def __init__(self) -> None:
        self._conjunctions: dict[frozenset[Subschema], Subschema] = {}
        self._conjuncts: dict[Subschema, tuple[Subschema, ...]] = {}
        self.halves: dict[Subschema, tuple[Subschema, Subschema]] = {}
        """What each conjunction was first made of."""
        self._disjunctions: dict[tuple[Subschema, ...], Subschema] = {}
        self._negations = {ANYTHING: IMPOSSIBLE, IMPOSSIBLE: ANYTHING}

    def both(self, left: Subschema, right: Subschema) -> Subschema:
        if left is ANYTHING or left is right:
            return right
        if right is ANYTHING:
            return left
        kinds = left.kinds & right.kinds
        if not kinds:
            return IMPOSSIBLE
        parts = tuple(dict.fromkeys(self._conjuncts.get(left, (left,)) + self._conjuncts.get(right, (right,))))
        key = frozenset(parts)
        node = self._conjunctions.get(key)
        if node is None:
            if any([part.negated in key for part in parts]):  # noqa: C419
                return IMPOSSIBLE
            node = self._conjunctions[key] = derived(kinds=kinds, all_of=parts)
            self._conjuncts[node], self.halves[node] = parts, (left, right)
        return node

    def either(self, *parts: Subschema) -> Subschema:
        if len(parts) == 1:
            return parts[0]
        if parts not in self._disjunctions:
            self._disjunctions[parts] = derived(any_of=parts)
        return self._disjunctions[parts]

    def negation(self, node: Subschema) -> Subschema:
        opposite = self._negations.get(node)
        if opposite is None:
            opposite = self._negations[node] = derived(negated=node)
            self._negations[opposite] = node
        return opposite

    def value_for(self, shape: ObjectShape, name: str) -> Subschema:
        """All that an object shape asks of the value under one key."""
        value = shape.properties.get(name, ANYTHING)
        for rule in shape.rules:
            if name not in rule.other_than and holds_key(rule, name):
                value = self.both(value, rule.value)
        return value if shape.names is ANYTHING or is_valid(shape.names, name) else IMPOSSIBLE
