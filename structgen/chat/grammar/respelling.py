"""Turns the grammar of JSON values into that of the same values in another dialect, keeping every constraint."""

import json
from collections.abc import Iterator

from structgen.automata import (
    ANY_TEXT,
    NOTHING,
    CharSet,
    Quoted,
    Term,
    chars,
    complement,
    concat,
    intersection,
    machine,
    quoted,
    repeat,
    text,
    union,
)
from structgen.chat.formats.calls import GEMMA_QUOTE, Dialect
from structgen.chat.grammar.pattern_nodes import free_of
from structgen.chat.reading.literals import PYTHON_CONSTANTS, as_json
from structgen.ir import (
    NEVER,
    SKIP,
    Bind,
    Choice,
    Extra,
    Lazy,
    Lexeme,
    Member,
    Members,
    Node,
    Repeat,
    Sequence,
    choice,
    lexeme,
    literal,
    repeated,
    sequence,
)

_QUOTE = text('"')
_UNQUOTED = concat(chars(~CharSet.of('"')), ANY_TEXT)
_ESCAPED = CharSet([(0, 0x1F)]) | CharSet.of('"\\')
_ESCAPES = {code: json.dumps(chr(code))[1:-1] for low, high in _ESCAPED.ranges for code in range(low, high + 1)}
_PLAIN_IN_APOSTROPHES = chars(~(CharSet([(0, 0x1F)]) | CharSet.of("'\\")))
_ANY_IN_APOSTROPHES = repeat(union(_PLAIN_IN_APOSTROPHES, concat(text("\\"), chars(CharSet.of("'\"\\nrt")))), 0, None)
_BARE_KEY = concat(chars(~CharSet.of(":<}\"' \t\r\n")), repeat(chars(~CharSet.of(":\n")), 0, None))


def after(term: Term, characters: str) -> Term:
    for code in map(ord, characters):
        term = next((rest for low, high, rest in term.moves() if low <= code <= high), NOTHING)
    return term


class _Decoding:
    """Reads the rest of a JSON string through its escapes."""

    def accepts(self, body: Term) -> bool:
        return bool(after(body, '"').nullable)

    def moves(self, body: Term) -> Iterator[tuple[int, int, Term]]:
        for low, high, rest in body.moves():
            for start, end in (CharSet([(low, high)]) - _ESCAPED).ranges:
                yield start, end, decoded(rest)
        if after(body, "\\") is not NOTHING:
            yield from ((code, code, decoded(after(body, escape))) for code, escape in _ESCAPES.items())


_DECODING = _Decoding()


def decoded(body: Term) -> Term:
    """The strings that are spelt by the body, which runs from after an opening quote through the closing one."""
    if isinstance(body, Quoted):
        return intersection(body.inner, complement(body.excluded))
    return NOTHING if body is NOTHING else machine(_DECODING, body)


def strings_of(value: Node, within: Term) -> Node:
    """The strings among a JSON value's alternatives, as raw text."""
    match value:
        case Lazy():
            return strings_of(value.body, within)
        case Choice():
            return choice(*[strings_of(option, within) for option in value.options])
        case Lexeme():
            return lexeme(intersection(decoded(after(value.term, '"')), within))
        case Bind() if (body := strings_of(value.body, within)) is not NEVER:
            return Bind(body, lambda raw: value.then(json.dumps(raw)), value.outline)
    return NEVER


def without_strings(value: Node) -> Node:
    match value:
        case Lazy():
            return without_strings(value.body)
        case Choice():
            return choice(*map(without_strings, value.options))
        case Lexeme():
            return lexeme(_unquoted(value.term))
        case Bind() if without_strings(value.body) is NEVER:
            return NEVER
    return value


def _unquoted(term: Term) -> Term:
    return term if after(term, '"') is NOTHING else intersection(term, _UNQUOTED)


class Respelling:
    """Call it on a node of the JSON Schema front end. No string in the result holds the `banned` text."""

    def __init__(self, dialect: Dialect, banned: str = "") -> None:
        self._dialect = dialect
        self._within = free_of(banned, GEMMA_QUOTE if dialect is Dialect.GEMMA else "")
        self._lazy: dict[Node, Node] = {}

    def __call__(self, node: Node) -> Node:
        if self._dialect is Dialect.JSON or node is SKIP:
            return node
        match node:
            case Lazy():
                return self._lazy.setdefault(node, Lazy(node.name, lambda: self(node.body)))
            case Sequence():
                return sequence(*map(self, node.parts))
            case Choice():
                return choice(*map(self, node.options))
            case Repeat():
                return repeated(self(node.body), node.low, node.high)
            case Bind():
                return Bind(self(node.body), lambda raw: self(node.then(as_json(raw))), self(node.outline))
            case Members():
                return self._members(node)
        assert isinstance(node, Lexeme)
        return lexeme(self._scalars(node.term))

    def _scalars(self, term: Term) -> Term:
        constants = [text(python) for python, constant in PYTHON_CONSTANTS.items() if term.matches(constant)]
        return union(_unquoted(term), self._string(after(term, '"')), *constants)

    def _string(self, body: Term) -> Term:
        strings = intersection(decoded(body), self._within)
        if self._dialect is Dialect.GEMMA:
            return concat(text(GEMMA_QUOTE), strings, text(GEMMA_QUOTE))
        # Between apostrophes only a free string has escapes. The others can use double quotes for them.
        is_free = strings is self._within
        inside = intersection(_ANY_IN_APOSTROPHES if is_free else repeat(_PLAIN_IN_APOSTROPHES, 0, None), strings)
        return union(concat(_QUOTE, quoted(strings, all_escapes=False)), concat(text("'"), inside, text("'")))

    def _members(self, node: Members) -> Node:
        """An object's members, or unique items. Where all are strings, the punctuation holds their opening quotes."""
        assert isinstance(node.separator, Lexeme)
        comma = node.separator.term.shortest()

        def key(member: Member) -> Term:
            if not comma.endswith('"'):
                return self._scalars(member.key)
            if self._dialect is Dialect.GEMMA and member.value is not SKIP:
                return intersection(decoded(member.key), _BARE_KEY)
            return self._string(member.key)

        members = [Member(key(old), self(old.value), old.required, old.needs) for old in node.members]
        extras = [Extra(key(old), self(old.value), old.required) for old in node.extras]
        return Members(members, extras, SKIP, literal(comma.rstrip('"')), node.low, node.high, node.order)
