"""`Grammar`, the one object through which every kind of source reaches the engine."""

from structgen.grammar.facade import Grammar
from structgen.grammar.library import library_names, library_schema
from structgen.grammar.mismatch import TextMismatch, TextMismatchError

__all__ = ["Grammar", "TextMismatch", "TextMismatchError", "library_names", "library_schema"]
