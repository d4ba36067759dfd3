"""A logits processor for transformers' `generate`."""

from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from structgen.backends.vocabulary import Vocabulary
from structgen.errors import UsageError
from structgen.integrations.following import Follower

if TYPE_CHECKING:
    import torch


class TransformersProcessor:
    """Pass it as `logits_processor=[processor]`. It serves one call at a time, of any batch size and any beams."""

    supports_continuous_batching = False

    def __init__(self, tokenizer: Any, output: Any, *, end_tokens: Iterable[int] | None = None) -> None:
        """`generate` must stop at each of `end_tokens`. By default that is the tokenizer's `eos_token_id`."""
        if not hasattr(tokenizer, "backend_tokenizer"):
            raise UsageError(f"{type(tokenizer).__name__} is not backed by the tokenizers library, as structgen needs")
        ends = (tokenizer.eos_token_id,) if end_tokens is None else tuple(end_tokens)
        if not ends or None in ends:
            raise UsageError("the tokenizer names no end token; pass end_tokens")
        self._follower = Follower(output, _vocabulary(tokenizer, len(tokenizer), ends))

    def __call__(self, input_ids: "torch.Tensor", scores: "torch.Tensor") -> "torch.Tensor":
        import torch

        allowed = torch.from_numpy(self._follower.allowed(input_ids.cpu().numpy(), scores.shape[-1])).to(scores.device)
        masked = scores.masked_fill(~allowed, -torch.inf)
        # min_new_tokens or an n-gram ban may have ruled out all that the grammar allows. The grammar wins.
        return masked.masked_fill(allowed & masked.amax(-1, keepdim=True).isneginf(), 0.0)


@lru_cache(maxsize=4)
def _vocabulary(tokenizer: Any, size: int, ends: tuple[int, ...]) -> Vocabulary:
    """The size is part of the key, since tokens can be added to a tokenizer."""
    return Vocabulary.from_tokenizer(tokenizer.backend_tokenizer, ends)
