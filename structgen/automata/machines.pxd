from structgen.automata.regular cimport text
from structgen.automata.term cimport UNBOUNDED, Moves, Searched, Term, key_of, nothing, proven, recall, remember
