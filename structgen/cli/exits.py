"""Exit codes."""

from enum import IntEnum

from structgen.errors import GrammarError, ModelError, UsageError


class ExitCode(IntEnum):
    FAILED = 1
    """A text does not match, or an answer or an input failed."""
    USAGE = 2
    GRAMMAR = 3
    MODEL = 4
    CUT = 5
    """A limit ended the answer."""


def exit_code(error: Exception) -> ExitCode:
    match error:
        case UsageError() | OSError():
            return ExitCode.USAGE
        case GrammarError():
            return ExitCode.GRAMMAR
        case ModelError():
            return ExitCode.MODEL
    from structgen.tasks.generation import TruncatedError

    return ExitCode.CUT if isinstance(error, TruncatedError) else ExitCode.FAILED
