from structgen.automata.term cimport (
    UNBOUNDED, Moves, Searched, Term, empty, initial_bit, key_of, nothing, overlay, packed, proven, recall, remember, saturated_product,
)

cdef Term any_char, any_text
cpdef Term text(str characters)
cdef Term then(Term head, Term tail)
cdef Term union_of(list[Term] terms)
cdef Term repetition(Term inner, long long low, long long high)
