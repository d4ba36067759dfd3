"""Filling a type from a text, with each value's source and probability."""

from structgen.frontends.python_types import Verbatim
from structgen.tasks.extraction.classification import Classification
from structgen.tasks.extraction.extractor import Extractor
from structgen.tasks.extraction.model import ExtractingModel
from structgen.tasks.extraction.results import (
    Attempt,
    Conflict,
    ExtractedField,
    Extraction,
    ExtractionError,
    Failure,
    Span,
)
from structgen.tasks.extraction.review.page import review_page

__all__ = [
    "Attempt",
    "Classification",
    "Conflict",
    "ExtractedField",
    "ExtractingModel",
    "Extraction",
    "ExtractionError",
    "Extractor",
    "Failure",
    "Span",
    "Verbatim",
    "review_page",
]
