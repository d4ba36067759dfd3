"""How each family of models writes its tool calls, in the notation of `patterns`."""

import enum
from dataclasses import dataclass, replace
from typing import Literal


class Dialect(enum.Enum):
    """The spelling of a value."""

    JSON = enum.auto()
    PYTHON = enum.auto()
    """JSON, or the same with single quotes, True, False and None."""
    GEMMA = enum.auto()
    """JSON without spaces, with bare keys, and with strings between two `GEMMA_QUOTE` and no escapes."""


GEMMA_QUOTE = '<|"|>'


@dataclass(frozen=True, slots=True)
class Pairs:
    """Arguments that are written one by one, not as a JSON object."""

    before: str
    after: str = ""
    separator: str = ""
    dialect: Dialect = Dialect.PYTHON
    raw: tuple[tuple[str, str], ...] = ()
    """What may stand before and after a string, where strings have no quotes and no escapes."""


def _tagged(before: str, after: str, *, before_string: str | None = None) -> Pairs:
    return Pairs(before, after, raw=((before_string or before, after),))


@dataclass(frozen=True, slots=True)
class CallFormat:
    """Calls are `opening`, then `head`, the arguments and `tail` for each with `separator` between, then `closing`."""

    head: str
    tail: str = ""
    separator: str = "~"
    opening: str = ""
    closing: str = ""
    pairs: Pairs | None = None
    other_heads: tuple[str, ...] = ()
    """What the model writes, where that is not what its template writes."""
    other_tails: tuple[str, ...] = ()
    anchored: bool = False
    """The calls start like ordinary text, so in the middle of a reply only a tool's name gives them away."""
    sorted_keys: bool = False
    whitespace: Literal["spaced", "compact", "flexible"] = "spaced"
    escapes: bool = False
    """The JSON spells all but ASCII with escapes."""
    sign: str = ""
    """Text by which to know a template that asks for this format but cannot write it."""

    @property
    def heads(self) -> tuple[str, ...]:
        return (self.head, *self.other_heads)

    @property
    def tails(self) -> tuple[str, ...]:
        return (self.tail, *self.other_tails)


_NAMED = '{"name": "$name", "arguments": '
_ID_TAIL = ', "id": "$id"}'
_DSML = _tagged(
    '~<｜DSML｜parameter name="$key" string="false">',
    "</｜DSML｜parameter>",
    before_string='~<｜DSML｜parameter name="$key" string="true">',
)
_PYTHON = CallFormat("$name(", ")", ", ", "[", "]", Pairs("$key=", separator=", "), anchored=True)
_INKLING = CallFormat(
    '$name<|content_invoke_tool_json|>{"name":"$name","args":',
    "}<|end_message|>",
    "<|message_model|>",
    anchored=True,
    sorted_keys=True,
    whitespace="compact",
)


def _array(opening: str, closing: str = "", *, head: str = _NAMED, tail: str = "}", sign: str = "") -> CallFormat:
    return CallFormat(head, tail, ",~", f"{opening}~[~", f"~]{closing}", sign=sign)


def _invokes(prefix: str, section: str, pairs: Pairs) -> CallFormat:
    return CallFormat(
        f'<{prefix}invoke name="$name">', f"~</{prefix}invoke>", "~", f"<{section}>~", f"~</{section}>", pairs
    )


