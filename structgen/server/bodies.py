"""The fields of a request that the server acts on."""

from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, field_validator, model_validator

MOST_ALTERNATIVES = 20

T = TypeVar("T")
Items = Annotated[list[T], Field(fail_fast=True)]
"""A list whose first fault is enough. A million of them would hold up the event loop."""
Schema = dict[str, Any] | bool
Stop = Annotated[str, Field(min_length=1, max_length=1000)]


def _named(*names: str, default: Any = None, **bounds: Any) -> Any:
    return Field(default, validation_alias=AliasChoices(*names), **bounds)


class _Fields(BaseModel):
    model_config: ClassVar = ConfigDict(extra="forbid", strict=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _as_json_means_it(cls, data: Any) -> Any:
        """Null is absent, and 40.0 is the integer 40."""
        if not isinstance(data, dict):
            return data
        return {
            name: int(value) if isinstance(value, float) and value.is_integer() else value
            for name, value in data.items()
            if value is not None
        }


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
    continuous_usage_stats: Literal[False] = False


class Body(_Fields):
    """What both endpoints take."""

    n: int = _named("n", "n_cmpl", default=1, ge=1)
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()

    max_tokens: int | None = Field(None, ge=-1)
    max_completion_tokens: int | None = Field(None, ge=-1)
    n_predict: int | None = Field(None, ge=-1)
    stop: Items[Stop] = Field([], max_length=64)
    stop_token_ids: Items[int] = []
    ignore_eos: bool = False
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
        return [stop] * bool(stop) if isinstance(stop, str) else stop

    @property
    def answers(self) -> int:
        return self.n


class ChatBody(Body):
    messages: Items[dict[str, Any]] = Field(min_length=1)
    tools: Items[dict[str, Any]] = []
    tool_choice: str | dict[str, Any] | None = None
    parallel_tool_calls: bool = True
    logprobs: bool = False
    top_logprobs: int = Field(0, ge=0, le=MOST_ALTERNATIVES)
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    thinking_budget: int | None = _named(
        "thinking_budget_tokens", "reasoning_budget_tokens", "thinking_token_budget", ge=-1
    )
    include_reasoning: bool = True
    chat_template_kwargs: dict[str, Any] = {}
    continue_final_message: bool | None = None
    add_generation_prompt: bool | None = None
    show_schema: bool | None = None
    echo: Literal[False] = False
    add_special_tokens: Literal[False] = False


class TextBody(Body):
    prompt: str | Items[int] | Items[str] | Items[Items[int]]
    logprobs: int | None = Field(None, ge=0, le=MOST_ALTERNATIVES)
    echo: bool = False
    parse_special: bool = False
    add_special_tokens: Literal[True] = True

    @property
    def prompts(self) -> list[Any]:
        """Each is a text or a list of tokens."""
        is_one = isinstance(self.prompt, str) or not self.prompt or isinstance(self.prompt[0], int)
        return [self.prompt] if is_one else list(self.prompt)

    @property
    def answers(self) -> int:
        return self.n * len(self.prompts)
