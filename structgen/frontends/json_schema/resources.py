"""Documents and anchors by URI, through `referencing`: the schema's own, the caller's, files and metaschemas."""

import posixpath
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

from referencing import Registry, Specification
from referencing.exceptions import CannotDetermineSpecification, NoSuchResource, Unretrievable

from structgen.errors import GrammarError, LimitError
from structgen.frontends.json_schema.documents import read_document
from structgen.frontends.json_schema.keywords import KEYWORDS, Draft, declared_draft
from structgen.frontends.json_schema.references import RECURSIVE, Scope, Unresolved, identifier
from structgen.frontends.json_schema.shapes import Json
from structgen.limits import Budget

_SEARCH, _LOOK_UP = 5, 25
"""What the library spends on one subschema and on one URI, in the budget's elementary steps."""


def _subschemas(raw: Json) -> Iterator[Json]:
    for word, value in raw.items() if isinstance(raw, dict) else ():
        holds = KEYWORDS[word].holds if word in KEYWORDS else ""
        if holds == "named" and isinstance(value, dict):
            value = list(value.values())
        if holds:
            yield from (child for child in (value if isinstance(value, list) else [value]) if isinstance(child, dict))


def _anchor_names(raw: Json) -> list[str]:
    if not isinstance(raw, dict):
        return []
    names = [raw.get("$anchor"), raw.get("$dynamicAnchor")]
    names += [raw[word].partition("#")[2] for word in ("$id", "id") if isinstance(raw.get(word), str)]
    return [name for name in names if name and isinstance(name, str)]


def _specification(draft: Draft, budget: Budget) -> Specification[Any]:
    """The library's own specifications stumble over spellings from other drafts, which real schemas mix."""

    def inner(raw: Json) -> Iterator[Json]:
        budget.spend(_SEARCH, "searching the schema for identifiers")
        return _subschemas(raw)

    specification: Any = Specification  # its attrs fields are hidden from type checkers
    return specification(  # type: ignore[no-any-return]
        name=draft.name,
        id_of=lambda raw: identifier(raw, draft),
        subresources_of=inner,
        anchors_in=lambda _, raw: [],
        maybe_in_subresource=lambda segments, resolver, subresource: resolver,
    )


class Anchors(NamedTuple):
    """The subschemas that have an anchor within one resource, by name."""

    every: dict[str, Json]
    dynamic: dict[str, Json]


class Resources:
    def __init__(
        self, root: Scope, given: Registry[Any] | Mapping[str, Json] | None, base: Path | None, read: dict[str, Json]
    ) -> None:
        self._root = root
        self._base = base
        self._read = read
        self._budget = Budget()
        self._anchors: dict[int, Anchors] = {}
        self._registry: Registry[Any] = given if isinstance(given, Registry) else Registry()
        if given is not None and not isinstance(given, Registry):
            for uri, document in given.items():
                self._add(uri, document)
        self._add(root.uri, root.contents)

    def find(self, base_uri: str, address: str) -> tuple[Json, str]:
        """The contents of the resource at an address, and the URI that its own references start from."""
        self._budget.spend(_LOOK_UP, "following references")
        try:
            uri = urljoin(base_uri, address)
            self._registry = self._registry if uri in self._registry else self._registry.crawl()
            retrieved = self._registry.get_or_retrieve(uri)
            contents, self._registry = retrieved.value.contents, retrieved.registry
        except NoSuchResource:
            contents = self._metaschema(uri) or self._file(uri)
            self._add(uri, contents)
        except LimitError:
            raise
        except (Unretrievable, CannotDetermineSpecification, ValueError, AttributeError, TypeError) as error:
            raise Unresolved(f"the registry fails with {error.__cause__ or error!r}") from error
        self._read.setdefault(uri, contents)
        own = identifier(contents, declared_draft(contents, self._root.draft))
        return contents, own if own and urlsplit(own).scheme else uri

    def anchors(self, scope: Scope) -> Anchors:
        if id(scope.contents) not in self._anchors:
            found, seen = [scope.contents], {id(scope.contents)}
            for raw in found:
                for child in _subschemas(raw):
                    if id(child) not in seen and identifier(child, scope.draft) is None:
                        seen.add(id(child))
                        found.append(child)
            every = {name: raw for raw in found for name in _anchor_names(raw)}
            dynamic = {
                raw["$dynamicAnchor"]: raw for raw in every.values() if isinstance(raw.get("$dynamicAnchor"), str)
            }
            if isinstance(scope.contents, dict) and scope.contents.get("$recursiveAnchor") is True:
                dynamic[RECURSIVE] = scope.contents
            self._anchors[id(scope.contents)] = Anchors(every, dynamic)
        return self._anchors[id(scope.contents)]

    def _add(self, uri: str, document: Json) -> None:
        specification = _specification(declared_draft(document, self._root.draft), self._budget)
        self._registry = self._registry.with_resource(uri, specification.create_resource(document))

    def _metaschema(self, uri: str) -> Json:
        if urlsplit(uri).hostname != "json-schema.org":
            return None
        from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]

        return REGISTRY.contents(uri) if uri in REGISTRY else None

    def _file(self, uri: str) -> Json:
        """The file that lies beside the schema as the URI lies beside the schema's own."""
        wanted, home = urlsplit(uri), urlsplit(self._root.uri)
        if self._base is None or wanted[:2] != home[:2]:
            raise Unresolved(f"{uri} is never fetched; pass it in registry=, or pass the folder of the files as base=")
        relative = posixpath.relpath(
            posixpath.join("/", wanted.path), posixpath.dirname(posixpath.join("/", home.path))
        )
        path = (self._base / unquote(relative)).resolve()
        if uri.startswith("../") or not path.is_relative_to(self._base.resolve()):
            raise Unresolved(f"{uri} lies outside {self._base}; pass it in registry=")
        try:
            return read_document(path)
        except GrammarError as error:
            raise Unresolved(error.reason) from error
