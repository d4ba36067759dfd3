cdef tuple[str, bytes] split_characters(bytes data)
cdef (int, int) completions_of(bytes tail)
