import asyncio
import enum
import math

import pytest

from structgen import UsageError


class Kind(enum.Enum):
    BUG = "bug"
    BUG_REPORT = "bug report"
    OTHER = 3


@pytest.mark.parametrize("name", ["bug", "bug report"])
def test_a_label_that_begins_another_is_scored_whole(scripted, name):
    answer = scripted(f"Label: {name}.".encode()).classify("text", Kind, examples=[("hello", Kind.OTHER)])
    assert answer.label is Kind(name) and answer.probability > 0.99
    assert set(answer.probabilities) == set(Kind) and math.isclose(sum(answer.probabilities.values()), 1)


def test_on_a_real_model(model):
    labels = {"cooking": "food and recipes", "astronomy": "stars and planets"}
    assert model.classify("Simmer the onions in butter, then add the rice.", labels).label == "cooking"
    assert asyncio.run(model.aclassify("Saturn's rings seen through a telescope.", labels)).label == "astronomy"


@pytest.mark.parametrize("labels", ["ab", ["a"], ["a", "a"], ["a", ""], ["a", 1], None])
def test_bad_labels(scripted, labels):
    with pytest.raises(UsageError, match="label"):
        scripted({}).classify("text", labels)


def test_a_text_longer_than_the_context_is_read_to_its_end(scripted):
    model = scripted(lambda text: b"Label: bug." if "crash" in text else b"Label: OTHER.", context_size=256)
    answer = model.classify("All is well here.\n\n" * 40 + "Then came a crash.\n\n" * 80, Kind)
    assert answer.label is Kind.BUG and 0.1 < answer.probabilities[Kind.OTHER] < 0.4
