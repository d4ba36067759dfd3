"""Values that the grammar decided against the model."""

import datetime
import re
from decimal import Decimal

import pytest
from pydantic import AwareDatetime, BaseModel, Field, NaiveDatetime, create_model, model_validator

from structgen.tasks.extraction import ExtractionError, Extractor
from tests.extraction.conftest import Unsure


def record(annotation, **constraints):
    return create_model("Record", x=(annotation, Field(**constraints)))


def writing(scripted, literal):
    return scripted(b'{"x": %s}' % literal.encode())


@pytest.mark.parametrize(
    ("written", "annotation", "bounds"),
    [
        ("150", int, {"le": 100}),
        ("9", int, {"le": 5}),
        ("5", int, {"ge": 10}),
        ("-5", int, {"ge": 0}),
        ("87.5", int, {}),
        ("1850", int, {"ge": 1900, "le": 2100}),
        ("1.5", float, {"le": 1}),
        ("7", int, {"multiple_of": 5}),
    ],
)
def test_a_number_that_does_not_fit_is_reported_as_the_text_has_it(scripted, written, annotation, bounds):
    with pytest.raises(ExtractionError) as caught:
        writing(scripted, written).extract(f"It is {written} now.", record(annotation, **bounds))
    assert caught.value.attempts[0].data == {"x": float(written)}


def test_an_optional_number_that_does_not_fit_is_left_out(scripted):
    result = Extractor(writing(scripted, "150"), record(int | None, default=None, le=100)).run("It is 150.")
    assert result.value.x is None and [guess.value for guess in result.omitted] == [150]


def test_a_rating_that_is_not_read_from_the_text_is_the_best_allowed(scripted):
    assert 1 <= writing(scripted, "8").extract("Superb.", record(int, ge=1, le=5), repairs=0).x <= 5


def test_a_repair_may_not_replace_a_number_of_the_text_by_one_that_fits(scripted):
    model = scripted(lambda message: {"x": 100 if "100" in message else 150})
    with pytest.raises(ExtractionError, match=r"100 is not in the text.* 150 .*less than or equal to 100"):
        model.extract("It is 150.", record(int, le=100))

    class Bill(BaseModel):
        net: int
        total: int

        @model_validator(mode="after")
        def adds_up(self):
            assert self.total == self.net, "must agree"
            return self

    fudging = scripted(lambda message: {"net": 7, "total": 7 if "agree" in message else 9})
    assert fudging.extract("7 or 9", Bill).total == 7
    fudging = scripted(lambda message: {"net": 8, "total": 8} if "agree" in message else {"net": 7, "total": 9})
    with pytest.raises(ExtractionError, match="8 is not in the text"):
        fudging.extract("7 or 9", Bill)


@pytest.mark.parametrize("optional", [False, True])
@pytest.mark.parametrize(
    ("text", "literal", "value"),
    [
        ("1.299,50 EUR", "1.299,50", 1299.5),
        ("1.299,50 EUR", "1.299", Decimal("1299.5")),
        ("1.373,70 EUR", "1.3737", 1373.7),
        ("Elm Road, Dayton", '" Dayton"', "Dayton"),
        ("1.299.000 EUR", "1.299.000", 1299000),
        ("CHF 1'299", "1'299", 1299),
        ("$349.00", "349.00", 349),
        ("agent 007", "007", 7),
        ("from 3 May 2026 to 12 March 2027", '"12 March 2027"', datetime.date(2027, 3, 12)),
        ("from March 4, 2026 to April 3, 2026", '"April 3, 2026"', datetime.date(2026, 4, 3)),
        ("am 17.02.2026", '"17.02.2026"', datetime.date(2026, 2, 17)),
        ("at 2:30 pm", '"2:30 pm"', datetime.time(14, 30)),
        ("at 8:00 PM", '"08:00:00"', datetime.time(20)),
        ("from 8 am to 8 pm", '"08:00:00"', datetime.time(8)),
        ("at 8 pm on 3 May 2027", '"2027-05-03T08:00:00"', datetime.datetime(2027, 5, 3, 20)),
    ],
)
def test_what_the_model_was_copying_is_respelt(scripted, text, literal, value, optional):
    output = record(type(value) | None, default=None) if optional else record(type(value))
    result = Extractor(writing(scripted, literal), output, repairs=0).run(text)
    assert result.value.x == value
    assert result.fields["x",].span is not None


