"""The examples and the manual's page, on a real model."""

import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run(name, model):
    return runpy.run_path(str(ROOT / "examples" / name))["main"](model)


def test_invoice(model):
    result = run("invoice.py", model)
    assert result.value.items and result.value.seller.name == "Harbour Supplies"
    for index, item in enumerate(result.value.items):
        assert result.text[slice(*result.fields["items", index, "description"].span)] == item.description


def test_classify(model):
    assert [answer.label for answer in run("classify.py", model)] == ["billing", "shipping", "login"]


def test_long_document(model):
    result = run("long_document.py", model)
    assert "Marigold" in result.value.ship_name
    assert all(result.text[slice(*found.span)] == found.value for found in result.fields.values())
    assert max(found.span.start for found in result.fields.values()) > len(result.text) / 2
