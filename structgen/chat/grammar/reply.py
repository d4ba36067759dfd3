"""One grammar for a whole reply: thinking, then text, or calls, or a typed answer."""

import enum
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

from structgen.backends.vocabulary import Vocabulary
from structgen.chat.formats import patterns
from structgen.chat.formats.calls import CallFormat
from structgen.chat.formats.turns import TurnFormat
from structgen.chat.grammar.arguments import Arguments
from structgen.chat.grammar.pattern_nodes import free_of, pattern_node
from structgen.chat.signatures import MOST_REMEMBERED_TOOLS, Signature
from structgen.grammar import Grammar
from structgen.ir import NEVER, SKIP, Lazy, Node, choice, lexeme, literal, repeated, sequence


class Thinking(enum.Enum):
    OFF = enum.auto()
    MAY_OPEN = enum.auto()
    OPEN = enum.auto()
    """The prompt ends inside the marker."""


@dataclass(frozen=True, eq=False)
class Speech:
    """How one model writes a reply."""

    vocabulary: Vocabulary
    turn: TurnFormat
    calls: CallFormat
    stop: tuple[str, ...] = ()

    def node(self, pattern: str, name: str = "") -> Node:
        return pattern_node(pattern, self.vocabulary, name)

    @cached_property
    def arguments(self) -> Callable[[Signature], Arguments]:
        """Each tool is compiled once, whichever others it is offered with."""
        return lru_cache(MOST_REMEMBERED_TOOLS)(partial(Arguments, call_format=self.calls, vocabulary=self.vocabulary))

    @cached_property
    def grammars(self) -> Callable[["ReplyShape"], Grammar]:
        return lru_cache(maxsize=16)(lambda shape: Grammar(_root(shape)))

    @cached_property
    def call_lead(self) -> tuple[str, ...]:
        """The texts with which calls begin."""
        return tuple({patterns.lead(self.calls.opening + head): None for head in self.calls.heads})


@dataclass(frozen=True)
class ReplyShape:
    """What one reply may be."""

    speech: Speech
    tools: tuple[Signature, ...] = ()
    must_call: bool = False
    parallel: bool = True
    output: Grammar | None = None
    thinking: Thinking = Thinking.OFF
    continues: bool = False
    """The prompt ends in the middle of the content."""
    knows_tools: bool = False
    """The prompt shows tools, so text that looks like a call is barred even where none may be made."""
    calls_after_text: bool = True
    """Otherwise a reply that starts in words is words to its end, whatever they look like."""

    @property
    def is_bare(self) -> bool:
        """The reply is its content and nothing else."""
        turn = self.speech.turn
        has_markers = self.thinking is not Thinking.OFF or turn.answer_start or turn.answer_end
        return not (self.tools or has_markers or (self.knows_tools and self.output is None))

    @property
    def has_gap(self) -> bool:
        """Whether whitespace before the answer is layout, as it is unless the output could start with it."""
        if self.output is None:
            return not self.continues
        mismatches = (self.output.parser.mismatch(space) for space in patterns.WHITESPACE)
        return all(found is not None and found.offset == 0 for found in mismatches)

    @property
    def text_enders(self) -> tuple[str, ...]:
        """What ends the content."""
        speech, layout = self.speech, self.speech.calls
        enders = [patterns.lead(speech.turn.answer_end)]
        if self.output is None and not layout.anchored:
            enders += speech.call_lead if self.tools or self.knows_tools else ()
        elif self.output is None and self.calls_after_text and not speech.turn.answer_start:
            enders += [patterns.write(layout.opening + layout.head, name=tool.name) for tool in self.tools]
        return tuple(filter(None, enders))


def reply_grammar(shape: ReplyShape) -> Grammar | None:
    """None if anything may be written."""
    if shape.is_bare:
        return shape.output
    return shape.speech.grammars(shape) if shape.output is None else Grammar(_root(shape))


def _root(shape: ReplyShape) -> Node:
    speech, turn = shape.speech, shape.speech.turn
    calls = _calls(shape) if shape.tools else NEVER
    answer = NEVER if shape.must_call else _answer(shape, calls)
    gap = speech.node("~") if shape.has_gap and not turn.answer_start else SKIP
    # A gap costs a pass, so only the line break that some formats put before their calls gets one here.
    before_calls = SKIP if speech.calls.anchored else speech.node("~")
    direct = choice(sequence(before_calls, calls), answer)
    if shape.thinking is Thinking.OFF:
        return direct
    thought = lexeme(free_of(patterns.lead(turn.thinking_end)))
    thoughtful = sequence(thought, speech.node(turn.thinking_end), choice(direct, sequence(gap, choice(calls, answer))))
    if shape.thinking is Thinking.OPEN:
        return thoughtful
    return choice(direct, sequence(gap, speech.node(turn.thinking_start), thoughtful))


def _answer(shape: ReplyShape, calls: Node) -> Node:
    speech, turn = shape.speech, shape.speech.turn
    start, end = speech.node(turn.answer_start), choice(SKIP, speech.node(turn.answer_end))
    if shape.output is not None:
        return sequence(start, shape.output.root, end)
    taken: tuple[str, ...] = ()
    if not turn.answer_start:
        taken += speech.call_lead if (shape.tools or shape.knows_tools) and speech.calls.anchored else ()
        taken += () if shape.thinking is Thinking.OFF else (patterns.lead(turn.thinking_start),)
    prose = lexeme(free_of(*shape.text_enders, at_start=taken))
    control_stops = [speech.node(stop) for stop in speech.stop if stop in speech.vocabulary.markers]
    may_call = shape.calls_after_text and not (speech.calls.anchored and turn.answer_start)
    return sequence(start, prose, choice(end, *control_stops, calls if may_call else NEVER))


def _calls(shape: ReplyShape) -> Node:
    speech, layout = shape.speech, shape.speech.calls
    call = choice(*[_call(head, shape) for head in layout.heads])
    if not shape.parallel:
        return sequence(speech.node(layout.opening), call, speech.node(layout.closing))
    more = repeated(sequence(speech.node(layout.separator), call))
    # With no closing marker, the model needs its own way of ending a turn to say that there are no more.
    stops = choice(SKIP, *map(speech.node, speech.stop))
    ending = speech.node(layout.closing) if layout.closing else sequence(speech.node("~"), stops)
    return sequence(speech.node(layout.opening), call, more, ending)


def _call(head: str, shape: ReplyShape) -> Node:
    speech = shape.speech
    before_name, _, after_name = head.partition("$name")

    def rest(tool: Signature) -> Node:
        arguments = speech.arguments(tool).node
        return Lazy(tool.name, lambda: sequence(speech.node(after_name, tool.name), arguments))

    named = choice(*[sequence(literal(tool.name), rest(tool)) for tool in shape.tools])
    return sequence(speech.node(before_name), named, choice(*map(speech.node, speech.calls.tails)))
