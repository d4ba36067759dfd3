"""What an extraction reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeAlias, TypeVar

from structgen.errors import StructgenError

if TYPE_CHECKING:
    from rich.console import RenderableType

    from structgen.frontends.json_schema import Problem

T = TypeVar("T")
Path: TypeAlias = tuple[str | int, ...]


def dotted(path: Path) -> str:
    """A path as people write it, such as `items[0].price`."""
    steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return steps.removeprefix(".") or "value"


class Span(NamedTuple):
    """Character offsets in the whole text: `text[start:end]`."""

    start: int
    end: int

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end


@dataclass(frozen=True, slots=True)
class ExtractedField:
    """One string, number, boolean or null of the answer."""

    path: Path
    value: Any
    """As JSON has it, before the type's validators."""
    span: Span | None
    """Where the value stands in the text; None if the text does not hold it."""
    probability: float
    """That the model, with no grammar, writes this value here. It ranks values, and is not calibrated."""
    forced: bool = False
    """The schema and the text left only this value, so the model was not asked."""
    choices: Mapping[Any, float] | None = None
    """For an enum or a boolean: the probability of every choice, likeliest first."""

    def to_json(self) -> dict[str, Any]:
        record = {"path": self.path, "value": self.value, "span": self.span, "probability": round(self.probability, 4)}
        if self.forced:
            record["forced"] = True
        if self.choices is not None:
            record["choices"] = [(choice, round(chance, 4)) for choice, chance in self.choices.items()]
        return record

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "ExtractedField":
        span = record["span"] and Span(*record["span"])
        choices = dict(record["choices"]) if "choices" in record else None
        return cls(tuple(record["path"]), record["value"], span, record["probability"], "forced" in record, choices)


class Conflict(NamedTuple):
    """Parts of a long document gave different values for one field."""

    path: Path
    kept: ExtractedField
    others: tuple[ExtractedField, ...]


class Attempt(NamedTuple):
    """An answer that validation rejected."""

    data: Any
    problems: Sequence["Problem"]


@dataclass(frozen=True)
class Extraction(Generic[T]):
    value: T
    text: str = field(repr=False)
    data: Any = field(repr=False)
    """The answer as plain JSON data, before the type's validators and defaults."""
    fields: Mapping[Path, ExtractedField] = field(repr=False)
    omitted: Sequence[ExtractedField] = field(default=(), repr=False)
    """Guesses at optional fields that were too unlikely to keep."""
    conflicts: Sequence[Conflict] = ()
    attempts: Sequence[Attempt] = ()
    """The rejected answers that came before this one."""

    @property
    def confidence(self) -> float:
        """The least probability among the fields; 0 if nothing was found."""
        return min((found.probability for found in self.fields.values() if found.value is not None), default=0.0)

    def details(self) -> dict[str, Any]:
        """The fields, omissions and conflicts as plain JSON data."""
        conflicts = [[found.to_json() for found in (kept, *others)] for _, kept, others in self.conflicts]
        fields, omitted = ([found.to_json() for found in group] for group in (self.fields.values(), self.omitted))
        return {"fields": fields, "omitted": omitted, "conflicts": conflicts}

    @staticmethod
    def from_details(text: str, data: Any, details: Mapping[str, Any]) -> "Extraction[Any]":
        """A result that was saved with `details`, for review. Its value is the plain data."""
        fields, omitted, *disputes = (
            [ExtractedField.from_json(record) for record in group]
            for group in (details["fields"], details["omitted"], *details["conflicts"])
        )
        conflicts = [Conflict(kept.path, kept, tuple(others)) for kept, *others in disputes]
        return Extraction(data, text, data, {found.path: found for found in fields}, omitted, conflicts)

    def show(self) -> None:
        """Print the text with its fields highlighted."""
        from rich.console import Console

        Console().print(self)

    def __rich__(self) -> "RenderableType":
        from structgen.tasks.extraction.review.terminal import rendered

        return rendered(self)

    def _repr_html_(self) -> str:
        from structgen.tasks.extraction.review.page import fragment

        return fragment(self)


@dataclass(frozen=True, slots=True)
class Failure:
    """Stands in a batch for a text that gave no result."""

    text: str = field(repr=False)
    error: Exception


class ExtractionError(StructgenError):
    """No answer passed validation."""

    def __init__(self, message: str, attempts: Sequence[Attempt] = ()) -> None:
        super().__init__(message)
        self.attempts = attempts
