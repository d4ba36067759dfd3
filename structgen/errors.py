"""The roots of every error that structgen raises."""


class StructgenError(Exception):
    """Base of every structgen error."""


class GrammarError(StructgenError, ValueError):
    """A schema, type, regex or grammar is malformed, unsatisfiable or unsupported."""

    def __init__(self, message: str, *, pointer: str | None = None) -> None:
        super().__init__(message if pointer is None else f"#{pointer}: {message}")
        self.reason = message
        self.pointer = pointer
        """The JSON pointer of the schema keyword at fault, if the source is a schema."""


class LimitError(GrammarError):
    """A source needs more than one of the `Limits` allows."""


class TokenError(StructgenError, ValueError):
    """A token is not in the vocabulary, or the grammar forbids it here."""


class DeadEndError(StructgenError):
    """The text so far cannot be completed."""


class ModelError(StructgenError):
    """A model cannot be found, imported, loaded or run."""


class UsageError(StructgenError, ValueError):
    """An argument or an input file cannot be used as given."""
