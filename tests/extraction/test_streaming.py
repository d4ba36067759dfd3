import asyncio
import dataclasses
import datetime

from pydantic import BaseModel, field_validator

from structgen.tasks.extraction import Extractor
from tests.extraction.conftest import Unsure


class Stop(BaseModel):
    city: str
    day: datetime.date

    @field_validator("city")
    @classmethod
    def capitalised(cls, city):
        assert not city.islower(), "must be capitalised"
        return city


class Trip(BaseModel):
    title: str
    stops: list[Stop] = []


STOPS = [{"city": city, "day": f"2031-05-0{day}"} for day, city in enumerate(["Oslo", "Bergen", "Lund"], 1)]
TRIP = {"title": "The long way round", "stops": STOPS}


def test_partials_are_typed_and_items_come_one_by_one(scripted):
    updates = list(Extractor(scripted(TRIP), Trip).stream("a trip"))
    assert all(isinstance(update.partial, Trip) for update in updates)
    titles = [update.partial.title or "" for update in updates]
    assert "The long" in titles and all(map(str.startswith, titles[1:], titles))
    stops = [stop for update in updates for stop in update.partial.stops or ()]
    assert {type(stop.day) for stop in stops} == {type(None), datetime.date}
    assert [update.items for update in updates if update.items] == [
        ((("stops", index), Stop(**stop)),) for index, stop in enumerate(STOPS)
    ]
    assert [update.result is not None for update in updates] == [False] * (len(updates) - 1) + [True]
    assert updates[-1].partial == updates[-1].result.value == Trip(**TRIP)


def test_a_long_list_still_comes_as_it_is_written(scripted):
    numbers = list(range(100, 220))
    updates = list(Extractor(scripted(numbers), list[int]).stream(str(numbers)))
    assert [item.value for update in updates for item in update.items] == numbers
    assert len(updates[-1].items) < 3


def test_a_rejected_item_comes_once_and_only_after_its_repair(scripted):
    faulty = [STOPS[0], STOPS[1] | {"city": "bergen"}, STOPS[2]]
    model = scripted(lambda message: STOPS if "capitalised" in message else faulty)
    items = [item.value.city for update in Extractor(model, list[Stop]).stream("a trip") for item in update.items]
    assert items == ["Oslo", "Bergen", "Lund"]


def test_asyncio_with_a_dataclass_and_with_a_schema(scripted):
    @dataclasses.dataclass(frozen=True)
    class Pair:
        left: str
        right: list[int]

    async def partials(output):
        extractor = Extractor(scripted({"left": "a b", "right": [1, 2]}), output)
        return [update.partial async for update in extractor.astream("a b 1 2")]

    assert Pair("a", None) in asyncio.run(partials(Pair))
    assert {"left": "a b", "right": [1]} in asyncio.run(partials({"type": "object"}))


def test_closing_the_stream_frees_the_model(scripted):
    model = scripted(TRIP)
    reached, resume = model.context.pause_at(14)
    stream = Extractor(model, Trip).stream("a trip")
    next(stream)
    assert reached.wait(30)
    stream.close()
    resume.set()
    model.generate("another", {"const": 1})
    assert not any("Lund" in model.vocabulary.decode(token for [token] in cells) for cells in model.context.cells)
    assert model.scheduler.stats.running == 0


def test_an_item_that_is_left_out_is_never_shown(scripted):
    schema = {"properties": {"files": {"type": "array", "items": {"type": "string"}}}}
    updates = list(Extractor(scripted({"files": [Unsure("a.pdf", 0.02)]}), schema).stream("no files"))
    assert not any(update.partial.get("files") or update.items for update in updates)
    assert [guess.path for guess in updates[-1].result.omitted] == [("files", 0)]
