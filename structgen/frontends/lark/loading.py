"""Running lark's own loader, with imports kept to named folders and its errors given a position."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import lark
from lark.load_grammar import Grammar as Definitions
from lark.load_grammar import PackageResource, load_grammar, stdlib_loader

from structgen.errors import GrammarError
from structgen.frontends.syntax_errors import syntax_error
from structgen.ir.graphs import bottom_up
from structgen.limits import LIMITS, Budget

_STEPS_PER_TERMINAL = 10
_STEPS_PER_WORD, _STEPS_PER_MARK = 20, 4
_NAME_OR_OTHER = re.compile(
    r'//.*|#.*|"(?:\\.|[^"\\\n])*"|/(?:\\.|[^/\\\n])+/|(?P<name>\w+)(?P<colon>(?:\.-?\d+)?[ \t]*[:{])?|\S'
)
_NAME_IN_MESSAGE = re.compile(r"'(\w+)'|[(:] ?(\w+)\)?(?: in \w+\))?$|(?:rule|terminal|Rule) (\w+)")
_POSITION_IN_MESSAGE = re.compile(r",? at line \d+.*", re.DOTALL)


class Source:
    """The text of a grammar, and the files that it may import."""

    def __init__(
        self, text: str, path: str | os.PathLike[str] | None = None, import_paths: Iterable[str | os.PathLike[str]] = ()
    ) -> None:
        if len(text) > LIMITS.source_size:
            raise LIMITS.exceeded("source_size", "the Lark text")
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n")
        self._name = "<grammar>" if path is None else os.path.abspath(path)
        self._folders = [Path(folder) for folder in import_paths]
        self._being_parsed = ("", self.text)
        self._budget = Budget()

    def load(self, appendix: str = "") -> Definitions:
        self._check_size(self.text)
        with self.translating_errors():
            definitions: Definitions = load_grammar(self.text + appendix, self._name, [self._import], False)[0]  # type: ignore[no-untyped-call]
        return definitions

    def defines(self, name: str) -> bool:
        definition = (
            rf"^[ \t]*(?:[?!]*{name}(?:\.-?\d+)?[ \t]*:|%(?:declare|import)\b[^#/\n]*\b{name}\b(?![ \t]*(?:->|[.(])))"
        )
        return re.search(definition, self.text, re.MULTILINE) is not None

    def error(self, name: str, cause: str) -> GrammarError:
        """An error that points at the name's definition or, failing that, at its first use."""
        mentions = [found for found in _NAME_OR_OTHER.finditer(self.text) if found["name"] == name]
        best = [found for found in mentions if found["colon"]][-1:] or mentions
        offset = best[0].start() if best else self.text.find(name) if not name.isidentifier() else -1
        return GrammarError(cause) if offset < 0 else syntax_error(self.text, offset, cause)

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        try:
            yield
        except RecursionError:
            raise LIMITS.exceeded("nesting", "the depth of the grammar's groups or of its imports") from None
        except (lark.LarkError, AssertionError, ValueError, re.error) as error:  # lark checks some input by assert
            if isinstance(error, GrammarError):
                raise
            raise self._translated(error) from error

    def _check_size(self, text: str) -> None:
        """lark's loader has no limits, and writes out each terminal that another uses: each line can double it."""
        uses: defaultdict[str, list[str]] = defaultdict(list)
        current = ""
        for found in _NAME_OR_OTHER.finditer(text):
            is_word = found["name"] or (len(found[0]) > 1 and not found[0].startswith(("//", "#")))
            self._budget.spend(_STEPS_PER_WORD if is_word else _STEPS_PER_MARK, on="reading the Lark text")
            if found["colon"] and found["colon"].endswith(":"):
                current = found["name"]
            elif current.isupper() and found["name"]:
                uses[current].append(found["name"])
        sizes: dict[str, int] = {}
        for name in bottom_up(list(uses), uses.__getitem__):
            sizes[name] = 1 + sum(sizes.get(used, 0) for used in uses[name])
            self._budget.spend(_STEPS_PER_TERMINAL * sizes[name], on=f"writing out terminal {name}")

    def _translated(self, error: Exception) -> GrammarError:
        unexpected = error if isinstance(error, lark.UnexpectedInput) else error.__context__
        if not isinstance(unexpected, lark.UnexpectedInput):
            cause = str(error) or "a terminal uses a range, a template or a declared name as lark does not allow"
            named = _NAME_IN_MESSAGE.search(cause)
            return self.error(named[named.lastindex or 0], cause) if named else GrammarError(cause)
        path, text = self._being_parsed
        offset = min(unexpected.pos_in_stream or 0, len(text))
        cause = _POSITION_IN_MESSAGE.sub("", str(error))
        if isinstance(unexpected, lark.UnexpectedCharacters):
            cause = {'"': "this string is never closed", "/": "this regex is never closed"}.get(
                unexpected.char, f"unexpected character {unexpected.char!r}"
            )
        elif isinstance(error, lark.UnexpectedToken):
            cause = f"unexpected {str(error.token)!r}" if error.token.strip() else "the line ends too early"
            if not error.token.strip() and {"_RPAR", "_RBRA", "_RBRACE"} & set(error.accepts or ()):
                cause = "unclosed parenthesis, bracket or brace"
        return syntax_error(text, offset, cause[0].lower() + cause[1:] + (f" (in {path})" if path else ""))

    def _import(self, base: str | PackageResource | None, name: str) -> tuple[Any, str]:
        """lark asks this loader first. It raises no OSError, since lark would then search on by itself."""
        folders = [*self._folders, Path(base)] if base and isinstance(base, str) else self._folders
        for path in (folder / name for folder in folders):
            if path.is_file():
                try:
                    text = path.read_text(encoding="utf-8-sig")
                except (OSError, UnicodeError) as error:
                    raise GrammarError(f"cannot read {path} as UTF-8 text: {error}") from error
                self._check_size(text)
                self._being_parsed = (str(path), text)
                return os.path.abspath(path), text
        try:
            return stdlib_loader(base, name)
        except OSError:
            places = ", ".join(["lark's library", *map(str, folders)])
            hint = "" if folders else "; other files are read only if source_path or import_paths is given"
            raise self.error(Path(name).stem, f"cannot import {name}: it is not in {places}{hint}") from None
