"""Guessing the next tokens, so that one pass can check several.

A guess continues the answer as the same text went on elsewhere (in the source, the prompt, the answer itself or
earlier answers), or as the request's guesser expects. It only ever saves time. The model's own choice is sampled
as if there were no guess, and the guess is kept if the two agree.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from structgen.engine import Matcher, TokenTable
from structgen.runtime.forcing import allows_all, is_narrow, with_forced
from structgen.runtime.request import Request
from structgen.runtime.task import Guess

_MATCH_LENGTHS = (2, 4, 8, 16, 32)
_LOOKAHEAD = 24
_WORD = re.compile(rb" ?(?:[A-Za-z\x80-\xff]+|\d{1,3}|[^\0\sA-Za-z\d\x80-\xff]+)|\s+")
"""Tokenizers seldom merge across these, and the spellings of such short texts are soon all remembered."""
_JSON_LAYOUT = re.compile(rb'(?:(?<=[{\[])|(?<=":))\s++|(?<=,)\s++(?=["{\[])|(?<!\s)\s++(?=[}\]])')
_SEARCHED = 32_768
"""Bytes of each text that are searched."""
_REMEMBERED = 8_192
_OPENING = b"\0" * 4
"""Stands before each remembered answer, so that the start of one can be guessed too."""
_GUESSER_TRIES = 32
_LEAST_CHANCE = 0.05
_MEMORY = 64
"""Roughly how many recent guesses of a kind decide its rate."""


class Kind(NamedTuple):
    """Guesses that are about equally reliable."""

    source: str
    matched: int
    """How many bytes of the answer's end the source shares."""
    shape: str
    narrow: bool
    """Whether the grammar leaves few tokens to choose from."""
    greedy: bool


class DraftRecord:
    """What all of a model's requests have taught: the latest answers, and how often each kind of guess was right."""

    def __init__(self) -> None:
        self.answers = b""
        self._scores: defaultdict[Kind, tuple[float, float]] = defaultdict(lambda: (0.0, 0.0))

    def remember(self, answer: bytes) -> None:
        self.answers = (self.answers + _OPENING + answer)[-_REMEMBERED:]

    def rate(self, kind: Kind) -> float:
        hits, tries = self._scores[kind]
        prior = kind.matched / (kind.matched + (2 if kind.narrow else 8))
        return (hits + 2 * prior) / (tries + 2.1)

    def score(self, kind: Kind, right: bool) -> None:
        hits, tries = self._scores[kind]
        fading = 1 - 1 / _MEMORY
        self._scores[kind] = (hits * fading + right, tries * fading + 1)


class Drafter:
    def __init__(self, request: Request, vocabulary: TokenTable, record: DraftRecord) -> None:
        self._request, self._vocabulary, self._record = request, vocabulary, record
        self._offers: dict[int, list[tuple[Kind, int]]] = {}
        """What each source offered, by the answer's length at that point."""

    @cached_property
    def _texts(self) -> dict[str, bytes]:
        request = self._request
        prompt = self._join(request.prompt)[-_SEARCHED:]
        texts = {"source": "\0".join(request.draft_texts).encode(errors="replace")[-_SEARCHED:], "prompt": prompt}
        if request.matcher is not None and (compact := _JSON_LAYOUT.sub(b"", prompt)) != prompt:
            texts["compact prompt"] = compact
        return texts

    def guesses(self, text: bytes, answer: Sequence[int], room: int) -> list[Guess]:
        """The likeliest steps after an answer, of at most `room` tokens. The matcher is left as it was."""
        matcher = None if self._request.matcher is None else self._request.matcher.copy()
        guesses: list[Guess] = []
        tokens, length, chance = list(answer[-8:]), len(answer), 1.0
        self._offers.clear()
        while room > 0:
            offers = self._offers[length] = list(self._offered(text, tokens, matcher))
            rate, token = self._best(offers)
            if (chance := chance * rate) < _LEAST_CHANCE:
                break
            step = [token] if matcher is None else self._advance(matcher, token, tokens)
            if len(step) > room or (matcher is not None and matcher.is_finished):
                break  # The last step of an answer needs no logits after it.
            guesses.append(Guess(tuple(step), chance))
            tokens += step
            text, length, room = text + self._join(step), length + len(step), room - len(step)
        return guesses

    def learn(self, position: int, spellings: tuple[int, int]) -> None:
        """Score every offer for this position, whether or not it was put to the model."""
        offers = self._offers.pop(position, ())
        for kind, offered in offers:
            self._record.score(kind, offered in spellings)
        if self._best(offers)[1] not in spellings:
            self._offers.clear()  # The later ones followed another token.

    def _best(self, offers: Sequence[tuple[Kind, int]]) -> tuple[float, int]:
        return max(((self._record.rate(kind), token) for kind, token in offers), default=(0.0, -1))

    def _advance(self, matcher: Matcher, token: int, after: list[int]) -> list[int]:
        step = with_forced(token, matcher, self._vocabulary, after) if self._request.options.force_tokens else [token]
        for one in step:
            matcher.accept_token(one)
        return step

    def _offered(self, text: bytes, tokens: list[int], matcher: Matcher | None) -> Iterator[tuple[Kind, int]]:
        spell = self._vocabulary.spell
        narrow = matcher is not None and is_narrow(matcher, self._vocabulary)
        for name, source in {**self._texts, "answer": text[-_SEARCHED:], "answers": self._record.answers}.items():
            matched, following = _continuation(text if len(text) > _LOOKAHEAD else _OPENING + text, source)
            if following and _allows(matcher, first := spell(following, tokens)[:1]):
                yield self._kind(name, matched, first[0], narrow), first[0]
        if self._request.guesser is not None:
            for following in islice(self._request.guesser(text), _GUESSER_TRIES):
                if _allows(matcher, spelt := spell(following, tokens)):
                    yield self._kind("guesser", _MATCH_LENGTHS[-1], spelt[0], narrow), spelt[0]
                    break

    def _kind(self, source: str, matched: int, token: int, narrow: bool) -> Kind:
        piece = self._vocabulary.pieces[token]
        shape = (
            "digits" if piece.isdigit() else "letters" if piece.isalpha() else "word" if piece[1:].isalpha() else "mark"
        )
        return Kind(source, matched, shape, narrow, self._request.options.temperature == 0)

    def _join(self, tokens: Sequence[int]) -> bytes:
        return b"".join([self._vocabulary.pieces[token] for token in tokens])


def _allows(matcher: Matcher | None, tokens: list[int]) -> bool:
    return bool(tokens) and (matcher is None or allows_all(matcher, tokens))


def _continuation(text: bytes, source: bytes) -> tuple[int, bytes]:
    """The length of a long ending of the text that the source has too, and the word that follows it there."""
    matched, end = 0, 0
    for length in _MATCH_LENGTHS:
        at = source.rfind(text[-length:], 0, len(source) - 1) if length <= len(text) else -1
        if at < 0:
            break
        matched, end = length, at + length
    following = _WORD.match(source, end, end + _LOOKAHEAD) if matched else None
    return matched, following[0] if following else b""
