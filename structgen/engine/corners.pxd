from structgen.automata.term cimport Term
from structgen.engine.switches cimport Switch
from structgen.ir.nodes cimport Choice, Lazy, Lexeme, Node, Repeat, Rule, Sequence, choice_of, never, pair, skip

cdef Node by_first_lexeme(Rule rule)
