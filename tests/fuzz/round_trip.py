"""Whether a grammar keeps its language when it is exported, and then read again here and by stock llama.cpp."""

import pytest

from structgen import LIMITS, Grammar, GrammarError, Matcher, Vocabulary
from structgen.errors import LimitError
from tests.export.stock import END, THINK, Stock, byte_tokens, write_vocabulary

PRINTABLE = set(byte_tokens("".join(map(chr, range(0x20, 0x7F)))))
# llama.cpp takes exponential time on very ambiguous grammars, and nothing can interrupt it.
LONGEST_STOCK_WALK, LONGEST_STOCK_GBNF = 4, 400


@pytest.fixture(scope="module")
def assert_round_trip(tmp_path_factory):
    path = tmp_path_factory.mktemp("vocabulary") / "bytes.gguf"
    write_vocabulary(path)
    vocabulary, stock = Vocabulary.from_gguf(path), Stock(path)

    def check(grammar, chance):
        try:
            gbnf, rules = grammar.to_gbnf(), grammar.to_rules(token_id=lambda piece: THINK)
            copies = [Grammar.from_gbnf(gbnf)]
            if "<" not in gbnf.replace("<[", ""):  # no token is named by its text
                copies.append(Grammar.from_rules(*rules))
        except LimitError:
            return
        has_tokens = any(element.type.name.startswith("TOKEN") for rule in rules[0] for element in rule)
        try:
            walk, may_end = _walk([Matcher(each, vocabulary) for each in [grammar, *copies]], chance)
        except LimitError:
            return
        except GrammarError:
            assert has_tokens, "only a token element can be foreign to the vocabulary"
            return
        if not has_tokens:
            assert stock.loads(gbnf), gbnf
            if len(walk) <= LONGEST_STOCK_WALK and len(gbnf) <= LONGEST_STOCK_GBNF and set(walk) <= PRINTABLE:
                assert stock.accepts(gbnf, walk) == [may_end], (gbnf, walk)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LIMITS, "step_time", 0.2)  # so that a slow walk ends soon
        yield check
    stock.close()


def _walk(matchers, chance):
    """Random tokens, before each of which all matchers give one mask; and whether the text may end there."""
    walk, length = [], chance.choice([1, 2, 4, 12])
    while True:
        allowed, *others = [matcher.allowed_tokens().tolist() for matcher in matchers]
        assert others == [allowed] * len(others), f"after {walk}"
        onward = [token for token in allowed if token != END]
        if len(walk) == length or not onward:
            return walk, END in allowed
        printable = [token for token in onward if token in PRINTABLE]
        walk.append(chance.choice(printable if printable and chance.random() < 0.8 else onward))
        for matcher in matchers:
            matcher.accept_token(walk[-1])
