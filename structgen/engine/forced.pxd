from libcpp.vector cimport vector

from structgen.automata.term cimport Moves, Term
from structgen.engine.reader cimport Reader
from structgen.engine.stacks cimport END, LEXEME, SWITCH, TOKENS, Frame
from structgen.engine.states cimport State, StateGraph
from structgen.engine.switches cimport Switch
from structgen.engine.trie cimport Trie

cdef list[int] find_forced(StateGraph graph, State state, list[int] after)
