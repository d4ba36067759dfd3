from structgen.automata.term cimport Moves, Term
from structgen.engine.shortest cimport shortest_length, shortest_pieces
from structgen.engine.states cimport State, StateGraph

cdef list complete(StateGraph graph, State state, list after)
