"""The one eager pass: checks every subschema that the root can reach, and builds the graph of them."""

from pathlib import Path
from typing import Any

from structgen.frontends.json_schema.assertions import (
    TYPES,
    check_pattern,
    read_count,
    read_names,
    read_number,
    read_string,
    read_type,
    read_values,
)
from structgen.frontends.json_schema.discriminators import read_discriminator
from structgen.frontends.json_schema.faults import Excerpt, SchemaFault, must_be, too_deep
from structgen.frontends.json_schema.keywords import (
    ARRAYS,
    DEPENDENCIES,
    DRAFTS,
    DYNAMIC_REFERENCE,
    FOREIGN,
    IDENTITY,
    KEY_RULES,
    LOGIC,
    NUMBERS,
    OBJECTS,
    REFERENCE,
    STRINGS,
    TYPE,
    UNDECLARED,
    UNEVALUATED,
    VALUES,
    Draft,
)
from structgen.frontends.json_schema.loops import refuse_loops
from structgen.frontends.json_schema.plain import is_plain
from structgen.frontends.json_schema.references import Resolver, Scope, Unresolved
from structgen.frontends.json_schema.shapes import (
    ANYTHING,
    IMPOSSIBLE,
    OBJECT,
    UNBOUNDED,
    ArrayShape,
    Condition,
    Count,
    Json,
    KeyClass,
    ObjectShape,
    Subschema,
    derived,
)
from structgen.limits import LIMITS

_DEEPEST_REFERENCE = 48
"""Below this depth a reference's target is read later, from an empty stack."""
_SCALAR_GROUPS = TYPE | VALUES | NUMBERS | STRINGS


def _leaves(draft: Draft) -> dict[str, Subschema]:
    leaves = {name: derived(plain=True) for name in TYPES}
    for name, leaf in leaves.items():
        read_type(leaf, {"type": name}, draft)
    return leaves


_LEAVES = dict.fromkeys([draft.version for draft in DRAFTS.values()], _leaves(UNDECLARED))
_LEAVES[4] = _LEAVES[4] | {"integer": _leaves(DRAFTS["4"])["integer"]}
SHARED = {ANYTHING: "value"} | {leaf: name for leaves in _LEAVES.values() for name, leaf in leaves.items()}
"""The subschemas that say no more than a type, with their names. Every schema uses the same ones."""


class _NeedsDynamicScope(Exception):
    pass


