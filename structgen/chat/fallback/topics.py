"""Asks the model what a request is about.

Even a small model that cannot tell whether a listed tool fits will go on from "Is it raining?", or from the same in
German, with "Use the weather". The probabilities of that one word are synonyms for a whole list of tools at once.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from structgen.chat.templates import Prompter
from structgen.runtime import Options, Request, Scheduler

_INSTRUCTION = "Say in English which tool would serve each request."
_LEAD = "Use the"
_EXAMPLES = (
    (["Will my suitcase be too heavy for the airline?"], "baggage"),
    (["Quelle est la racine carrée de 81 ?"], "math"),
    (["Make me a hard copy of the agenda.", "Thank you, that was quick."], "thanks"),
    (["Nice to meet you!"], "greeting"),
    (["How many people live in Ghana?", "And in Togo?"], "population"),
    (["Ich brauche einen Haarschnitt."], "hairdresser"),
    (["How many people live in Ghana?", "Make me a hard copy of the agenda."], "print"),
)
_SMALL_TALK = frozenset({"thank", "thanks", "greeting", "greetings", "hello", "goodbye"})
_WORDS = 40
_LONGEST_REQUEST = 400
_MOST_REMEMBERED = 256


class Topics:
    """One for each model. It may be shared between threads."""

    def __init__(self, prompter: Prompter, scheduler: Scheduler) -> None:
        self._prompter, self._scheduler = prompter, scheduler
        self._known: dict[tuple[str, bool], Mapping[str, float]] = {}

    def of(self, requests: Sequence[str], like: Options) -> Mapping[str, float]:
        """Words for the last of the requests, with their probabilities. It waits for one pass of the model."""
        question = _question(requests)
        # Each step of an agent must get the very same list of tools, or its prompt would not be in the cache.
        if (words := self._known.get((question, like.repeatable))) is None:
            if len(self._known) >= _MOST_REMEMBERED:
                self._known = {}
            words = self._known[question, like.repeatable] = self._ask(question, like)
        return words

    def _ask(self, question: str, like: Options) -> Mapping[str, float]:
        messages = [{"role": "system", "content": _INSTRUCTION}]
        for requests, word in _EXAMPLES:
            messages += [
                {"role": "user", "content": _question(requests)},
                {"role": "assistant", "content": f"{_LEAD} {word} tool."},
            ]
        prompt = self._prompter.encode([*messages, {"role": "user", "content": question}], prefill=_LEAD)
        options = Options(max_tokens=1, logprobs=_WORDS, timeout=like.timeout, repeatable=like.repeatable)
        words: dict[str, float] = defaultdict(float)
        for written in self._scheduler.submit(Request(prompt, options=options)).result().tokens:
            for token, logprob in written.alternatives:
                words[self._prompter.vocabulary.decode([token]).strip().lower()] += math.exp(logprob)
        return above_small_talk(words)


def above_small_talk(words: Mapping[str, float]) -> dict[str, float]:
    """After "Cancel my order" and "Thanks!", some of the probability stays with cancelling. It must not count."""
    floor = sum(words.get(word, 0) for word in _SMALL_TALK)
    return {word: mass for word, mass in words.items() if mass > floor or word in _SMALL_TALK}


def _question(requests: Sequence[str]) -> str:
    *earlier, latest = map(_shortened, requests)
    return f"Earlier: {' '.join(earlier)}\nNow: {latest}" if earlier else latest


def _shortened(request: str) -> str:
    """What is asked about a long text stands before it or after it."""
    half = _LONGEST_REQUEST // 2
    return request if len(request) <= _LONGEST_REQUEST else f"{request[:half]} ... {request[-half:]}"
