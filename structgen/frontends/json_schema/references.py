"""Finds what a reference names. Plain local pointers never load the `referencing` library."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urljoin

import cython

from structgen.frontends.json_schema.keywords import Draft
from structgen.frontends.json_schema.shapes import Json, Subschema

if not cython.compiled:  # for type checkers: the compiler reads references.pxd
    from structgen.frontends.json_schema.keywords import declared_draft

if TYPE_CHECKING:
    from structgen.frontends.json_schema.resources import Resources

RECURSIVE = ""
"""The name under which 2019-09's `$recursiveAnchor` counts as a dynamic anchor."""


class Unresolved(Exception):
    """A reference names nothing. The argument says why."""


@cython.final
@cython.cclass
class Scope:
    """A schema resource, as reached along one path of references."""

    def __init__(self, contents: Json, draft: Draft, outer: Scope | None, retrieved_from: str = "") -> None:
        self.contents = contents
        self.draft = declared_draft(contents, draft)
        self.outer = outer
        """The resource whose text holds this one."""
        self.retrieved_from = retrieved_from
        self.dynamic: dict[str, tuple[Json, Scope]] = {}
        """The outermost dynamic anchor of each name so far."""
        self.bindings: frozenset[tuple[str, int]] | None = None
        """The same, as a key: one subschema means different things under different bindings."""
        self.targets: dict[str, Subschema] = {}

    @property
    def uri(self) -> str:
        if self.retrieved_from:
            return self.retrieved_from
        return urljoin(self.outer.uri if self.outer else "", identifier(self.contents, self.draft) or "")


@cython.ccall
def identifier(raw: Json, draft: Draft) -> str | None:
    """The URI with which a subschema starts a resource of its own."""
    if not isinstance(raw, dict) or (draft.version <= 7 and "$ref" in raw):
        return None
    written = raw.get(draft.id_keyword)
    if not isinstance(written, str):
        return None
    address, _, fragment = written.partition("#")
    return address if address and not fragment else None


@cython.final
@cython.cclass
class Resolver:
    def __init__(self, root: Scope, registry: Any, base: Path | None, tracks_dynamic: bool) -> None:
        self.root = root
        self.registry = registry
        self.base = base
        self.tracks_dynamic = tracks_dynamic
        self.documents: dict[str, Json] = {"": root.contents}
        self._resources: Resources | None = None
        self._bind(root, root)

    @property
    def resources(self) -> Resources:
        if self._resources is None:
            from structgen.frontends.json_schema.resources import Resources

            self._resources = Resources(self.root, self.registry, self.base, self.documents)
        return self._resources

    @cython.cfunc
    def enter(self, scope: Scope, raw: Json) -> Scope:
        """The scope inside a subschema that may have an identifier."""
        if raw is scope.contents or identifier(raw, scope.draft) is None:
            return scope
        return self._bind(Scope(raw, scope.draft, scope), scope)

    @cython.cfunc
    def resolve(self, scope: Scope, reference: str) -> tuple[Json, Scope]:
        address, _, fragment = reference.partition("#")
        if address:
            contents, uri = self.resources.find(scope.uri, address)
            return self._within(self._bind(Scope(contents, self.root.draft, None, uri), scope), fragment)
        try:
            return self._within(scope, fragment)
        except Unresolved:
            if scope.outer is None:
                raise
            # Many schemas give subschemas an id as a mere label, and go on pointing from the top of the file.
            return self.resolve(scope.outer, reference)

    def resolve_dynamic(self, scope: Scope, reference: str) -> tuple[Json, Scope]:
        target, inner = self.resolve(scope, reference)
        name = reference.partition("#")[2]
        if not isinstance(target, dict) or name not in scope.dynamic:
            return target, inner
        if not (target.get("$recursiveAnchor") is True if name == RECURSIVE else target.get("$dynamicAnchor") == name):
            return target, inner
        target, home = scope.dynamic[name]
        return target, self._bind(Scope(home.contents, home.draft, home.outer, home.retrieved_from), scope)

    @cython.cfunc
    def _bind(self, scope: Scope, caller: Scope) -> Scope:
        if self.tracks_dynamic:
            own = {name: (raw, scope) for name, raw in self.resources.anchors(scope).dynamic.items()}
            scope.dynamic = own | caller.dynamic
            scope.bindings = frozenset([(name, id(bound[0])) for name, bound in scope.dynamic.items()])
        return scope

    @cython.cfunc
    def _within(self, scope: Scope, fragment: str) -> tuple[Json, Scope]:
        target = scope.contents
        if "%" in fragment:
            fragment = unquote(fragment)
        if fragment and not fragment.startswith("/"):
            anchors = self.resources.anchors(scope).every
            if fragment not in anchors:
                raise Unresolved(f"there is no anchor {fragment!r}")
            return anchors[fragment], scope
        for step in fragment.split("/")[1:]:
            if "~" in step:
                step = step.replace("~1", "/").replace("~0", "~")
            if isinstance(target, dict) and step in target:
                if scope.draft.id_keyword in target:
                    scope = self.enter(scope, target)
                target = target[step]
            elif isinstance(target, (list, tuple)) and step.isdecimal() and len(step) < 20 and int(step) < len(target):
                target = target[int(step)]
            else:
                raise Unresolved(f"there is no {step!r}")
        return target, scope
