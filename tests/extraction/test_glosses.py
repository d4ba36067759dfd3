"""The plain values that the model is given for the numbers, dates and times of a text."""

import datetime

import pytest
from pydantic import create_model

from structgen.tasks.extraction.glosses import date_glosses, number_glosses, time_glosses


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$1,299.50, then 12,480.00.", {"1,299.50": "1299.5", "12,480.00": "12480"}),
        ("1,250,000 people and ₹12,34,567", {"1,250,000": "1250000", "12,34,567": "1234567"}),
        ("1.299,50 or 1.299.000 EUR", {"1.299,50": "1299.5", "1.299.000": "1299000"}),
        ("CHF 2'450.30", {"2'450.30": "2450.3"}),
        ("1 299,50 € or 3\u202f000", {"1 299,50": "1299.5", "3\u202f000": "3000"}),
        ("Lampe 12,00\nSumme 49,90 €", {"12,00": "12", "49,90": "49.9"}),
        ("13,960,000 on 2,194 km²", {"13,960,000": "13960000", "2,194": "2194"}),
        ("1.200 Stück zu 0,45 €", {"1.200": "1200", "0,45": "0.45"}),
        ("$1,000.50, 2,50 € and 1,234", {"1,000.50": "1000.5", "2,50": "2.5"}),
        ("2,5 kg at 7,5%", {"2,5": "2.5", "7,5": "7.5"}),
        ("a loss of -$1,200.75", {"-1,200.75": "-1200.75"}),
        ("$2.5 million, 3bn and $40k", {"2.5 million": "2500000", "3bn": "3000000000", "40k": "40000"}),
    ],
)
def test_a_number_that_json_spells_differently_gets_its_value(text, expected):
    assert number_glosses(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "$1299.50, 12 and 85%",
        "1,299 or 1.299 kg",
        "lamp,1,299.50",
        "1,299.50,lamp",
        "Lamp 2 150.00 EUR",
        "rooms 3,4 and 101,102,103",
        "36,12",
        "from 192.168.100.200 on 17.02.2026",
        "call 555 123 456",
        "a 5k run, 400m wide",
        "9" * 500 + " million",
    ],
)
def test_a_plain_or_doubtful_number_gets_none(text):
    assert number_glosses(text) == {}


def test_only_dates_with_one_reading_get_one():
    text = "3 May 2027, 17.02.2026, 11/12/2026, 14 juillet 2026 or 2030-01-02"
    assert date_glosses(text) == {"3 May 2027": "2027-05-03", "17.02.2026": "2026-02-17"}


def test_only_times_of_the_twelve_hour_clock_get_one():
    assert time_glosses("9:15 PM, 12am or 14:30") == {"9:15 PM": "21:15:00", "12am": "00:00:00"}


@pytest.mark.parametrize(
    ("kind", "value", "aside"),
    [(float, 1.5, "\n\n(1,299.50 = 1299.5)"), (datetime.time, "14:00:00", "\n\n(2 pm = 14:00:00)"), (str, "a", "")],
)
def test_the_text_is_followed_by_the_glosses_that_the_output_can_use(scripted, kind, value, aside):
    model = scripted({"x": value})
    model.extract("a $1,299.50 at 2 pm", create_model("Record", x=kind))
    assert model.heard == ["a $1,299.50 at 2 pm" + aside]


def test_a_text_full_of_numbers_still_fits_a_small_context(scripted):
    model = scripted({"x": 1001.5}, context_size=400)
    text = " ".join(f"${count},001.50" for count in range(1, 60))
    assert model.extract(text, create_model("Record", x=float)).x == 1001.5
