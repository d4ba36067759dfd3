"""What becomes of each keyword in a schema, and the table of all keywords for the manual."""

from collections.abc import Callable, Iterable, Iterator
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple

from structgen.frontends.json_schema.faults import containers, path_of, pointer
from structgen.frontends.json_schema.formats import FORMATS
from structgen.frontends.json_schema.keywords import DRAFTS, KEYWORDS, Draft, Fate
from structgen.frontends.json_schema.shapes import Json

Checked = set[tuple[int, str]]
"""The `id` of a subschema, and a keyword of it that the masks cannot foresee."""

_COMPANIONS = {
    "nullable": ("type",),
    "then": ("if",),
    "else": ("if",),
    "minContains": ("contains",),
    "maxContains": ("contains",),
    "discriminator": ("oneOf", "anyOf"),
}
"""Keywords that do nothing unless one of these stands beside them."""


class Entry(NamedTuple):
    pointer: str
    """Of the subschema that holds the keyword. In another document, it follows that one's URI and a `#`."""
    keyword: str
    fate: Fate
    note: str = ""


class Report:
    """An entry for each keyword of each subschema in use. Iterate over it, or print it as a table."""

    def __init__(self, entries: Iterable[tuple[int, Entry]], find_checked: Callable[[], Checked] = set) -> None:
        """Each entry comes with the `id` of its subschema. Finding the checked ones is dear, so it waits."""
        self._entries, self._find_checked = list(entries), find_checked

    @property
    def unknown(self) -> list[Entry]:
        """The keywords and formats that mean nothing here, such as misspelt ones."""
        return [entry for _, entry in self._entries if entry.fate is Fate.UNKNOWN]

    @cached_property
    def _checked(self) -> Checked:
        return self._find_checked()

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Entry]:
        for subschema, entry in self._entries:
            is_checked = entry.fate is Fate.MASKED and (subschema, entry.keyword) in self._checked
            yield entry._replace(fate=Fate.CHECKED) if is_checked else entry

    def __str__(self) -> str:
        places = [f"{entry.pointer}{pointer([entry.keyword])}" for entry in self]
        width = max(map(len, places), default=0)
        rows = [f"{place:{width}}  {entry.fate:18}  {entry.note}" for place, entry in zip(places, self, strict=True)]
        return "\n".join(row.rstrip() for row in rows)


def list_entries(documents: dict[str, Json], visited: dict[int, Draft]) -> Iterator[tuple[int, Entry]]:
    """`visited` has the `id` of each subschema in use."""
    for uri, document in documents.items():
        for trail, raw in containers(document):
            draft = visited.pop(id(raw), None)
            if draft is not None:
                place = (f"{uri}#" if uri else "") + pointer(path_of(trail))
                for word in raw:
                    yield id(raw), Entry(place, str(word), *_fate(raw, word, draft))


def _fate(raw: Json, word: str, draft: Draft) -> tuple[Fate, str]:
    if word not in KEYWORDS:
        return Fate.UNKNOWN, _suggestion(str(word), KEYWORDS)
    if KEYWORDS[word].fate is Fate.ANNOTATION:
        return Fate.ANNOTATION, ""
    if draft.lacks(word):
        return Fate.UNKNOWN, f"not a keyword of draft {draft.name}"
    if draft.version <= 7 and "$ref" in raw and word != "$ref":
        return Fate.ANNOTATION, f"hidden by $ref in draft {draft.name}"
    if word in _COMPANIONS and not any(companion in raw for companion in _COMPANIONS[word]):
        return Fate.ANNOTATION, f"does nothing without {' or '.join(_COMPANIONS[word])}"
    if word == "additionalItems" and not isinstance(raw.get("items"), (list, tuple)):
        return Fate.ANNOTATION, "does nothing unless items is an array"
    if word == "discriminator" and not isinstance(raw[word], dict):
        return Fate.ANNOTATION, "does nothing without a propertyName"
    if word == "x-verbatim":
        return Fate.ANNOTATION, "masked during extraction"
    if word == "format" and raw[word] not in FORMATS:
        return Fate.UNKNOWN, f"the format {raw[word]!r} is not asserted; {_suggestion(raw[word], FORMATS)}".rstrip("; ")
    return Fate.MASKED, ""


def _suggestion(word: str, known: Iterable[str]) -> str:
    by_lower_case = {name.lower(): name for name in known}
    close = get_close_matches(word.lower()[:100], by_lower_case, 1, 0.8)
    return f"did you mean {by_lower_case[close[0]]!r}?" if close and not word.startswith("x-") else ""


def support_table() -> str:
    """The keywords that constrain a value, as Markdown."""
    rows = ["| Keyword | Drafts | Note |", "|---|---|---|"]
    for word, keyword in KEYWORDS.items():
        if keyword.fate is Fate.MASKED:
            drafts = [name for name, draft in DRAFTS.items() if not draft.lacks(word)]
            span = "all" if len(drafts) == len(DRAFTS) else " to ".join(dict.fromkeys([drafts[0], drafts[-1]]))
            rows.append(f"| `{word}` | {span} | {keyword.note} |")
    return "\n".join(rows)