@pytest.mark.parametrize(("text", "first"), [("79,43 € for 2", 79.43), ("$79,430.50", 79430.5), ("a,79,43.5", 79)])
def test_a_comma_within_a_number_does_not_end_it(scripted, text, first):
    output = create_model("Record", x=float, y=int)
    assert scripted({"x": 79, "y": 2}).extract(text, output, repairs=0).x == first


def test_a_datetime_without_an_offset_is_respelt_too(scripted):
    found = writing(scripted, '"12 March 2027"').extract("on 12 March 2027", record(NaiveDatetime), repairs=0)
    assert found.x.date() == datetime.date(2027, 3, 12)


@pytest.mark.parametrize(
    ("text", "stray", "meant"),
    [("23 October 2027", "2300-10-27", "2027-10-23"), ("20.01.2027", "2001-01-20", "2027-01-20")],
)
def test_a_year_that_began_as_a_day_is_asked_for_again(scripted, text, stray, meant):
    model = scripted(lambda message: {"x": meant if "must be" in message else stray})
    assert model.extract(text, record(datetime.date)).x.isoformat() == meant


@pytest.mark.parametrize(
    ("text", "annotation", "instructions", "offset"),
    [
        ("3 May 2027, 14:30", datetime.datetime, "", None),
        ("3 May 2027, 14:30 UTC", datetime.datetime, "", datetime.timedelta()),
        ("3 May 2027, 10:30 EDT", datetime.datetime, "", datetime.timedelta()),
        ("3 May 2027, 14:30", datetime.datetime, "Times are UTC.", datetime.timedelta()),
        ("3 May 2027, 14:30", AwareDatetime, "", datetime.timedelta()),
    ],
)
def test_a_time_is_in_utc_only_if_something_says_so(scripted, text, annotation, instructions, offset):
    found = scripted({"x": "2027-05-03T14:30:00Z"}).extract(text, record(annotation), instructions=instructions)
    assert (found.x.hour, found.x.utcoffset()) == (14, offset)


def test_an_unlikely_date_that_the_text_lacks_is_asked_for_again(scripted):
    model = scripted(lambda message: {"x": "2026-01-05" if "must be" in message else Unsure("2026-05-05", 0.03, at=7)})
    assert model.extract("on 5 January 2026", record(datetime.date)).x == datetime.date(2026, 1, 5)
    assert scripted({"x": "2026-02-05"}).extract("a month after 5 January 2026", record(datetime.date)).x.month == 2


def test_an_ambiguous_date_is_put_to_the_model(scripted):
    model = scripted(lambda message: {"x": "2026-11-12" if "2026-12-11 or 2026-11-12" in message else "11/12/2026"})
    assert model.extract("on 11/12/2026", record(datetime.date)).x == datetime.date(2026, 11, 12)
    with pytest.raises(ExtractionError, match="2026-12-11 or 2026-11-12"):
        model.extract("on 11/12/2026", record(datetime.date), repairs=0)


@pytest.mark.parametrize(
    ("written", "constraints"),
    [
        ("France", {"max_length": 2}),
        ("a long way from anywhere at all", {"max_length": 12}),
        ("123", {"pattern": "^[0-9]{5}$"}),
        ("12-AB", {"pattern": "^[0-9]{5}$"}),
    ],
)
def test_a_string_that_was_cut_or_padded_is_never_returned(scripted, written, constraints):
    with pytest.raises(ExtractionError):
        writing(scripted, f'"{written}"').extract(f"It is {written.replace(' ', '_')}.", record(str, **constraints))


def test_a_code_of_just_the_greatest_length_is_whole(scripted):
    assert writing(scripted, '"FR"').extract("in France", record(str, max_length=2), repairs=0).x == "FR"


def test_a_bent_string_that_a_repair_copies_is_still_refused(scripted):
    def copying(message):
        shown = re.search(r'"(.*?)" is wrong', message)
        return {"x": shown[1] if shown else "12 Brumaire"}

    with pytest.raises(ExtractionError, match="after 3 attempts"):
        scripted(copying).extract("on 12 Brumaire", record(datetime.date))
