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
