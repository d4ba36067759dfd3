"""All that an extractor settles before it sees a text."""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import lru_cache, partial
from numbers import Integral, Real
from typing import Any, NamedTuple, TypedDict

from structgen.errors import UsageError
from structgen.frontends.json_schema import JsonSchema, ValidationError
from structgen.frontends.python_types import TypeSchema
from structgen.runtime import OptionKeywords, Options
from structgen.tasks.extraction.chunking import SHORTEST_CHUNK
from structgen.tasks.extraction.glosses import Glossary
from structgen.tasks.extraction.outputs import plain_value, schema_of
from structgen.tasks.extraction.prompts import Conversation, with_absences
from structgen.tasks.extraction.questions import Question, fixed_keys, questions_for
from structgen.tasks.extraction.shapes import Shape
from structgen.tasks.generation import GeneratingModel
from structgen.tasks.generation.schema_prompt import describe_schema

_LONGEST_CHUNK = 1536
"""Tokens. Local models miss more as a text grows, long before their context is full."""
_MOST_GLOSSES = 16
_CONTEXT_FOR_A_GLOSS = 256
"""Tokens, of which a gloss takes about 20."""


class _OwnKeywords(TypedDict, total=False):
    instructions: str
    examples: Iterable[tuple[str, Any]]
    verbatim: bool
    threshold: float
    side_by_side: bool
    repairs: int
    chunk_tokens: int | None


class ExtractKeywords(_OwnKeywords, OptionKeywords, total=False):
    """The options of an extraction, and those of any generation."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    instructions: str = ""
    examples: Iterable[tuple[str, Any]] = ()
    verbatim: bool = False
    threshold: float = 0.1
    side_by_side: bool = True
    repairs: int = 2
    chunk_tokens: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.instructions, str):
            raise UsageError(f"instructions must be a string, not {type(self.instructions).__name__}")
        if not isinstance(self.threshold, Real) or not 0 <= self.threshold <= 1:
            raise UsageError(f"threshold must be a probability from 0 to 1, not {self.threshold!r}")
        if not isinstance(self.repairs, Integral) or self.repairs < 0:
            raise UsageError(f"repairs must be a whole number from 0, not {self.repairs!r}")
        size = self.chunk_tokens
        if size is not None and (not isinstance(size, Integral) or size < SHORTEST_CHUNK):
            raise UsageError(f"chunk_tokens must be a whole number from {SHORTEST_CHUNK}, not {size!r}")


class _Compiled(NamedTuple):
    questions: list[Question]
    outline: str
    may_quote: bool
    """Whether the schema, or another that it refers to, may mark strings as verbatim."""
    glossary: Glossary


@lru_cache(maxsize=64)
def _compiled(schema: JsonSchema, side_by_side: bool) -> _Compiled:
    text = json.dumps(schema.source, default=str)
    may_quote = '"x-verbatim"' in text or text.count('"$ref": ') > text.count('"$ref": "#')
    questions = questions_for(schema) if side_by_side else [Question(schema)]
    # Told twice that a string may be missing, a small model answers null for one that it has before its eyes.
    outline = describe_schema(schema.source).replace("?: string|null", "?")
    return _Compiled(questions, outline, may_quote, Glossary.for_schema(text))


class Plan:
    def __init__(self, model: GeneratingModel, output: Any, keywords: Mapping[str, Any]) -> None:
        for name in keywords.keys() - ExtractKeywords.__annotations__.keys():
            hints = [
                f"; did you mean {close}?" for close in get_close_matches(name, ExtractKeywords.__annotations__, 1)
            ]
            raise UsageError(f"there is no extraction option {name}{''.join(hints)}")
        own = {name: value for name, value in keywords.items() if name in _OwnKeywords.__annotations__}
        self.model, self.settings = model, Settings(**own)
        self.options = Options(**{name: value for name, value in keywords.items() if name not in own})
        if self.options.stop_texts or not self.options.steer:
            raise UsageError("an extraction ends where its schema does, so it takes neither stop nor steer")
        self.schema = schema_of(output)
        self.annotation = output if isinstance(self.schema, TypeSchema) and output is not self.schema else Any
        self.questions, outline, may_quote, glossary = _compiled(self.schema, self.settings.side_by_side)
        self.quotes = may_quote or self.settings.verbatim
        self.shape = Shape(self.schema.source)
        self.keys = fixed_keys(self.schema.source) or []
        self.guessed = [question.keys[0] for question in self.questions if question.is_guess]
        optional = [question.keys[0] for question in self.questions if question.optional]

        examples = with_absences(
            (self._example(*numbered) for numbered in enumerate(self.settings.examples, 1)), optional
        )
        glosses = partial(glossary.notes, most=min(model.context_size // _CONTEXT_FOR_A_GLOSS, _MOST_GLOSSES))
        for lessons in (True, False):  # A small context is better spent on the text.
            self.conversation = Conversation(outline, self.settings.instructions, examples, glosses, lessons=lessons)
            room = model.context_size - len(model.prompter.encode(self.conversation.about("")))
            if room >= min(model.context_size // 2, _LONGEST_CHUNK):
                break
        self.chunk_tokens = self.settings.chunk_tokens or max(min(room // 2, _LONGEST_CHUNK), SHORTEST_CHUNK)

    def _example(self, number: int, example: Any) -> tuple[str, Any]:
        if not (isinstance(example, tuple | list) and len(example) == 2 and isinstance(example[0], str)):
            raise UsageError(f"example {number} must be a pair of a text and its value, not {example!r:.80}")
        text, value = example
        try:
            value = plain_value(self.schema, value)
            self.schema.parse(json.dumps(value))
        except (ValidationError, TypeError, ValueError) as error:
            raise UsageError(f"the value of example {number} does not fit the output: {error}") from error
        return text, value
