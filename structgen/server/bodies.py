"""The fields of a request. One that is not here, or that asks for what cannot be done, is refused by name."""

import json
from difflib import get_close_matches
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

import pydantic_core
from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from structgen.server.errors import ApiError, bad_field

MOST_ALTERNATIVES = 20

HINTS = frozenset(
    {
        *("model", "user", "metadata", "safety_identifier", "service_tier", "prediction"),
        *("prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"),
        *("id_slot", "n_cache_reuse", "guided_decoding_backend", "request_id"),
    }
)
"""Labels and tuning hints, which ask nothing of the answer. The one model answers to any name."""

NEUTRAL_VALUES: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(("store", "ignore_eos", "use_beam_search", "include_stop_str_in_output"), (False,)),
    **dict.fromkeys(("timings_per_token", "return_tokens", "return_progress", "post_sampling_probs"), (False,)),
    **dict.fromkeys(("min_tokens", "min_keep", "n_keep", "n_probs"), (0,)),
    **dict.fromkeys(("dry_multiplier", "xtc_probability", "dynatemp_range"), (0,)),
    **dict.fromkeys(("best_of", "length_penalty", "tfs_z"), (1,)),
    **dict.fromkeys(("lora", "stop_token_ids", "bad_words"), ([],)),
    "top_n_sigma": (-1,),
    "suffix": ("",),
    "modalities": (["text"],),
    "verbosity": ("medium",),
    "reasoning_format": ("auto", "deepseek"),
}
"""Features that the server lacks, with the values that turn each off."""

T = TypeVar("T")
Items = Annotated[list[T], Field(fail_fast=True)]
"""A list whose first fault is enough. A million of them would hold up the event loop."""
Schema = dict[str, Any] | bool
Stop = Annotated[str, Field(min_length=1, max_length=1000)]


def _named(*names: str, **bounds: Any) -> Any:
    return Field(None, validation_alias=AliasChoices(*names), **bounds)


class _Fields(BaseModel):
    model_config: ClassVar = ConfigDict(extra="forbid", strict=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        return {name: value for name, value in data.items() if value is not None} if isinstance(data, dict) else data


class NamedSchema(_Fields):
    name: str = ""
    description: str = ""
    strict: bool = True
    content: Schema = Field(alias="schema")


class ResponseFormat(_Fields):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: NamedSchema | None = None
    content: Schema | None = Field(default=None, alias="schema")


class StructuredOutputs(_Fields):
    """vLLM's constraints. Its two switches ask for what generation does anyway."""

    content: Schema | str | None = Field(default=None, alias="json")
    json_object: bool = False
    regex: str | None = None
    choice: Items[str] | None = None
    grammar: str | None = None
    disable_any_whitespace: bool = True
    disable_additional_properties: bool = True


class StreamOptions(_Fields):
    include_usage: bool = False
    include_obfuscation: Literal[False] = False


class Body(_Fields):
    """What both endpoints take."""

    n: int = Field(1, ge=1)
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()

    max_tokens: int | None = _named("max_completion_tokens", "max_tokens", "n_predict", ge=-1)
    stop: Items[Stop] = Field([], max_length=64)
    seed: int | None = None
    temperature: float | None = None
    top_k: int | None = Field(None, ge=-1)
    top_p: float | None = None
    min_p: float | None = None
    typical_p: float | None = None
    mirostat: int | None = None
    mirostat_tau: float | None = None
    mirostat_eta: float | None = None
    frequency_penalty: float | None = None
    presence_penalty: float | None = None
    repeat_penalty: float | None = _named("repeat_penalty", "repetition_penalty")
    repeat_last_n: int | None = Field(None, ge=-1)
    logit_bias: dict[str, float] | Items[Items[int | float | bool]] = {}
    cache_prompt: bool = True

    response_format: ResponseFormat | None = None
    json_schema: Schema | None = None
    grammar: str = ""
    structured_outputs: StructuredOutputs = StructuredOutputs()
    guided_json: Schema | str | None = None
    guided_regex: str | None = None
    guided_choice: Items[str] | None = None
    guided_grammar: str | None = None

    @field_validator("stop", mode="before")
    @classmethod
    def _one_stop_is_a_list(cls, stop: Any) -> Any:
        return [stop] if isinstance(stop, str) else stop

    @property
    def answers(self) -> int:
        return self.n

    @classmethod
    def read(cls, content: bytes) -> Self:
        data = _json_object(content)
        for name in data.keys() & NEUTRAL_VALUES.keys():
            if data[name] not in (None, *NEUTRAL_VALUES[name]):
                raise bad_field(name, f"this server supports only {json.dumps(NEUTRAL_VALUES[name][0])}")
        asked = {name: value for name, value in data.items() if name not in HINTS and name not in NEUTRAL_VALUES}
        try:
            return cls.model_validate(asked)
        except ValidationError as error:
            raise cls._refusal(error.errors()[0], data) from None

    @classmethod
    def _refusal(cls, fault: pydantic_core.ErrorDetails, data: Any) -> ApiError:
        name = _place(fault, data)
        if fault["type"] != "extra_forbidden":
            return bad_field(name, fault["msg"])
        for field in cls.model_fields.values():
            if isinstance(names := field.validation_alias, AliasChoices) and name in names.choices:
                return bad_field(name, f"give only one of {', '.join(map(str, names.choices))}")
        hint = "".join(f"; did you mean {close}?" for close in get_close_matches(name[:40], cls.model_fields, 1, 0.8))
        return bad_field(name, f"this server does not support the field{hint}")


class ChatBody(Body):
    messages: Items[dict[str, Any]] = Field(min_length=1)
    tools: Items[dict[str, Any]] = []
    tool_choice: str | dict[str, Any] | None = None
    parallel_tool_calls: bool = True
    logprobs: bool = False
    top_logprobs: int = Field(0, ge=0, le=MOST_ALTERNATIVES)
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    thinking_budget: int | None = _named("thinking_budget_tokens", "thinking_token_budget", ge=0)
    chat_template_kwargs: dict[str, Any] = {}
    continue_final_message: bool | None = None
    add_generation_prompt: bool | None = None
    show_schema: bool | None = None


class TextBody(Body):
    prompt: str | Items[int] | Items[str] | Items[Items[int]]
    logprobs: int | None = Field(None, ge=0, le=MOST_ALTERNATIVES)
    echo: bool = False
    parse_special: bool = False

    @property
    def prompts(self) -> list[Any]:
        """Each is a text or a list of tokens."""
        is_one = isinstance(self.prompt, str) or not self.prompt or isinstance(self.prompt[0], int)
        return [self.prompt] if is_one else list(self.prompt)

    @property
    def answers(self) -> int:
        return self.n * len(self.prompts)


def _json_object(content: bytes) -> dict[str, Any]:
    try:
        data = pydantic_core.from_json(content.decode("utf-8-sig"), allow_inf_nan=False)
    except ValueError as error:
        raise ApiError(f"the body is not JSON in UTF-8: {error}") from None
    if not isinstance(data, dict):
        raise ApiError("the body must be a JSON object")
    return data


def _place(fault: pydantic_core.ErrorDetails, data: Any) -> str:
    """The field's dotted path, without the labels that Pydantic gives to the branches of a union."""
    *outer, last = fault["loc"]
    steps = []
    for step in outer:
        if _has(data, step):
            steps.append(step)
            data = data[step]
    if _has(data, last) or fault["type"] == "missing":
        steps.append(last)
    return ".".join(map(str, steps))


def _has(data: Any, step: str | int) -> bool:
    return step in data if isinstance(data, dict) else isinstance(data, list) and isinstance(step, int)
