"""A llama.cpp context behind the `Context` protocol.

llama.cpp aborts the process on an oversized batch or an unknown sequence, so those are checked here.
"""

import ctypes
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from structgen.backends.context import Entry, Logits
from structgen.backends.context_settings import ContextSettings
from structgen.backends.context_threads import ThreadCount, read_load, usable_cores
from structgen.backends.native import llama, native_errors
from structgen.backends.weights import Weights
from structgen.errors import ModelError

BATCH_SIZE = 512
DEFAULT_CONTEXT_SIZE = 8192
MOST_SEQUENCES = 256
SPARE_SEQUENCES = 32
"""Sequences beyond those of running requests, which hold cached prefixes."""
SPARE_RECURRENT_SEQUENCES = 4
"""Fewer, since each recurrent sequence owns a whole state."""


def _holding_interpreter(function: Any) -> Any:
    """The same brief C function, called without letting other threads in. A busy one would keep each turn for 5 ms."""
    return ctypes.PYFUNCTYPE(function.restype, *function.argtypes)(ctypes.cast(function, ctypes.c_void_p).value or 0)


_clear = _holding_interpreter(llama.llama_batch_ext_clear)
_add_token = _holding_interpreter(llama.llama_batch_ext_add_token)
_add_sequence = _holding_interpreter(llama.llama_batch_ext_add_seq)
_set_position = _holding_interpreter(llama.llama_batch_ext_set_pos)
_want_logits = _holding_interpreter(llama.llama_batch_ext_set_output_logits)
_get_logits = _holding_interpreter(llama.llama_get_logits_ith)


