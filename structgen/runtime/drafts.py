"""Guessing the next tokens, so that one pass can check several.

A guess continues the answer as the same text went on elsewhere: in the source, the prompt, the answer itself or
earlier answers. It only ever saves time. The model's own choice is sampled as if there were no guess, and the
guess is kept if the two agree.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from structgen.engine import Matcher, TokenTable
from structgen.runtime.task import Guess

_MATCH_LENGTHS = (32, 16, 8, 4, 2)
_LOOKAHEAD = 24
_SEARCHED = 32_768
"""Bytes of each text that are searched."""
_REMEMBERED = 8_192
_LEAST_CHANCE = 0.3
_MEMORY = 64
"""Roughly how many recent guesses of a kind decide its rate."""


class Kind(NamedTuple):
    """Guesses that are about equally reliable."""

    source: str
    matched: int
    inside_word: bool
    punctuation: bool
    greedy: bool


class DraftRecord:
    """What all of a model's requests have taught: the latest answers, and how often each kind of guess was right."""

    def __init__(self) -> None:
        self.answers = b""
        self._scores: defaultdict[Kind, tuple[float, float]] = defaultdict(lambda: (0.0, 0.0))

    def remember(self, answer: bytes) -> None:
        self.answers = (self.answers + b"\0" + answer)[-_REMEMBERED:]

    def rate(self, kind: Kind) -> float:
        hits, tries = self._scores[kind]
        prior = kind.matched / (kind.matched + 8)
        return (hits + 2 * prior) / (tries + 2.1)

    def score(self, kind: Kind, right: bool) -> None:
        hits, tries = self._scores[kind]
        fading = 1 - 1 / _MEMORY
        self._scores[kind] = (hits * fading + right, tries * fading + 1)


class Drafter:
    def __init__(
        self, record: DraftRecord, vocabulary: TokenTable, prompt: Sequence[int], texts: Sequence[str], greedy: bool
    ) -> None:
        self._record, self._vocabulary, self._greedy = record, vocabulary, greedy
        self._texts = {
            "source": "\0".join(texts).encode(errors="replace")[-_SEARCHED:],
            "prompt": b"".join([vocabulary.pieces[token] for token in prompt])[-_SEARCHED:],
        }
        self._offers: dict[int, list[tuple[Kind, int]]] = {}
        """What each source offered, by the answer's length at that point."""

    def guesses(
        self, text: bytes, answer: Sequence[int], matcher: Matcher | None, room: int, forcing: bool
    ) -> list[Guess]:
        """The likeliest steps after an answer. The matcher is left as it was."""
        guesses: list[Guess] = []
        tokens, chance = list(answer[-8:]), 1.0
        start = len(tokens)
        self._offers.clear()
        while (ahead := len(tokens) - start) < room:
            offers = self._offers[len(answer) + ahead] = list(self._offered(text, tokens, matcher))
            rate, token = max(((self._record.rate(kind), token) for kind, token in offers), default=(0.0, 0))
            chance *= rate
            if chance < _LEAST_CHANCE:
                break
            step = [token]
            if matcher is not None:
                matcher.accept_token(token)
                step += matcher.forced_tokens() if forcing else ()
                for forced in step[1:]:
                    matcher.accept_token(forced)
            tokens += step
            if ahead + len(step) > room or (matcher is not None and matcher.is_finished):
                break  # The last step of an answer needs no logits after it.
            guesses.append(Guess(tuple(step), chance))
            text += b"".join([self._vocabulary.pieces[token] for token in step])
        if matcher is not None:
            matcher.rollback(len(tokens) - start)
        return guesses

    def learn(self, position: int, token: int) -> None:
        """Score every offer for this position, whether or not it was put to the model."""
        for kind, offered in self._offers.pop(position, ()):
            self._record.score(kind, offered == token)

    def _offered(self, text: bytes, tokens: list[int], matcher: Matcher | None) -> Iterator[tuple[Kind, int]]:
        sources = {**self._texts, "answer": text[-_SEARCHED:], "answers": self._record.answers}
        for name, source in sources.items():
            matched, following = _continuation(text, source)
            spelt = self._vocabulary.spell(following, tokens) if following else []
            if spelt and (matcher is None or matcher.allows(spelt[0])):
                piece = self._vocabulary.pieces[spelt[0]]
                punctuation = not piece.strip().isalnum()
                yield Kind(name, matched, piece[:1].isalnum(), punctuation, self._greedy), spelt[0]


def _continuation(text: bytes, source: bytes) -> tuple[int, bytes]:
    """The length of a long ending of the text that the source has too, and the whole characters that follow there."""
    matched, end = 0, 0
    for length in reversed(_MATCH_LENGTHS):
        at = source.rfind(text[-length:], 0, len(source) - 1) if length <= len(text) else -1
        if at < 0:
            break
        matched, end = length, at + length
    following = source[end : end + _LOOKAHEAD].partition(b"\0")[0] if matched else b""
    whole = following.decode(errors="ignore").encode()
    return matched, whole if following.startswith(whole) else b""
