"""From the IR and a vocabulary to token masks. docs/architecture.md gives a reading order."""

from structgen.engine.matcher import Matcher, fill_bitmasks
from structgen.engine.parser import Mismatch, Parser
from structgen.engine.tokens import TokenTable

__all__ = ["Matcher", "Mismatch", "Parser", "TokenTable", "fill_bitmasks"]
