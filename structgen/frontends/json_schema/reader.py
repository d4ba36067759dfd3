"""The one eager pass: checks every subschema that the root can reach, and builds the graph of them."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import cython

from structgen.frontends.json_schema.assertions import TYPES
from structgen.frontends.json_schema.discriminators import read_discriminator
from structgen.frontends.json_schema.faults import Excerpt, SchemaFault, must_be, shown
from structgen.frontends.json_schema.keywords import UNDECLARED, Draft
from structgen.frontends.json_schema.loops import refuse_loops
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
)
from structgen.limits import LIMITS

if not cython.compiled:  # for type checkers: the compiler reads reader.pxd
    from structgen.frontends.json_schema.assertions import (
        read_count,
        read_names,
        read_number,
        read_pattern,
        read_string,
        read_text,
        read_type,
        read_values,
    )
    from structgen.frontends.json_schema.keywords import (
        ARRAYS,
        DEPENDENCIES,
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
        UNEVALUATED,
        VALUES,
    )
    from structgen.frontends.json_schema.plain import is_plain

_DEEPEST_REFERENCE = cython.declare(cython.int, 48)
"""Below this depth a reference's target is read later, from an empty stack."""
_SUBSCHEMA = cython.declare(cython.int, 2)
"""What reading one costs, in the budget's elementary steps."""
_SCALAR_GROUPS = cython.declare(cython.int, TYPE | VALUES | NUMBERS | STRINGS)


def _leaf(name: str, version: int) -> Subschema:
    leaf = Subschema(plain=True)
    read_type(leaf, {"type": name}, version)
    return leaf


_LEAVES = {name: _leaf(name, UNDECLARED.version) for name in TYPES}
_DRAFT_4_LEAVES = _LEAVES | {"integer": _leaf("integer", 4)}
SHARED = {ANYTHING: "value"} | {leaf: name for leaves in (_LEAVES, _DRAFT_4_LEAVES) for name, leaf in leaves.items()}
"""The subschemas that say no more than a type, with their names. Every schema uses the same ones."""


class _NeedsDynamicScope(Exception):
    pass


