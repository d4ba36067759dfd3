"""An agent: chat, run the calls, feed the results back, until there is an answer."""

from structgen.tasks.agent.loop import Agent, AgentDone, AgentError, AgentEvent, AgentResult, StepLimitError
from structgen.tasks.agent.running import Approval, ToolError, ToolResult

__all__ = [
    "Agent",
    "AgentDone",
    "AgentError",
    "AgentEvent",
    "AgentResult",
    "Approval",
    "StepLimitError",
    "ToolError",
    "ToolResult",
]
