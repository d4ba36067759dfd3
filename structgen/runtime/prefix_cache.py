"""The context's sequences as a trie of tokens, so that a prompt reuses whatever prefix is already evaluated."""

from collections.abc import Sequence

from structgen.backends.context import Context


class _Cell:
    """One evaluated token. Sequences that evaluated the same token separately have a cell each."""

    __slots__ = ("children", "holders", "token")

    def __init__(self, token: int) -> None:
        self.token = token
        self.holders = 0
        """A bit for each sequence that includes this cell."""
        self.children: dict[int, list[_Cell]] = {}


class PrefixCache:
    """Hands out the context's sequences. A released one stays as a cached prefix until its room is needed."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._root = _Cell(-1)
        self._cells: list[list[_Cell]] = [[] for _ in range(context.sequences)]
        self._unused = list(reversed(range(context.sequences)))
        self._cached: dict[int, None] = {}
        """Released sequences, least recently used first."""
        self.used = 0
        """Cells in use."""

    def length(self, sequence: int) -> int:
        return len(self._cells[sequence])

    def match(self, tokens: Sequence[int]) -> tuple[int, int]:
        """How many leading tokens have been evaluated before, and how many of those can be reused."""
        seen, reusable, _ = self._lookup(tokens)
        return seen, reusable

    def _lookup(self, tokens: Sequence[int]) -> tuple[int, int, int]:
        cells, seen, reusable, source = [self._root], 0, 0, -1
        for token in tokens:
            following = [child for cell in cells for child in cell.children.get(token, ())]
            if not following:
                break
            cells, seen = following, seen + 1
            if not self._context.can_rewind:
                ending = [holder for holder in _holders(cells) if self.length(holder) == seen]
                if ending:
                    reusable, source = seen, ending[0]
        if self._context.can_rewind and seen:
            reusable, source = seen, max(_holders(cells), key=self.length)
        return seen, reusable, source

    def acquire(self, tokens: Sequence[int]) -> int:
        """A sequence of the caller's own that holds as many of the leading tokens as can be reused."""
        _, length, source = self._lookup(tokens)
        if source in self._cached:
            self._cached[source] = self._cached.pop(source)
            if not self._unused and len(self._cached) == 1:  # The source is the only sequence to be had.
                del self._cached[source]
                self.truncate(source, length)
                return source
        if not self._unused:
            self._evict_oldest()
        sequence = self._unused.pop()
        if length:
            self._context.copy(source, sequence, length)
            self._cells[sequence] = self._cells[source][:length]
            for cell in self._cells[sequence]:
                cell.holders |= 1 << sequence
        return sequence

    def extend(self, sequence: int, token: int) -> None:
        """Note that the context has evaluated one more token of a sequence."""
        cells, cell = self._cells[sequence], _Cell(token)
        cell.holders = 1 << sequence
        (cells[-1] if cells else self._root).children.setdefault(token, []).append(cell)
        cells.append(cell)
        self.used += 1

    def truncate(self, sequence: int, length: int) -> None:
        cells = self._cells[sequence]
        if length < len(cells) or not length:
            self._context.truncate(sequence, length)
        while len(cells) > length:
            cell = cells.pop()
            cell.holders &= ~(1 << sequence)
            if not cell.holders:
                siblings = (cells[-1] if cells else self._root).children
                siblings[cell.token].remove(cell)
                if not siblings[cell.token]:
                    del siblings[cell.token]
                self.used -= 1

    def release(self, sequence: int) -> None:
        """Keep a sequence's tokens for later prompts."""
        cells = self._cells[sequence]
        if not cells or (self._context.can_rewind and cells[-1].holders != 1 << sequence):
            self.discard(sequence)  # It adds nothing to the trie.
        else:
            self._cached[sequence] = None

    def discard(self, sequence: int) -> None:
        self.truncate(sequence, 0)
        self._unused.append(sequence)

    def snapshot(self, sequence: int) -> None:
        """Keep a running sequence as it is now, for a model that cannot go back."""
        if self._unused or self._cached:
            self.release(self.acquire([cell.token for cell in self._cells[sequence]]))

    def restore(self, tokens: Sequence[int], data: bytes) -> None:
        """Cache an exported sequence. The caller has made room for it."""
        sequence = self.acquire(())
        try:
            self._context.restore(sequence, data)
            for token in tokens:
                self.extend(sequence, token)
        finally:
            self.release(sequence)

    def cells_of(self, sequences: Sequence[int]) -> int:
        """How many cells these sequences hold between them."""
        return len(set().union(*(self._cells[sequence] for sequence in sequences)))

    def make_room(self, cells: int) -> bool:
        """Evict cached prefixes until this many cells are free; False if they cannot be."""
        while self._context.size - self.used < cells:
            if not self._cached:
                return False
            self._evict_oldest()
        return True

    def _evict_oldest(self) -> None:
        oldest = next(iter(self._cached))
        del self._cached[oldest]
        self.discard(oldest)


def _holders(cells: list[_Cell]) -> list[int]:
    return [bit for cell in cells for bit in range(cell.holders.bit_length()) if cell.holders >> bit & 1]
