from structgen.automata.stopwatch cimport Stopwatch
from structgen.automata.term cimport UNBOUNDED, Moves, Term
from structgen.engine.shortest cimport shortest_length, shortest_pieces
from structgen.engine.states cimport State, StateGraph

cdef list[int] complete(StateGraph graph, State state, list[int] after)
