"""Turning tokens into streamed text: whole characters only, and no part of a stop text."""

import codecs
from collections import deque
from collections.abc import Callable, Sequence

from structgen.runtime.records import Chunk, Token


class TextStream:
    def __init__(self, stop_texts: Sequence[str], may_stop_at: Callable[[int], bool]) -> None:
        """`may_stop_at(byte offset)` says whether a stop text that begins there ends the answer."""
        self.data = bytearray()
        self.stop_text: str | None = None
        self.text_parts: list[str] = []
        self.tokens: list[Token] = []
        """Those released so far."""
        self._stops = {text.encode(errors="surrogatepass"): text for text in stop_texts}
        self._may_stop_at = may_stop_at
        self._released = 0
        self._held: deque[tuple[int, Token]] = deque()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def add(self, token: Token) -> None:
        start = len(self.data)
        self.data += token.piece
        self._held.append((start, token))
        found = [(offset, stop) for stop in self._stops for offset in self._occurrences(stop, start)]
        for offset, stop in sorted(found):
            if self._may_stop_at(offset):
                del self.data[offset:]
                self.stop_text = self._stops[stop]
                return

    def _occurrences(self, stop: bytes, new_from: int) -> list[int]:
        first = max(new_from - len(stop) + 1, self._released)
        return [at for at in range(first, len(self.data) - len(stop) + 1) if self.data.startswith(stop, at)]

    def release(self, *, final: bool) -> Chunk | None:
        """Whatever can no longer turn out to be part of a stop text."""
        end = len(self.data) if final else min(map(self._possible_start, self._stops), default=len(self.data))
        text = self._decoder.decode(self.data[self._released : end], final)
        self._released = end
        tokens = []
        while self._held:
            start, token = self._held[0]
            if start + len(token.piece) > end and not (final and start < end):
                break
            tokens.append(self._held.popleft()[1])
        self.text_parts.append(text)
        self.tokens += tokens
        return Chunk(text, tuple(tokens)) if text or tokens else None

    def _possible_start(self, stop: bytes) -> int:
        data = self.data
        at = data.find(stop[0], max(len(data) - len(stop) + 1, self._released))
        while at >= 0 and not stop.startswith(data[at:]):
            at = data.find(stop[0], at + 1)
        return at if at >= 0 else len(data)
