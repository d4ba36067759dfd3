from structgen.automata.stopwatch cimport Stopwatch
from structgen.automata.term cimport UNBOUNDED, saturated_product
from structgen.engine.progress cimport begin_members
from structgen.engine.stacks cimport CLOSE, END, LEXEME, UNION, Frame, Stacks
from structgen.engine.switches cimport Derived, Switch
from structgen.ir.members cimport Members
from structgen.ir.nodes cimport Bind, Choice, Lazy, Lexeme, Node, Repeat, Rule, Sequence

cdef long long shortest_length(Stacks stacks, Frame start)
cdef list shortest_pieces(Stacks stacks, Frame frame)