@cython.final
@cython.cclass
class Reader:
    """With `visited`, it notes there the `id` and the draft of each object that it reads as a subschema."""

    scope = cython.declare(Scope, visibility="readonly")
    registry: Any = cython.declare(object, visibility="readonly")
    base: Any = cython.declare(object, visibility="readonly")
    visited: dict[int, Draft] | None
    _targets: dict[object, Subschema]
    _unfinished: set[Subschema]
    _postponed: list[tuple[Subschema, Json, Scope]]
    _resolver: Resolver | None
    _may_loop: cython.bint
    _work: cython.longlong
    _depth: cython.longlong
    _nesting: cython.longlong

    def __init__(
        self, source: Json, draft: Draft, registry: Any, base: Path | None, visited: dict[int, Draft] | None = None
    ) -> None:
        self.scope = Scope(source, draft, None)
        self.registry = registry
        self.base = base
        self._targets = {}
        self._unfinished = set()
        self._postponed = []
        self.visited = visited
        self._resolver = None
        self._may_loop = False
        self._work, self._nesting = LIMITS.compile_work, LIMITS.nesting

    @cython.ccall
    def resolver(self) -> Resolver:
        if self._resolver is None:
            self._resolver = Resolver(self.scope, self.registry, self.base, False)
        return self._resolver

    def read(self, pointer: str = "") -> Subschema:
        """The root, or the subschema at a JSON pointer. Raises `GrammarError`."""
        scope, source, self._depth = self.scope, self.scope.contents, 0
        try:
            if isinstance(source, dict):
                if scope.draft is UNDECLARED and "$schema" in source and "/draft-03/" in str(source["$schema"]):
                    raise SchemaFault(source, "$schema", "draft 3 is not supported; drafts 4 to 2020-12 are")
            elif not isinstance(source, bool):
                raise SchemaFault(None, None, f"a schema is an object or a boolean, not {shown(source)}")
            if pointer:
                root = self._follow({"$ref": "#" + pointer.replace("%", "%25")}, "$ref", scope)
            else:
                root = self._target(source, scope)
            while self._postponed:
                node, raw, inner = self._postponed.pop()
                self._read(None, "", raw, inner, node)
        except _NeedsDynamicScope:
            # Few schemas need it, and it has to be tracked from the root.
            self.scope = Scope(source, scope.draft, None)
            self._resolver = Resolver(self.scope, self.registry, self.base, True)
            self._targets.clear()
            self._postponed.clear()
            return self.read(pointer)
        except SchemaFault as fault:
            raise fault.located(self.resolver().documents) from None
        if self._may_loop:
            refuse_loops(self._targets.values())
            self._may_loop = False
        return root

    @cython.cfunc
    def _read(self, parent: Json, key: Any, raw: Json, scope: Scope, node: Subschema | None) -> Subschema:
        """Reads `raw`, which is `parent[key]`, into `node` if references already hold one for it."""
        if not isinstance(raw, dict):
            if isinstance(raw, bool):
                return ANYTHING if raw else IMPOSSIBLE
            raise must_be(parent, key, "a schema (an object or a boolean)")
        draft = scope.draft
        groups: cython.int = 0
        for keyword in raw:
            groups |= cython.cast(cython.int, draft.groups.get(keyword, 0))
        if groups & IDENTITY:
            groups ^= IDENTITY
            if raw is not scope.contents and (groups & ~_SCALAR_GROUPS or "$schema" in raw):
                scope = self.resolver().enter(scope, raw)
                if scope.draft is not draft:
                    return self._read(parent, key, raw, scope, node)
        if groups & REFERENCE and draft.version <= 7:
            groups = REFERENCE
        if self.visited is not None:
            self.visited[id(raw)] = draft
        written = raw["type"] if groups & TYPE and "nullable" not in raw else None
        leaves: dict[str, Subschema] = _DRAFT_4_LEAVES if draft.version == 4 else _LEAVES
        leaf: Subschema | None = leaves.get(written) if type(written) is str else None
        if node is None:
            if groups == TYPE and leaf is not None:
                return leaf
            if groups == REFERENCE:
                return self._follow(raw, "$ref", scope)
            if not groups:
                return ANYTHING
            node = Subschema()
        node.raw = raw
        self._depth += 1
        self._work -= _SUBSCHEMA
        if self._depth > self._nesting or self._work < 0:
            raise LIMITS.exceeded("compile_work" if self._work < 0 else "nesting", "the schema")
        if groups & FOREIGN:
            raw = Excerpt(raw, [word for word in raw if not draft.lacks(word)])
        if leaf is not None:
            node.kinds, node.number = leaf.kinds, leaf.number
        elif groups & TYPE:
            read_type(node, raw, draft.version)
        if groups & (OBJECTS | KEY_RULES | DEPENDENCIES):
            self._read_object(node, raw, groups, scope)
        if groups & ARRAYS:
            self._read_array(node, raw, scope)
        if groups & STRINGS:
            read_string(node, raw)
        if groups & NUMBERS:
            read_number(node, raw)
        if groups & VALUES:
            read_values(node, raw)
        if groups & (REFERENCE | DYNAMIC_REFERENCE | LOGIC | UNEVALUATED):
            self._read_applicators(node, raw, groups, scope)
        node.plain = is_plain(node)
        self._depth -= 1
        return node

    @cython.cfunc
    def _read_optional(self, raw: Json, keyword: str, scope: Scope) -> Subschema | None:
        return self._read(raw, keyword, raw[keyword], scope, None) if keyword in raw else None

    @cython.cfunc
    def _read_each(self, raw: Json, keyword: str, scope: Scope) -> tuple[Subschema, ...]:
        listed = raw.get(keyword, ())
        if not isinstance(listed, (list, tuple)):
            raise must_be(raw, keyword, "an array of schemas")
        parts = []
        for index, part in enumerate(listed):
            parts.append(self._read(listed, index, part, scope, None))
        return tuple(parts)

    @cython.cfunc
    def _read_named(self, raw: Json, keyword: str, scope: Scope) -> dict[str, Subschema]:
        written = raw[keyword]
        if not isinstance(written, dict):
            raise must_be(raw, keyword, "an object")
        named = {}
        for name, part in written.items():
            if type(name) is not str:
                name = read_text(raw, keyword, name, "an object with strings for names")
            named[name] = self._read(written, name, part, scope, None)
        self._work -= len(named)
        return named

    @cython.cfunc
    def _read_object(self, node: Subschema, raw: Json, groups: cython.int, scope: Scope) -> cython.void:
        properties = self._read_named(raw, "properties", scope) if "properties" in raw else {}
        required = read_names(raw, "required") if "required" in raw else ()
        shape = node.object = ObjectShape(properties, required, (), "properties" in raw)
        if "additionalProperties" in raw:
            value = self._read(raw, "additionalProperties", raw["additionalProperties"], scope, None)
            shape.rules = (KeyClass(value, None, properties),)
        if groups & (KEY_RULES | DEPENDENCIES):
            self._read_key_rules(node, shape, raw, scope)
        else:
            shape.is_simple = all([name in properties for name in required])  # noqa: C419

    @cython.cfunc
    def _read_key_rules(self, node: Subschema, shape: ObjectShape, raw: Json, scope: Scope) -> cython.void:
        if "patternProperties" in raw:
            by_pattern = self._read_named(raw, "patternProperties", scope)
            for pattern in by_pattern:
                read_pattern(raw["patternProperties"], pattern, pattern)
            additional = [KeyClass(rule.value, None, rule.other_than, tuple(by_pattern)) for rule in shape.rules]
            shape.rules = (*[KeyClass(value, pattern) for pattern, value in by_pattern.items()], *additional)
        if "propertyNames" in raw:
            shape.names = self._read(raw, "propertyNames", raw["propertyNames"], scope, None)
        shape.low = read_count(raw, "minProperties", 0)
        shape.high = read_count(raw, "maxProperties", UNBOUNDED)
        for keyword in ("dependencies", "dependentRequired", "dependentSchemas"):
            if keyword in raw:
                self._read_dependencies(node, shape, raw, keyword, scope)

    @cython.cfunc
    def _read_dependencies(
        self, node: Subschema, shape: ObjectShape, raw: Json, keyword: str, scope: Scope
    ) -> cython.void:
        written = raw[keyword]
        if not isinstance(written, dict):
            raise must_be(raw, keyword, "an object")
        needs, conditions = [], []
        for key, dependent in written.items():
            name = read_text(raw, keyword, key, "an object with strings for names")
            if keyword == "dependentRequired" or (keyword == "dependencies" and isinstance(dependent, (list, tuple))):
                needs += [(name, needed) for needed in read_names(written, name) if needed != name]
            else:
                present = Subschema(kinds=OBJECT, object=ObjectShape({}, (name,)))
                conditions.append(Condition(present, self._read(written, name, dependent, scope, None), ANYTHING))
                node.composite = True
        shape.needs += tuple(needs)
        node.conditions += tuple(conditions)

    @cython.cfunc
    def _read_array(self, node: Subschema, raw: Json, scope: Scope) -> cython.void:
        shape = node.array = ArrayShape()
        if isinstance(raw.get("items"), (list, tuple)) and "prefixItems" not in raw:
            shape.prefix = self._read_each(raw, "items", scope)
            shape.rest = self._read_optional(raw, "additionalItems", scope)
        else:
            if "prefixItems" in raw:
                shape.prefix = self._read_each(raw, "prefixItems", scope)
            if "items" in raw:
                shape.rest = self._read(raw, "items", raw["items"], scope, None)
        if "minItems" in raw or "maxItems" in raw:
            shape.low = read_count(raw, "minItems", 0)
            shape.high = read_count(raw, "maxItems", UNBOUNDED)
        if "contains" in raw:
            matching = self._read(raw, "contains", raw["contains"], scope, None)
            low, high = read_count(raw, "minContains", 1), read_count(raw, "maxContains", UNBOUNDED)
            shape.counts = (Count(0, matching, low, high, scope.draft.version >= 2020),)
        if "uniqueItems" in raw:
            if not isinstance(raw["uniqueItems"], bool):
                raise must_be(raw, "uniqueItems", "true or false")
            shape.unique = raw["uniqueItems"]

    @cython.cfunc
    def _read_applicators(self, node: Subschema, raw: Json, groups: cython.int, scope: Scope) -> cython.void:
        node.composite = True
        if groups & REFERENCE:
            node.all_of += (self._follow(raw, "$ref", scope),)
        if groups & DYNAMIC_REFERENCE:
            if not self.resolver().tracks_dynamic:
                raise _NeedsDynamicScope
            for keyword in ("$dynamicRef", "$recursiveRef"):
                if keyword in raw:
                    node.all_of += (self._follow(raw, keyword, scope),)
        if groups & LOGIC:
            self._read_logic(node, raw, scope)
        if groups & UNEVALUATED:
            node.unevaluated_items = self._read_optional(raw, "unevaluatedItems", scope)
            node.unevaluated_properties = self._read_optional(raw, "unevaluatedProperties", scope)

    @cython.cfunc
    def _read_logic(self, node: Subschema, raw: Json, scope: Scope) -> cython.void:
        if "allOf" in raw:
            node.all_of += self._read_each(raw, "allOf", scope)
        if "anyOf" in raw:
            node.any_of = self._read_each(raw, "anyOf", scope) or (IMPOSSIBLE,)
        if "oneOf" in raw:
            node.one_of = self._read_each(raw, "oneOf", scope) or (IMPOSSIBLE,)
        if "not" in raw:
            node.negated = self._read(raw, "not", raw["not"], scope, None)
        if "if" in raw:
            test = self._read(raw, "if", raw["if"], scope, None)
            then = self._read_optional(raw, "then", scope) or ANYTHING
            node.conditions += (Condition(test, then, self._read_optional(raw, "else", scope) or ANYTHING),)
        if "discriminator" in raw:
            node.all_of += read_discriminator(node, raw)

    @cython.cfunc
    def _follow(self, raw: Json, keyword: str, scope: Scope) -> Subschema:
        reference = read_text(raw, keyword, raw[keyword], "a URI reference")
        static = keyword == "$ref"
        node = scope.targets.get(reference) if static else None
        if node is not None:
            return node
        try:
            if static:
                target, inner = self.resolver().resolve(scope, reference)
            else:
                target, inner = self.resolver().resolve_dynamic(scope, reference)
        except Unresolved as error:
            raise SchemaFault(raw, keyword, f"cannot resolve {reference!r}: {error}") from None
        if not isinstance(target, (dict, bool)):
            raise SchemaFault(raw, keyword, f"{reference!r} is not a schema but {shown(target)}")
        node = self._target(target, inner)
        if static:
            scope.targets[reference] = node
        return node

    @cython.cfunc
    def _target(self, raw: Json, scope: Scope) -> Subschema:
        """The one subschema for something that references may name."""
        if isinstance(raw, bool):
            return ANYTHING if raw else IMPOSSIBLE
        key = id(raw) if scope.bindings is None else (id(raw), scope.bindings)
        node = self._targets.get(key)
        if node is not None:
            self._may_loop |= node in self._unfinished
            return node
        node = self._targets[key] = Subschema()
        if self._depth > _DEEPEST_REFERENCE:
            self._postponed.append((node, raw, scope))
            self._may_loop = True
        else:
            self._unfinished.add(node)
            self._read(None, "", raw, scope, node)
            self._unfinished.remove(node)
        return node
