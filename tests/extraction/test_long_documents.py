import re
from itertools import pairwise

import pytest
from pydantic import BaseModel, Field

from structgen.tasks.extraction import ExtractionError, Extractor
from structgen.tasks.extraction.chunking import chunks_of
from structgen.tasks.extraction.merging import Merger
from structgen.tasks.extraction.results import Span
from structgen.tasks.extraction.shapes import Shape
from structgen.tasks.extraction.trees import Leaf, data_of
from tests.extraction.conftest import Unsure


@pytest.mark.parametrize("text", ["Ångström 🌕 went home. " * 90, "row, 1\r\n" * 200, "日本語" * 400, "a b\n\n" * 300])
def test_chunks_cover_the_text_and_overlap(text):
    chunks = chunks_of(text, 200, len)
    assert all(len(chunk.text) <= 200 and text[slice(*chunk.span)] == chunk.text for chunk in chunks)
    assert all(first.offset < second.offset < first.span.end for first, second in pairwise(chunks))
    assert (chunks[0].offset, chunks[-1].span.end) == (0, len(text.rstrip()))


def test_a_text_without_breaks_is_never_tokenized_whole():
    measured = []
    chunks_of("abcdefghij" * 20_000, 100, lambda part: measured.append(len(part)) or len(part))
    assert max(measured) < 2000


class Visit(BaseModel):
    guest: str
    nights: int


class Ledger(BaseModel):
    owner: str
    visits: list[Visit] = Field(min_length=1)
    town: str | None = None


GUESTS = [f"{name}{number}" for number in range(9) for name in ("Ann", "Bo", "Cy")] + ["Ann0"]
LEDGER = "\n".join(
    [
        "Town Lund",
        *(f"{guest} stayed 2" for guest in GUESTS),
        "Kept by Eve",
        *["Nothing more to say."] * 20,
        "Town Oslo",
    ]
)


def read_ledger(text):
    owner, town = re.search(r"by (\w+)", text), re.search(r"Town (\w+)", text)
    return {
        "owner": owner and owner[1],
        "visits": [{"guest": guest, "nights": 2} for guest in re.findall(r"(\w+) stayed", text)],
        "town": town and Unsure(town[1], 0.8 if town[1] == "Oslo" else 0.6),
    }


def test_nothing_is_lost_or_doubled_and_conflicts_are_reported(scripted):
    model = scripted(read_ledger)
    updates = list(Extractor(model, Ledger, chunk_tokens=64).stream(LEDGER))
    result = updates[-1].result
    assert sum(message.count("stayed") for message in model.heard) > len(GUESTS)
    assert [visit.guest for visit in result.value.visits] == GUESTS
    assert [item.value.guest for update in updates for item in update.items] == GUESTS
    assert updates[-1].items == ()
    assert all(LEDGER[slice(*found.span)] == str(found.value) for found in result.fields.values())
    assert (result.value.owner, result.value.town) == ("Eve", "Oslo")
    [(path, kept, [other])] = result.conflicts
    assert (path, kept.value, other.value, other.span) == (("town",), "Oslo", "Lund", (5, 9))


def test_a_required_field_that_no_chunk_gives_is_an_error(scripted):
    with pytest.raises(ExtractionError, match="owner"):
        scripted(read_ledger).extract(LEDGER.replace("by", ""), Ledger, chunk_tokens=64, repairs=0)


def leaf(value, start=None, probability=0.5):
    return Leaf(value, repr(value), probability, None if start is None else Span(start, start + len(str(value))))


def merged(schema, first, second):
    merger = Merger(Shape(schema), first, Span(0, 100))
    merger.add(second, Span(80, 180))
    return data_of(merger.tree)


def test_an_item_that_a_chunk_cut_is_completed():
    first = [{"name": leaf("pen", 90), "price": leaf(1)}]
    assert merged({}, first, [{"name": leaf("pen", 90), "price": leaf(35, 102)}]) == [{"name": "pen", "price": 35}]


def test_items_that_share_only_a_heading_stay_apart():
    first, second = (
        [{"day": leaf("May", 81), "name": leaf("pen", 90)}],
        [{"day": leaf("May", 81), "name": leaf("pad", 120)}],
    )
    assert [item["name"] for item in merged({}, first, second)] == ["pen", "pad"]


def test_a_value_said_twice_stays_twice_unless_the_list_is_a_set():
    assert merged({}, [leaf("pen", 5)], [leaf("pen", 150)]) == ["pen", "pen"]
    assert merged({"uniqueItems": True}, [leaf("pen", 5)], [leaf("pen", 150)]) == ["pen"]


def test_tuples_and_union_members_are_chosen_whole():
    assert merged({"prefixItems": [{}, {}]}, [leaf(1, 1), leaf(2, 3)], [leaf(3), leaf(4)]) == [1, 2]
    pets = {"oneOf": [{"properties": {"purrs": {}}}, {"properties": {"barks": {}}}]}
    assert merged(pets, {"purrs": leaf(True)}, {"barks": leaf(True, probability=0.9)}) == {"barks": True}