class LlamaContext:
    def __init__(self, weights: Weights, settings: ContextSettings) -> None:
        model = weights.handle
        if llama.llama_model_is_diffusion(model):
            raise ModelError(f"{weights.name} does not write text from left to right, as structgen needs")
        self._weights, self._settings = weights, settings
        self.can_rewind = not weights.is_recurrent
        self.size = settings.context_size or min(weights.context_length or DEFAULT_CONTEXT_SIZE, DEFAULT_CONTEXT_SIZE)
        self.parallel = settings.max_sequences or (96 if self.can_rewind else 4)
        spare = SPARE_SEQUENCES if self.can_rewind else SPARE_RECURRENT_SEQUENCES
        self.sequences = min(self.parallel + spare, MOST_SEQUENCES)
        self._threads = None if settings.threads else ThreadCount(usable_cores(), read_load())

        with native_errors() as errors:
            handle = llama.llama_init_from_model(model, self._parameters())
        if not handle:
            raise ModelError(f"cannot create a context of {self.size:,} tokens: {'; '.join(errors)}")
        self._handle = handle
        memory, batch = llama.llama_get_memory(handle), llama.llama_batch_ext_init(handle)
        if not memory or not batch:
            llama.llama_free(handle)
            raise ModelError(f"{weights.name} keeps no memory of earlier tokens, so it cannot generate text")
        self._memory, self._batch = memory, batch
        self._window = llama.llama_model_n_swa(model)
        self._width = len(weights.vocabulary)
        self.batch_size = llama.llama_n_batch(handle)
        # OpenMP keeps a team for each thread that has run a pass, and stops spinning once they outnumber the cores.
        with ThreadPoolExecutor(1) as passing_thread:
            self.can_rewind &= passing_thread.submit(self._try_rewinding).result()

    def _try_rewinding(self) -> bool:
        """Some attention caches cannot drop a tail either, and only say so when asked to. This also warms the model."""
        self.evaluate([Entry(0, 0, 0, False), Entry(0, 1, 0, True)])
        rewound = llama.llama_memory_seq_rm(self._memory, 0, 1, -1)
        self.truncate(0, 0)
        return bool(rewound)

    def _parameters(self) -> llama.llama_context_params:
        settings = self._settings
        parameters: llama.llama_context_params = llama.llama_context_default_params()
        # A batch may not be larger than the context, nor smaller than the number of sequences.
        parameters.n_ctx = max(self.size, MOST_SEQUENCES)
        parameters.n_batch = parameters.n_ubatch = BATCH_SIZE
        parameters.n_seq_max = self.sequences
        parameters.n_threads = parameters.n_threads_batch = settings.threads or usable_cores()
        parameters.kv_unified = True  # Only then can sequences share a prefix's cells.
        parameters.swa_full = True  # Otherwise a sliding window forgets cells that a cached prefix needs.
        if not settings.flash_attention:
            parameters.flash_attn_type = llama.LLAMA_FLASH_ATTN_TYPE_DISABLED
        parameters.rope_freq_base = settings.rope_base or 0.0
        parameters.rope_freq_scale = settings.rope_scale or 0.0
        metadata = self._weights.metadata
        if settings.rope_scale and metadata.get(f"{metadata['general.architecture']}.rope.scaling.type") == "none":
            parameters.rope_scaling_type = llama.LLAMA_ROPE_SCALING_TYPE_LINEAR  # or the scale would be ignored
        return parameters

    @property
    def fingerprint(self) -> str:
        settings = self._settings
        return (
            f"{self._weights.fingerprint}, state layout {llama.LLAMA_STATE_SEQ_VERSION}, "
            f"rope {settings.rope_base}/{settings.rope_scale}, flash attention {settings.flash_attention}"
        )

    def evaluate(self, entries: Sequence[Entry]) -> list[Logits]:
        batch, _ = self._batch, self._weights.handle  # which raises if the owner of a borrowed model has closed it
        if len(entries) > self.batch_size:
            raise ModelError(f"a pass of {len(entries)} tokens exceeds the batch size {self.batch_size}")
        _clear(batch)
        wanted = []
        for sequence, position, token, wants_logits, riders in entries:
            index = _add_token(batch, sequence, token)
            if index < 0 or not all(_add_sequence(batch, index, rider) for rider in riders):
                raise ModelError(f"llama.cpp refused token {token} in sequence {sequence}")
            _set_position(batch, index, ctypes.pointer(llama.llama_pos(position)))
            if wants_logits:
                _want_logits(batch, index, True)
                wanted.append(index)
        if self._threads is not None and self._threads.is_due():
            self._threads.update(read_load())
            llama.llama_set_n_threads(self._handle, self._threads.now, self._threads.now)
        status = llama.llama_process(self._handle, llama.LLAMA_PROCESS_TYPE_DECODE, batch)
        if status != 0:
            raise ModelError(f"llama.cpp failed to run a pass of {len(entries)} tokens (status {status})")
        llama.llama_synchronize(self._handle)  # so that an accelerator's passes are timed in full
        return [self._logits(index) for index in wanted]

    def _logits(self, index: int) -> Logits:
        row = ctypes.string_at(_get_logits(self._handle, index), self._width * ctypes.sizeof(ctypes.c_float))
        return np.frombuffer(bytearray(row), np.float32)

    def copy(self, source: int, target: int, length: int) -> None:
        llama.llama_memory_seq_cp(self._memory, self._checked(source), self._checked(target), 0, length)

    def shortest_copy(self, sequence: int) -> int:
        # Even a full-size window cache reuses cells that are out of the window, and exports leave them out.
        first = self._window and llama.llama_memory_seq_pos_min(self._memory, self._checked(sequence))
        return int(first + self._window - 1) if first > 0 else 0

    def truncate(self, sequence: int, length: int) -> None:
        if not llama.llama_memory_seq_rm(self._memory, self._checked(sequence), length, -1):
            raise ModelError("this model cannot drop the end of a sequence")

    def export(self, sequence: int) -> bytes:
        size = llama.llama_state_seq_get_size(self._handle, self._checked(sequence))
        buffer = (ctypes.c_uint8 * size)()
        if llama.llama_state_seq_get_data(self._handle, buffer, size, sequence) != size:
            raise ModelError("llama.cpp could not export the state")
        return bytes(buffer)

    def restore(self, sequence: int, data: bytes, length: int) -> None:
        buffer = (ctypes.c_uint8 * len(data)).from_buffer_copy(data)
        with native_errors() as errors:
            restored = llama.llama_state_seq_set_data(self._handle, buffer, len(data), self._checked(sequence))
        if not restored:
            raise ModelError(f"llama.cpp could not restore the state: {'; '.join(errors)}")
        if llama.llama_memory_seq_pos_max(self._memory, sequence) != length - 1:
            raise ModelError("the state's data does not belong to its tokens")

    def _checked(self, sequence: int) -> int:
        if not 0 <= sequence < self.sequences:
            raise ModelError(f"there is no sequence {sequence}")
        return sequence

    def close(self) -> None:
        """Free the context and the weights under it."""
        llama.llama_batch_ext_free(self._batch)
        llama.llama_free(self._handle)
        self._weights.close()
