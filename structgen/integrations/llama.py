"""A logits processor for `llama_cpp.Llama`."""

import logging
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary, proxy

import numpy as np
from numpy.typing import NDArray

from structgen.backends.vocabulary import Vocabulary
from structgen.errors import StructgenError, UsageError
from structgen.integrations.following import Follower

Logits: TypeAlias = NDArray[np.float32]
Processor: TypeAlias = Callable[[NDArray[np.intc], Logits], Logits]

_VOCABULARIES: WeakKeyDictionary[Any, Vocabulary] = WeakKeyDictionary()


class LlamaProcessor(list[Processor]):
    """Pass it as `logits_processor=`, alone or in a `LogitsProcessorList`. It serves one call at a time."""

    def __init__(self, llama: Any, output: Any) -> None:
        """`output` is a type, a JSON Schema, a `re.Pattern` or a `Grammar`."""
        if llama.draft_model is not None:
            raise UsageError("a Llama with a draft_model does not tell processors which token they are choosing")
        if llama not in _VOCABULARIES:
            lender: Any = proxy(llama)  # or the entry would keep its own key alive
            _VOCABULARIES[llama] = Vocabulary.from_llama(lender)
        super().__init__([self.__call__])
        self._ends = sorted(_VOCABULARIES[llama].end_tokens)
        self._follower = Follower(output, _VOCABULARIES[llama])

    def __call__(self, input_ids: NDArray[np.intc], scores: Logits) -> Logits:
        try:
            [allowed] = self._follower.allowed(input_ids[np.newaxis], len(scores))
        except StructgenError as error:
            # Llama calls this from C, which would drop the exception and go on with no mask.
            logging.getLogger("structgen").error("ending an answer that is not complete: %s", error)
            allowed = np.isin(np.arange(len(scores)), self._ends)
        masked = np.where(allowed, scores, np.float32(-np.inf))
        if masked.max() == -np.inf:  # An earlier processor banned all that the grammar allows. The grammar wins.
            masked[allowed] = 0
        return masked

    def extend(self, others: Iterable[Processor]) -> list[Processor]:  # type: ignore[override]
        """Given `logit_bias`, Llama uses what this returns. With a list's None, it would drop the grammar."""
        return [*others, *self]
