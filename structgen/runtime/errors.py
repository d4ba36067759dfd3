"""Ways in which one request can fail."""

from structgen.errors import StructgenError, UsageError


class ContextOverflowError(UsageError):
    """A prompt leaves no room for its answer. It is never trimmed."""

    def __init__(self, prompt_tokens: int, context_size: int, answer_tokens: int = 1) -> None:
        super().__init__(prompt_tokens, context_size, answer_tokens)
        self.prompt_tokens, self.context_size, self.answer_tokens = prompt_tokens, context_size, answer_tokens

    def __str__(self) -> str:
        return (
            f"the prompt has {self.prompt_tokens:,} tokens and the answer needs at least {self.answer_tokens:,}, "
            f"but the context holds {self.context_size:,}: shorten the prompt or raise context_size"
        )


class DecodeTimeoutError(StructgenError, TimeoutError):
    """A request outlived its `timeout`."""


class DecodeCancelledError(StructgenError):
    """A request was cancelled, or its model was closed."""
