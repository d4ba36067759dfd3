from libcpp.vector cimport vector

from structgen.engine.scans cimport Scan, Scanner
from structgen.engine.trie cimport Trie
from structgen.engine.utf8 cimport split_characters

cdef class TokenTable:
    cdef readonly tuple pieces
    cdef readonly frozenset end_tokens, control_tokens
    cdef tuple text_pieces
    cdef vector[int] continuations
    cdef Scan ends
    cdef Scanner scanner
    cdef dict ids
    cdef frozenset[int] named_by(self, object node)
    cdef Scan starting(self, frozenset[int] tokens)
