"""Documents and anchors by URI, through `referencing`: the schema's own, the caller's, files and metaschemas."""

import posixpath
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from referencing import Registry, Specification
from referencing.exceptions import CannotDetermineSpecification, NoSuchResource, Unretrievable

from structgen.errors import GrammarError
from structgen.frontends.json_schema.documents import read_document
from structgen.frontends.json_schema.keywords import KEYWORDS, Draft, declared_draft
from structgen.frontends.json_schema.references import RECURSIVE, Scope, Unresolved, identifier
from structgen.frontends.json_schema.shapes import Json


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


@cache
def _specification(draft: Draft) -> Specification[Any]:
    """The library's own specifications stumble over spellings from other drafts, which real schemas mix."""
    specification: Any = Specification  # its attrs fields are hidden from type checkers
    return specification(  # type: ignore[no-any-return]
        name=draft.name,
        id_of=lambda raw: identifier(raw, draft),
        subresources_of=_subschemas,
        anchors_in=lambda _, raw: [],
        maybe_in_subresource=lambda segments, resolver, subresource: resolver,
    )


class Resources:
    def __init__(
        self, root: Scope, given: Registry[Any] | Mapping[str, Json] | None, base: Path | None, read: dict[str, Json]
    ) -> None:
        self._root = root
        self._base = base
        self._read = read
        self._anchors: dict[int, list[Json]] = {}
        self._registry: Registry[Any] = given if isinstance(given, Registry) else Registry()
        if given is not None and not isinstance(given, Registry):
            for uri, document in given.items():
                self._add(uri, document)
        self._add(root.uri, root.contents)

    def find(self, base_uri: str, address: str) -> tuple[Json, str]:
        """The contents of the resource at an address, and the URI that its own references start from."""
        try:
            uri = urljoin(base_uri, address)
            contents = self._registry.get_or_retrieve(uri).value.contents
        except NoSuchResource:
            contents = self._metaschema(uri) or self._file(uri)
            self._add(uri, contents)
        except (Unretrievable, CannotDetermineSpecification, ValueError, AttributeError, TypeError) as error:
            raise Unresolved(f"the registry fails with {error.__cause__ or error!r}") from error
        self._read.setdefault(uri, contents)
        own = identifier(contents, declared_draft(contents, self._root.draft))
        return contents, own if own and urlsplit(own).scheme else uri

    def anchors(self, scope: Scope, *, dynamic: bool) -> dict[str, Json]:
        """The subschemas that have an anchor within one resource, by name."""
        if id(scope.contents) not in self._anchors:
            found, seen = [scope.contents], {id(scope.contents)}
            for raw in found:
                for child in _subschemas(raw):
                    if id(child) not in seen and identifier(child, scope.draft) is None:
                        seen.add(id(child))
                        found.append(child)
            self._anchors[id(scope.contents)] = [raw for raw in found if _anchor_names(raw)]
        anchored = self._anchors[id(scope.contents)]
        if not dynamic:
            return {name: raw for raw in anchored for name in _anchor_names(raw)}
        named = {raw["$dynamicAnchor"]: raw for raw in anchored if isinstance(raw.get("$dynamicAnchor"), str)}
        if isinstance(scope.contents, dict) and scope.contents.get("$recursiveAnchor") is True:
            named[RECURSIVE] = scope.contents
        return named

    def _add(self, uri: str, document: Json) -> None:
        specification = _specification(declared_draft(document, self._root.draft))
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
