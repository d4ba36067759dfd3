"""A lark terminal's regex, parsed."""

from functools import lru_cache

from lark.lexer import TerminalDef

from structgen.errors import GrammarError, LimitError
from structgen.frontends.lark.loading import Source
from structgen.frontends.regex.parser import parse
from structgen.frontends.regex.syntax import Expression

_parse = lru_cache(maxsize=4096)(parse)  # equal terminals then share their scans, across grammars too


def pattern_of(terminal: TerminalDef, source: Source, flags: int = 0) -> Expression:
    name = terminal.user_repr() if terminal.name.startswith("__ANON") else terminal.name
    try:
        pattern = _parse(terminal.pattern.to_regexp(), flags)
    except LimitError:
        raise
    except GrammarError as error:
        raise GrammarError(f"{source.error(name, f'in terminal {name}')}\nregex {error}") from None
    if not pattern.shortest:
        raise source.error(name, f"terminal {name} can be empty, which lark does not allow; make it optional in a rule")
    return pattern
