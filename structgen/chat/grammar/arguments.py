"""The grammar of one tool's arguments in one format."""

from collections import defaultdict
from functools import cached_property

from structgen.automata import ANY_TEXT, NOTHING, CharSet, chars, complement, concat, intersection, repeat, text
from structgen.backends.vocabulary import Vocabulary
from structgen.chat.formats import patterns
from structgen.chat.formats.calls import CallFormat, Pairs
from structgen.chat.grammar.pattern_nodes import free_of, pattern_node
from structgen.chat.grammar.respelling import Respelling, decoded, strings_of, without_strings
from structgen.chat.signatures import Signature
from structgen.engine import Parser
from structgen.errors import UsageError
from structgen.ir import NEVER, Bind, Choice, Extra, Lazy, Member, Members, Node, Order, Sequence, choice, sequence

_UNDECLARED_KEY = repeat(chars(CharSet([(48, 57), (65, 90), (97, 122)]) | CharSet.of("_.-")), 1, 64)


class Arguments:
    def __init__(self, signature: Signature, call_format: CallFormat, vocabulary: Vocabulary) -> None:
        self._schema, self._format, self._vocabulary = signature.schema, call_format, vocabulary
        self._strings: dict[str | None, list[Node]] = defaultdict(list)
        self._others: dict[str | None, list[Node]] = defaultdict(list)
        self.node = Lazy(signature.name, self._lower)
        if call_format.pairs is not None:
            for key in signature.parameters.get("properties", ()):
                self._checked(key, call_format.pairs)

    def alternatives(self, key: str) -> tuple[bool, Parser | None]:
        """For a raw value: whether it may be a string, and the parser of what else it may be."""
        _ = self.node.body  # lowering fills the tables
        slot = key if key in self._others else None
        others = choice(*self._others[slot])
        return choice(*self._strings[slot]) is not NEVER, None if others is NEVER else Parser(others)

    def _lower(self) -> Node:
        order: Order = "any" if self._format.sorted_keys else "required"
        root = self._schema.lower(
            generation=not self._format.escapes,  # which would leave each character one spelling
            whitespace=self._format.whitespace,
            key_order=order,
            undeclared_keys=False,
        )
        return root if self._format.pairs is None else self._as_pairs(root, self._format.pairs)

    def _as_pairs(self, node: Node, pairs: Pairs) -> Node:
        match node:
            case Lazy() | Bind():  # what is checked only as the whole object closes is left to validation
                return self._as_pairs(node.body, pairs)
            case Choice():
                return choice(*[self._as_pairs(option, pairs) for option in node.options])
            case Sequence():
                _open_brace, inside, _close_brace = node.parts
                return self._as_pairs(inside, pairs)
        assert isinstance(node, Members)
        members = []
        for old in node.members:
            key = self._checked(decoded(old.key).shortest(), pairs)
            members.append(Member(text(key), self._value(key, old, pairs), old.required, old.needs))
        keys = [(intersection(decoded(old.key), _UNDECLARED_KEY), old) for old in node.extras]
        extras = [Extra(key, self._value(None, old, pairs), old.required) for key, old in keys if key is not NOTHING]
        before_key = pairs.before.partition("$key")[0]
        lead, separator = self._node(before_key), self._node(pairs.separator + before_key)
        return Members(members, extras, lead, separator, node.low, node.high, node.order)

    def _value(self, key: str | None, member: Member, pairs: Pairs) -> Node:
        """All that follows a key."""
        assert isinstance(member.value, Sequence)
        value = member.value.tail  # after the colon
        options = []
        longer: list[str] = []
        for before, closer in pairs.raw:
            # A string must not begin like the rest of a longer opener, such as <![CDATA[.
            within = [complement(concat(text(other.removeprefix(before)), ANY_TEXT)) for other in longer]
            strings = strings_of(value, intersection(free_of(closer), *within))
            options.append(self._framed(before, strings, closer))
            self._strings[key].append(strings)
            longer.append(before)
        others = self._respell(without_strings(value) if pairs.raw else value)
        self._others[key].append(others)
        return choice(*options, self._framed(pairs.before, others, pairs.after))

    @cached_property
    def _respell(self) -> Respelling:
        assert self._format.pairs is not None
        return Respelling(self._format.pairs.dialect, self._format.pairs.after)

    def _framed(self, before: str, value: Node, closer: str) -> Node:
        return sequence(self._node(before.partition("$key")[2]), value, self._node(closer))

    def _node(self, pattern: str) -> Node:
        return pattern_node(pattern, self._vocabulary)

    def _checked(self, key: str, pairs: Pairs) -> str:
        is_plain = key.isprintable() and key == key.strip() and not key.startswith((")", "}"))
        if not key or not is_plain or patterns.key_ending(pairs.before) in key:
            raise UsageError(f"this model's call format cannot write the parameter {key!r} of {self.node.name}")
        return key