CALL_FORMATS = {
    "Hermes, Qwen 2.5 and 3, Granite 4": CallFormat(f"<tool_call>~{_NAMED}", "}~</tool_call>", sign="<tool_call>"),
    "Llama 3": CallFormat('{"name": "$name", "parameters": ', "}", anchored=True),
    "Mistral Nemo": _array("[TOOL_CALLS]", tail=_ID_TAIL),
    "Mistral Small 3.2": CallFormat("[TOOL_CALLS]$name[CALL_ID]$id[ARGS]", separator=""),
    "Ministral 3, Devstral": CallFormat("[TOOL_CALLS]$name[ARGS]", separator=""),
    "Granite 3": _array("<|tool_call|>", sign="<|tool_call|>"),
    "Nemotron Nano 2": _array("<TOOLCALL>", "</TOOLCALL>"),
    "Apriel": replace(_array("<tool_calls>", "</tool_calls>"), other_tails=(_ID_TAIL,)),
    "Apertus": _array("<|tools_prefix|>", "<|tools_suffix|>", head='{"$name": '),
    "Command R7B": _array(
        "<|START_ACTION|>", "<|END_ACTION|>", head='{"tool_call_id": "$id", "tool_name": "$name", "parameters": '
    ),
    "Command R+": CallFormat(
        '{~"tool_name": "$name",~"parameters": ', "~}", ",~", "Action:~```json~[~", "~]~```", whitespace="flexible"
    ),
    "MiniMax M1": CallFormat(_NAMED, "}", "~", "<tool_calls>~", "~</tool_calls>"),
    "GigaChat 3.1": CallFormat(f"<|function_call|>{_NAMED}", "}"),
    "Functionary 3.1": CallFormat("<function=$name>", "</function>"),
    "Functionary 3.2": CallFormat("$name\n", separator=">>>", anchored=True),
    "DeepSeek R1": CallFormat(
        "<｜tool▁call▁begin｜>function<｜tool▁sep｜>$name\n```json\n",
        "\n```<｜tool▁call▁end｜>",
        opening="<｜tool▁calls▁begin｜>",
        closing="<｜tool▁calls▁end｜>",
    ),
    "DeepSeek V3.1": CallFormat(
        "<｜tool▁call▁begin｜>$name<｜tool▁sep｜>",
        "<｜tool▁call▁end｜>",
        "",
        "<｜tool▁calls▁begin｜>",
        "<｜tool▁calls▁end｜>",
    ),
    "Kimi K2": CallFormat(
        "<|tool_call_begin|>functions.$name:$id<|tool_call_argument_begin|>",
        "<|tool_call_end|>",
        "",
        "<|tool_calls_section_begin|>",
        "<|tool_calls_section_end|>",
    ),
    "Solar Open": CallFormat(
        "<|tool_call:begin|>$id<|tool_call:name|>$name<|tool_call:args|>", "<|tool_call:end|>", "", "<|tool_calls|>"
    ),
    "gpt-oss": CallFormat(
        " to=functions.$name<|channel|>commentary json<|message|>",
        separator="<|end|><|start|>assistant",
        other_heads=(
            " to=functions.$name<|channel|>commentary <|constrain|>~json<|message|>",
            "<|channel|>commentary to=functions.$name <|constrain|>~json<|message|>",
        ),
        anchored=True,
    ),
    "Inkling": _INKLING,
    "Qwen 3 Coder, Qwen 3.5, Nemotron 3": CallFormat(
        "<tool_call>~<function=$name>",
        "~</function>~</tool_call>",
        pairs=_tagged("~<parameter=$key>\n", "\n</parameter>"),
    ),
    "Seed": CallFormat(
        "<seed:tool_call>~<function=$name>",
        "~</function>~</seed:tool_call>",
        pairs=_tagged("~<parameter=$key>", "</parameter>"),
    ),
    "GLM": CallFormat(
        "<tool_call>$name", "~</tool_call>", pairs=_tagged("~<arg_key>$key</arg_key>~<arg_value>", "</arg_value>")
    ),
    "K2 Horizon": CallFormat(
        "<ifm|tool_call>$name",
        "~</ifm|tool_call>",
        opening="<ifm|tool_calls>~",
        closing="~</ifm|tool_calls>",
        pairs=_tagged("~<ifm|arg_key>$key</ifm|arg_key>~<ifm|arg_value>", "</ifm|arg_value>"),
    ),
    "Hunyuan 3": CallFormat(
        "<tool_call:opensource>$name<tool_sep:opensource>",
        "~</tool_call:opensource>",
        opening="<tool_calls:opensource>~",
        closing="~</tool_calls:opensource>",
        pairs=_tagged(
            "~<arg_key:opensource>$key</arg_key:opensource>~<arg_value:opensource>", "</arg_value:opensource>"
        ),
    ),
    "MiniMax M2": _invokes("", "minimax:tool_call", _tagged('~<parameter name="$key">', "</parameter>")),
    "DeepSeek V3.2": _invokes("｜DSML｜", "｜DSML｜function_calls", _DSML),
    "DeepSeek V4": _invokes("｜DSML｜", "｜DSML｜tool_calls", _DSML),
    "MiniCPM 5": CallFormat(
        '<function name="$name">',
        "</function>",
        pairs=Pairs(
            '<param name="$key">',
            "</param>",
            raw=(('<param name="$key"><![CDATA[', "]]></param>"), ('<param name="$key">', "</param>")),
        ),
    ),
    "Muse": CallFormat(
        ' to=$name<|message|><atem:function_calls>~<atem:invoke name="$name">',
        "~</atem:invoke>~</atem:function_calls>",
        "<|eom|><|start|>assistant",
        pairs=_tagged('~<atem:parameter name="$key">', "</atem:parameter>"),
        anchored=True,
    ),
    "Kimi K3": CallFormat(
        '<|open|>call tool="$name" index="$id"<|sep|>',
        "<|close|>call<|sep|>",
        "",
        "<|close|>response<|sep|><|open|>tools<|sep|>",
        "<|close|>tools<|sep|><|close|>message<|sep|>",
        _tagged(
            '<|open|>argument key="$key" type="$kind"<|sep|>',
            "<|close|>argument<|sep|>",
            before_string='<|open|>argument key="$key" type="string"<|sep|>',
        ),
    ),
    "LFM 2": replace(
        _PYTHON, opening="<|tool_call_start|>[", closing="]<|tool_call_end|>", anchored=False, sign="List of tools: "
    ),
    "Gemma 4": CallFormat(
        "<|tool_call>call:$name{",
        "}<tool_call|>",
        "",
        pairs=Pairs("$key:", separator=",", dialect=Dialect.GEMMA),
        sorted_keys=True,
        whitespace="compact",
    ),
}

FALLBACK = replace(_PYTHON, pairs=Pairs("$key=", separator=", ", dialect=Dialect.JSON))
"""For a template that knows nothing of tools. Small models know Python's calls best, and they are short."""
