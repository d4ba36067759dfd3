from structgen.engine.completion cimport complete
from structgen.engine.forced cimport find_forced
from structgen.engine.masks cimport Mask
from structgen.engine.parser cimport Parser
from structgen.engine.reader cimport Reader
from structgen.engine.shortest cimport shortest_length
from structgen.engine.stacks cimport TOKENS, Frame
from structgen.engine.states cimport State, StateGraph
from structgen.engine.tokens cimport TokenTable

cdef extern from "Python.h":
    Py_ssize_t PyNumber_AsSsize_t(object number, void* error) except? -1
