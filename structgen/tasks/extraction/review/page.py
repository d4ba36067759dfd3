"""Results as HTML that needs no script and no other file."""

from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

from structgen.tasks.extraction.results import Extraction, Failure, dotted
from structgen.tasks.extraction.review.marks import pieces_of, rows_of
from structgen.tasks.extraction.trees import quoted

if TYPE_CHECKING:
    import jinja2


def review_page(results: Iterable[Extraction[Any] | Failure], names: Iterable[str] | None = None) -> str:
    """A whole page: failures first, then the least confident results. Without names, texts are numbered."""
    outcomes = list(results)
    titles = [f"Text {number}" for number in range(1, len(outcomes) + 1)] if names is None else names
    cards = sorted(zip(titles, outcomes, strict=True), key=lambda card: _rank(card[1]))
    return _template().render(cards=cards, failures=sum(isinstance(one, Failure) for one in outcomes), whole=True)


def fragment(result: Extraction[Any]) -> str:
    """One result, for a notebook's cell."""
    return _template().render(cards=[("", result)], whole=False)


def _rank(outcome: Extraction[Any] | Failure) -> float:
    return -1.0 if isinstance(outcome, Failure) else outcome.confidence


@cache
def _template() -> "jinja2.Template":
    import jinja2

    loader = jinja2.PackageLoader(__package__, ".")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"dotted": dotted, "quoted": quoted, "percent": "{:.0%}".format}
    return environment.get_template("page.html", globals={"rows_of": rows_of, "pieces_of": pieces_of})
