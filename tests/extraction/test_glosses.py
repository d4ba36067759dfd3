"""The plain values that the model is given for the numbers of a text."""

import pytest
from pydantic import create_model

from structgen.tasks.extraction.glosses import glosses


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$1,299.50, then 12,480.00.", {"1,299.50": "1299.5", "12,480.00": "12480"}),
        ("1,250,000 people and ₹12,34,567", {"1,250,000": "1250000", "12,34,567": "1234567"}),
        ("1.299,50 or 1.299.000 EUR", {"1.299,50": "1299.5", "1.299.000": "1299000"}),
        ("CHF 2'450.30", {"2'450.30": "2450.3"}),
        ("1 299,50 € or 3\u202f000", {"1 299,50": "1299.5", "3\u202f000": "3000"}),
        ("Lampe 12,00\nSumme 49,90 €", {"12,00": "12", "49,90": "49.9"}),
        ("2,5 kg at 7,5%", {"2,5": "2.5", "7,5": "7.5"}),
        ("a loss of -$1,200.75", {"-1,200.75": "-1200.75"}),
        ("$2.5 million, 3bn and $40k", {"2.5 million": "2500000", "3bn": "3000000000", "40k": "40000"}),
    ],
)
def test_a_number_that_json_spells_differently_gets_its_value(text, expected):
    assert glosses(text) == expected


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
    assert glosses(text) == {}


@pytest.mark.parametrize(("kind", "value", "aside"), [(float, 1.5, "\n\n(1,299.50 = 1299.5)"), (str, "a", "")])
def test_glosses_follow_the_text_if_the_output_has_numbers(scripted, kind, value, aside):
    model = scripted({"x": value})
    model.extract("a $1,299.50", create_model("Record", x=kind))
    assert model.heard == ["a $1,299.50" + aside]


def test_a_text_full_of_numbers_still_fits_a_small_context(scripted):
    model = scripted({"x": 1001.5}, context_size=400)
    text = " ".join(f"${count},001.50" for count in range(1, 60))
    assert model.extract(text, create_model("Record", x=float)).x == 1001.5
