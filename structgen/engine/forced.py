"""Tokens that the grammar leaves the model no choice about."""

from __future__ import annotations

import cython
from cython.cimports.libcpp.vector import vector

from structgen.automata.term import Term
from structgen.engine.reader import Reader
from structgen.engine.states import State, StateGraph
from structgen.engine.switches import Switch

if not cython.compiled:  # for type checkers: the compiler reads forced.pxd
    from structgen.engine.stacks import END, LEXEME, SWITCH, TOKENS

_MOST_CHARACTERS = cython.declare(cython.int, 4096)
_NONE_YET = cython.declare(cython.int, -1)
_SEVERAL = cython.declare(cython.int, -2)


@cython.cfunc
def find_forced(graph: StateGraph, state: State, after: list[cython.int]) -> list[cython.int]:
    if state.unfinished:
        return []
    reader = graph.reader(state)
    characters: list[str] = []
    code: cython.int = _only_character(reader)
    while code >= 0 and len(characters) < _MOST_CHARACTERS and reader.read(code):
        characters.append(chr(code))
        code = _only_character(reader)
    if not characters:
        return _only_token(graph, state)
    text = "".join(characters).encode()
    tokens = graph.table.spell(text, after)
    for index, token in enumerate(tokens):
        later = None if _may_write_further(graph, state, text) else graph.after_token(state, token)
        if later is None:
            return tokens[:index]
        state, text = later, text[len(graph.table.pieces[token]) :]
    return tokens


@cython.cfunc
def _only_character(reader: Reader) -> cython.int:
    """The one character that can come next; negative if there is a choice, or none."""
    code: cython.int = _NONE_YET
    for leaf in reader.leaves():
        if leaf.kind in (END, TOKENS):
            return _SEVERAL
        if leaf.kind == LEXEME:
            code = _narrowed(code, leaf.term)
        elif leaf.kind == SWITCH:
            for key in cython.cast(Switch, leaf.node).keys:
                code = _narrowed(code, key)
                if code == _SEVERAL:
                    break
    return code


@cython.cfunc
def _narrowed(code: cython.int, term: Term) -> cython.int:
    moves = term.live_moves()
    is_one: cython.bint = moves.size() == 1 and moves.low(0) == moves.high(0)
    return moves.low(0) if is_one and code in (_NONE_YET, moves.low(0)) else _SEVERAL


@cython.cfunc
def _only_token(graph: StateGraph, state: State) -> list[int]:
    tokens: frozenset[int] = frozenset()
    for leaf in graph.reader(state).leaves():
        if leaf.kind in (LEXEME, SWITCH, END):
            return []
        if leaf.kind == TOKENS:
            tokens |= graph.token_set(leaf.node)[0]
    return list(tokens) if len(tokens) == 1 and graph.after_token(state, min(tokens)) is not None else []


@cython.cfunc
def _may_write_further(graph: StateGraph, state: State, rest: bytes) -> cython.bint:
    """Whether an allowed token covers all the forced text that is left, and more. The model may prefer that one."""
    trie = graph.table.scanner.trie
    node: cython.int = -1 if state.unfinished else trie.follow(rest.decode())
    if node < 0 or trie.nodes[node].own_end == trie.nodes[node].end:
        return False
    words: vector[cython.uint] = vector[cython.uint](graph.table.scanner.words)
    graph.mask_of(state).write(words.data(), words.size())
    for rank in range(trie.nodes[node].own_end, trie.nodes[node].end):
        if words[trie.tokens[rank] >> 5] >> (trie.tokens[rank] & 31) & 1:
            return True
    return False