class Reader:
    """Most schemas are small and are read with cold caches, so the usual ones pass through few functions."""

    visited: dict[int, Draft] | None = None
    """Set to a dict to learn which objects are read as subschemas."""
    _resolver: Resolver | None = None
    _may_loop = False

    def __init__(self, source: Json, draft: Draft, registry: Any, base: Path | None) -> None:
        self.scope = Scope(source, draft, None)
        self.registry = registry
        self.base = base
        self._targets: dict[object, Subschema] = {}
        self._unfinished: set[Subschema] = set()
        self._postponed: list[tuple[Subschema, Json, Scope]] = []
        self._work = LIMITS.compile_work

    @property
    def resolver(self) -> Resolver:
        if self._resolver is None:
            self._resolver = Resolver(self.scope, self.registry, self.base, False)
        return self._resolver

    def read(self, pointer: str = "") -> Subschema:
        """The root, or the subschema at a JSON pointer. Raises `GrammarError`."""
        scope, source = self.scope, self.scope.contents
        try:
            if isinstance(source, dict):
                if scope.draft is UNDECLARED and "$schema" in source and "/draft-03/" in str(source["$schema"]):
                    raise SchemaFault(source, "$schema", "draft 3 is not supported; drafts 4 to 2020-12 are")
            elif not isinstance(source, bool):
                raise SchemaFault(None, None, f"a schema is an object or a boolean, not {source!r:.60}")
            if pointer:
                root = self._follow({"$ref": "#" + pointer.replace("%", "%25")}, "$ref", scope, 0)
            else:
                root = self._target(source, scope, 0)
            while self._postponed:
                node, raw, inner = self._postponed.pop()
                self._read(None, "", raw, inner, 0, node)
        except _NeedsDynamicScope:
            # Few schemas need it, and it has to be tracked from the root.
            self.scope = Scope(source, scope.draft, None)
            self._resolver = Resolver(self.scope, self.registry, self.base, True)
            self._targets.clear()
            self._postponed.clear()
            return self.read(pointer)
        except SchemaFault as fault:
            raise fault.located(self.resolver.documents) from None
        except RecursionError:
            raise too_deep() from None
        if self._may_loop:
            refuse_loops(self._targets.values())
            self._may_loop = False
        return root

    def _read(self, parent: Json, key: Any, raw: Json, scope: Scope, depth: int, node: Subschema | None) -> Subschema:
        """Reads `raw`, which is `parent[key]`, into `node` if references already hold one for it."""
        if not isinstance(raw, dict):
            if isinstance(raw, bool):
                return ANYTHING if raw else IMPOSSIBLE
            raise must_be(parent, key, "a schema (an object or a boolean)")
        draft = scope.draft
        table = draft.groups
        groups = 0
        for keyword in raw:
            if keyword in table:
                groups |= table[keyword]
        if groups & IDENTITY:
            groups ^= IDENTITY
            if raw is not scope.contents and (groups & ~_SCALAR_GROUPS or "$schema" in raw):
                scope = self.resolver.enter(scope, raw)
                if scope.draft is not draft:
                    return self._read(parent, key, raw, scope, depth, node)
        if groups & REFERENCE and draft.version <= 7:
            groups = REFERENCE
        if self.visited is not None:
            self.visited[id(raw)] = draft
        written = raw["type"] if groups & TYPE and "nullable" not in raw else None
        leaf = _LEAVES[draft.version].get(written) if type(written) is str else None
        if node is None:
            if groups == TYPE and leaf is not None:
                return leaf
            if groups == REFERENCE:
                return self._follow(raw, "$ref", scope, depth)
            if not groups:
                return ANYTHING
            node = Subschema()
        node.raw = raw
        depth += 1
        self._work -= 1
        if depth > LIMITS.nesting or self._work < 0:
            raise LIMITS.exceeded("compile_work" if self._work < 0 else "nesting", "the schema")
        if groups & FOREIGN:
            raw = Excerpt(raw, [word for word in raw if table.get(word) != FOREIGN])
        if leaf is not None:
            node.kinds, node.number = leaf.kinds, leaf.number
        elif groups & TYPE:
            read_type(node, raw, draft)
        if groups & (OBJECTS | KEY_RULES | DEPENDENCIES):
            self._read_object(node, raw, groups, scope, depth)
        if groups & ARRAYS:
            self._read_array(node, raw, scope, depth)
        if groups & STRINGS:
            read_string(node, raw)
        if groups & NUMBERS:
            read_number(node, raw)
        if groups & VALUES:
            read_values(node, raw)
        if groups & (REFERENCE | DYNAMIC_REFERENCE | LOGIC | UNEVALUATED):
            self._read_applicators(node, raw, groups, scope, depth)
        node.plain = is_plain(node)
        return node

    def _read_optional(self, raw: Json, keyword: str, scope: Scope, depth: int) -> Subschema | None:
        return self._read(raw, keyword, raw[keyword], scope, depth, None) if keyword in raw else None

    def _read_each(self, raw: Json, keyword: str, scope: Scope, depth: int) -> tuple[Subschema, ...]:
        listed = raw.get(keyword, ())
        if not isinstance(listed, (list, tuple)):
            raise must_be(raw, keyword, "an array of schemas")
        parts = []
        for index, part in enumerate(listed):
            parts.append(self._read(listed, index, part, scope, depth, None))
        return tuple(parts)

    def _read_named(self, raw: Json, keyword: str, scope: Scope, depth: int) -> dict[str, Subschema]:
        written = raw[keyword]
        if not isinstance(written, dict):
            raise must_be(raw, keyword, "an object")
        named = {}
        for name, part in written.items():
            if not isinstance(name, str):
                raise SchemaFault(raw, keyword, f"the name {name!r} must be a string")
            named[name] = self._read(written, name, part, scope, depth, None)
        self._work -= len(named)
        return named

    def _read_object(self, node: Subschema, raw: Json, groups: int, scope: Scope, depth: int) -> None:
        properties = self._read_named(raw, "properties", scope, depth) if "properties" in raw else {}
        required = read_names(raw, "required") if "required" in raw else ()
        shape = node.object = ObjectShape(properties, required, (), "properties" in raw)
        if "additionalProperties" in raw:
            value = self._read(raw, "additionalProperties", raw["additionalProperties"], scope, depth, None)
            shape.rules = (KeyClass(value, None, properties),)
        if groups & (KEY_RULES | DEPENDENCIES):
            self._read_key_rules(node, shape, raw, scope, depth)
        else:
            shape.is_simple = not required or properties.keys() >= set(required)

    def _read_key_rules(self, node: Subschema, shape: ObjectShape, raw: Json, scope: Scope, depth: int) -> None:
        if "patternProperties" in raw:
            by_pattern = self._read_named(raw, "patternProperties", scope, depth)
            for pattern in by_pattern:
                check_pattern(pattern, raw["patternProperties"], pattern)
            additional = [rule._replace(unmatched=tuple(by_pattern)) for rule in shape.rules]
            shape.rules = (*[KeyClass(value, pattern) for pattern, value in by_pattern.items()], *additional)
        if "propertyNames" in raw:
            shape.names = self._read(raw, "propertyNames", raw["propertyNames"], scope, depth, None)
        shape.low = read_count(raw, "minProperties", 0)
        shape.high = read_count(raw, "maxProperties", UNBOUNDED)
        for keyword in ("dependencies", "dependentRequired", "dependentSchemas"):
            if keyword in raw:
                self._read_dependencies(node, shape, raw, keyword, scope, depth)

    def _read_dependencies(
        self, node: Subschema, shape: ObjectShape, raw: Json, keyword: str, scope: Scope, depth: int
    ) -> None:
        written = raw[keyword]
        if not isinstance(written, dict):
            raise must_be(raw, keyword, "an object")
        for name, dependent in written.items():
            if keyword == "dependentRequired" or (keyword == "dependencies" and isinstance(dependent, (list, tuple))):
                shape.needs += tuple([(name, needed) for needed in read_names(written, name) if needed != name])
            else:
                present = derived(kinds=OBJECT, object=ObjectShape({}, (name,)))
                then = self._read(written, name, dependent, scope, depth, None)
                node.conditions += (Condition(present, then, ANYTHING),)
                node.composite = True

    def _read_array(self, node: Subschema, raw: Json, scope: Scope, depth: int) -> None:
        shape = node.array = ArrayShape()
        if isinstance(raw.get("items"), (list, tuple)) and "prefixItems" not in raw:
            shape.prefix = self._read_each(raw, "items", scope, depth)
            shape.rest = self._read_optional(raw, "additionalItems", scope, depth)
        else:
            if "prefixItems" in raw:
                shape.prefix = self._read_each(raw, "prefixItems", scope, depth)
            if "items" in raw:
                shape.rest = self._read(raw, "items", raw["items"], scope, depth, None)
        if "minItems" in raw or "maxItems" in raw:
            shape.low = read_count(raw, "minItems", 0)
            shape.high = read_count(raw, "maxItems", UNBOUNDED)
        if "contains" in raw:
            matching = self._read(raw, "contains", raw["contains"], scope, depth, None)
            low, high = read_count(raw, "minContains", 1), read_count(raw, "maxContains", UNBOUNDED)
            shape.counts = (Count(0, matching, low, high, scope.draft.version >= 2020),)
        if "uniqueItems" in raw:
            if not isinstance(raw["uniqueItems"], bool):
                raise must_be(raw, "uniqueItems", "true or false")
            shape.unique = raw["uniqueItems"]

    def _read_applicators(self, node: Subschema, raw: Json, groups: int, scope: Scope, depth: int) -> None:
        node.composite = True
        if groups & REFERENCE:
            node.all_of += (self._follow(raw, "$ref", scope, depth),)
        if groups & DYNAMIC_REFERENCE:
            if not self.resolver.tracks_dynamic:
                raise _NeedsDynamicScope
            for keyword in ("$dynamicRef", "$recursiveRef"):
                if keyword in raw:
                    node.all_of += (self._follow(raw, keyword, scope, depth),)
        if groups & LOGIC:
            self._read_logic(node, raw, scope, depth)
        if groups & UNEVALUATED:
            node.unevaluated_items = self._read_optional(raw, "unevaluatedItems", scope, depth)
            node.unevaluated_properties = self._read_optional(raw, "unevaluatedProperties", scope, depth)

    def _read_logic(self, node: Subschema, raw: Json, scope: Scope, depth: int) -> None:
        if "allOf" in raw:
            node.all_of += self._read_each(raw, "allOf", scope, depth)
        if "anyOf" in raw:
            node.any_of = self._read_each(raw, "anyOf", scope, depth) or (IMPOSSIBLE,)
        if "oneOf" in raw:
            node.one_of = self._read_each(raw, "oneOf", scope, depth) or (IMPOSSIBLE,)
        if "not" in raw:
            node.negated = self._read(raw, "not", raw["not"], scope, depth, None)
        if "if" in raw:
            test = self._read(raw, "if", raw["if"], scope, depth, None)
            then = self._read_optional(raw, "then", scope, depth) or ANYTHING
            node.conditions += (Condition(test, then, self._read_optional(raw, "else", scope, depth) or ANYTHING),)
        if "discriminator" in raw:
            node.all_of += read_discriminator(node, raw)

    def _follow(self, raw: Json, keyword: str, scope: Scope, depth: int) -> Subschema:
        reference = raw[keyword]
        if not isinstance(reference, str):
            raise must_be(raw, keyword, "a URI reference")
        static = keyword == "$ref"
        node = scope.targets.get(reference) if static else None
        if node is not None:
            return node
        try:
            if static:
                target, inner = self.resolver.resolve(scope, reference)
            else:
                target, inner = self.resolver.resolve_dynamic(scope, reference)
        except Unresolved as error:
            raise SchemaFault(raw, keyword, f"cannot resolve {reference!r}: {error}") from None
        if not isinstance(target, (dict, bool)):
            raise SchemaFault(raw, keyword, f"{reference!r} is not a schema but {target!r:.60}")
        node = self._target(target, inner, depth)
        if static:
            scope.targets[reference] = node
        return node

    def _target(self, raw: Json, scope: Scope, depth: int) -> Subschema:
        """The one subschema for something that references may name."""
        if isinstance(raw, bool):
            return ANYTHING if raw else IMPOSSIBLE
        key = id(raw) if scope.bindings is None else (id(raw), scope.bindings)
        node = self._targets.get(key)
        if node is not None:
            self._may_loop |= node in self._unfinished
            return node
        node = self._targets[key] = Subschema()
        if depth > _DEEPEST_REFERENCE:
            self._postponed.append((node, raw, scope))
            self._may_loop = True
        else:
            self._unfinished.add(node)
            self._read(None, "", raw, scope, depth, node)
            self._unfinished.remove(node)
        return node
