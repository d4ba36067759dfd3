"""Chat: messages and tools in; thinking, text, calls or a typed answer out."""

from structgen.tasks.chat.model import ChatKeywords, ChattingModel
from structgen.tasks.chat.stream import ChatStream

__all__ = ["ChatKeywords", "ChatStream", "ChattingModel"]
