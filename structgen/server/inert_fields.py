"""Fields of OpenAI, llama-server and vLLM that a request may carry without asking for anything that we lack."""

import json
from typing import Any

from structgen.server.errors import bad_field

_HINTS = frozenset(
    {
        *("model", "user", "metadata", "safety_identifier", "service_tier", "prediction", "request_id", "session_id"),
        *("prompt_cache_key", "prompt_cache_options", "prompt_cache_retention", "id_slot", "n_cache_reuse"),
        *("guided_decoding_backend", "backend_sampling", "sse_ping_interval"),
        *("speculative.n_max", "speculative.n_min", "speculative.p_min"),
    }
)
"""Labels and tuning hints, which ask nothing of the answer. The one model answers to any name."""

_IDLE_SETTINGS = frozenset(
    {
        *("dry_base", "dry_allowed_length", "dry_penalty_last_n", "dry_sequence_breakers"),
        *("xtc_threshold", "dynatemp_exponent", "adaptive_decay", "n_keep", "n_discard", "truncation_side"),
    }
)
"""Settings of samplers that are refused unless they are off, and of trimming, which never happens."""

_OFF: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(("store", "use_beam_search", "include_stop_str_in_output", "grammar_lazy"), (False,)),
    **dict.fromkeys(("timings_per_token", "return_tokens", "return_progress", "post_sampling_probs"), (False,)),
    **dict.fromkeys(("return_token_ids", "return_tokens_as_token_ids", "reasoning_control"), (False,)),
    **dict.fromkeys(("skip_special_tokens", "spaces_between_special_tokens"), (True,)),
    **dict.fromkeys(("min_tokens", "n_probs", "n_indent", "priority"), (0,)),
    **dict.fromkeys(("dry_multiplier", "xtc_probability", "dynatemp_range"), (0,)),
    **dict.fromkeys(("top_n_sigma", "t_max_predict_ms"), (-1, 0)),
    **dict.fromkeys(("best_of", "length_penalty", "tfs_z"), (1,)),
    **dict.fromkeys(("lora", "bad_words", "grammar_triggers", "preserved_tokens"), ([],)),
    "min_keep": (0, 1),
    "adaptive_target": (-1,),
    "suffix": ("",),
    "modalities": (["text"],),
    "verbosity": ("medium",),
    "reasoning_format": ("auto", "deepseek"),
}
"""Features that the server lacks, with the values that turn each off."""

_INERT = _HINTS | _IDLE_SETTINGS | _OFF.keys()


def without_inert_fields(data: dict[str, Any]) -> dict[str, Any]:
    """The fields that ask for something. A feature that the server lacks is refused here, unless it is off."""
    for name in sorted(data.keys() & _OFF.keys()):
        if data[name] not in (None, *_OFF[name]):
            raise bad_field(name, f"this server supports only {json.dumps(_OFF[name][0])}")
    return {name: value for name, value in data.items() if name not in _INERT}
