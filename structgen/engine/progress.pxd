from structgen.automata.json_strings cimport Quoted
from structgen.automata.term cimport Term, nothing
from structgen.engine.switches cimport Derived, Switch
from structgen.ir.members cimport Member, Members
from structgen.ir.nodes cimport Bind, Node, choice_of, lexeme, never, pair, skip

cdef Node begin_members(Members members)
