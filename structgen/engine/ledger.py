"""Memory for frames and states, which are too many for the cycle collector and are hidden from it.

Every reference that can make a cycle is something that an entry remembers. A ledger lists those entries, and cuts
their references when it is full or dies.
"""

from __future__ import annotations

import cython

from structgen.limits import LIMITS

_BYTES_BETWEEN_CHECKS = cython.declare(cython.int, 100_000)
_abandoned: list[Entry] = cython.declare(list, [])
"""The lists of dead ledgers. They are cleared as new entries come, so that dropping a grammar causes no pause."""


@cython.no_gc
@cython.cclass
class Entry:
    next_in_use: Entry | None

    @cython.cfunc
    def clear(self) -> cython.void:
        """Drop all that can be worked out again."""


_LAST = cython.declare(Entry, Entry())


@cython.no_gc_clear
@cython.cclass
class Ledger:
    def __cinit__(self) -> None:
        self.in_use: Entry = _LAST
        self.memory = 0
        """A rough count of bytes, which the ledger's owner keeps."""
        self.next_check = _BYTES_BETWEEN_CHECKS

    def __dealloc__(self) -> None:
        if self.in_use is not _LAST and _abandoned is not None:  # None once the interpreter is shutting down
            _abandoned.append(self.in_use)

    @cython.cfunc
    def use(self, entry: Entry) -> cython.void:
        """Note that the entry is about to remember something."""
        if entry.next_in_use is None:
            entry.next_in_use, self.in_use = self.in_use, entry
            if _abandoned:
                rest = _cleared(_cleared(_abandoned.pop()))
                if rest is not _LAST:
                    _abandoned.append(rest)

    @cython.cfunc
    def make_room(self) -> cython.void:
        """Forget everything if it is past `LIMITS.cache_memory`."""
        if self.memory > self.next_check:
            if self.memory > LIMITS.cache_memory:
                self.forget()
            self.next_check = self.memory + _BYTES_BETWEEN_CHECKS

    @cython.cfunc
    def forget(self) -> cython.void:
        """Clear every entry. Those that a matcher holds stay valid."""
        entry, self.in_use, self.memory = self.in_use, _LAST, 0
        while entry is not _LAST:
            entry = _cleared(entry)


@cython.cfunc
def _cleared(entry: Entry) -> Entry:
    """Clear the entry, and give the next."""
    following, entry.next_in_use = entry.next_in_use, None
    entry.clear()
    return following or _LAST
