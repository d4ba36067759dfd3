"""Picks the tools to show a small model, which a long list only confuses."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from structgen.chat.fallback.relevance import Wording
from structgen.chat.messages import FAILURE_PREFIX, Message
from structgen.chat.signatures import Signature
from structgen.chat.transcript import describe_tool

TopicSource: TypeAlias = Callable[[Sequence[str]], Mapping[str, float]]

_MOST_IN_FULL, _MOST_LISTED = 4, 12
_MOST_REQUESTS = 3
_ASKS_FOR_MORE = re.compile(r"[?？\d]|\w\.\w|[\w,] [A-Z]\w|(?i:\b(?:and|also|too|again|instead|now)\b)")
"""A question, a number, a file's name, a proper name, or a word that goes on."""
_PLAIN_MATCH = 2.0
"""From this relevance by the request's own words, the model is not asked for topics."""
_NO_DOUBT = 0.5
_CHANCE_MATCH = 0.15
"""Times the logarithm of the number of tools, this is taken off: among many, one shares a word by chance."""
_CLOSE_RIVAL = 1.0
"""A tool whose relevance is within this of the best is listed in full."""


def no_topics(_requests: Sequence[str]) -> Mapping[str, float]:
    return {}


@dataclass(frozen=True, slots=True)
class Shortlist:
    """The tools that are most relevant to the latest request, best first, each with the log-odds that it fits."""

    request: str
    ranked: list[tuple[float, Signature]]

    @classmethod
    def of(cls, messages: Sequence[Message], tools: Sequence[Signature], topics_of: TopicSource) -> "Shortlist":
        requests = _open_requests(messages)
        request, earlier = requests[-1], " ".join(requests[:-1])
        scores = list(map(Wording(request, earlier=earlier).relevance, tools))
        if max(scores) < _PLAIN_MATCH:
            scores = list(map(Wording(request, topics_of(requests), earlier).relevance, tools))
        scores = [score - _CHANCE_MATCH * math.log(len(tools)) for score in scores]
        if instructions := " ".join(message["content"] for message in messages if message["role"] == "system"):
            # They can lift a doubt about a tool, but cannot ask for a call.
            advised = map(Wording(instructions).relevance, tools)
            scores = [max(score, min(advice, _NO_DOUBT)) for score, advice in zip(scores, advised, strict=True)]
        return cls(request, sorted(zip(scores, tools, strict=True), key=lambda entry: -entry[0])[:_MOST_LISTED])

    @property
    def evidence(self) -> float:
        """The log-odds that any tool fits."""
        return self.ranked[0][0]

    def listing(self) -> str:
        return "\n".join(
            describe_tool(tool, briefly=place >= _MOST_IN_FULL or score < self.evidence - _CLOSE_RIVAL)
            for place, (score, tool) in enumerate(self.ranked)
        )


def _open_requests(messages: Sequence[Message]) -> list[str]:
    """The latest request, after those that it may continue. "OK, good" must not bring back one that a call served."""
    requests: list[str] = []
    is_served = False
    for message in messages:
        if message["role"] == "tool":
            is_served = not message["content"].startswith(FAILURE_PREFIX)
        elif message["role"] == "user":
            if is_served and not _ASKS_FOR_MORE.search(message["content"]):
                requests.clear()
            requests.append(message["content"])
            is_served = False
    return requests[-_MOST_REQUESTS:] or [""]
