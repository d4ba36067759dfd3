"""The groups of options that commands share."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from structgen.cli.sources import read_grammar
from structgen.cli.terminal import read_text
from structgen.errors import UsageError

if TYPE_CHECKING:
    from structgen.grammar import Grammar
    from structgen.tasks.model import Model

_SOURCES = "A .json, .yaml, .lark, .gbnf or .regex file, inline JSON, module:Class, or a name from the library."


def _in(panel: str, help: str, *names: str, **settings: Any) -> Any:
    return Option(*names, help=help, rich_help_panel=panel, **settings)


def _given(options: Any) -> dict[str, Any]:
    return {name: value for name, value in dataclasses.asdict(options).items() if value is not None}


@dataclass(frozen=True)
class ModelOptions:
    source: Annotated[
        str | None,
        _in("Model", "A .gguf file, a folder, or owner/repo on the hub.", "--model", "-m", envvar="STRUCTGEN_MODEL"),
    ] = None
    revision: Annotated[str | None, _in("Model", "A branch, tag or commit of the hub repository.")] = None
    quantization: Annotated[str | None, _in("Model", "Such as Q4_K_M or Q8_0.")] = None
    threads: Annotated[int | None, _in("Model", "By default, one for each physical core.", min=1)] = None
    context_size: Annotated[int | None, _in("Model", "Tokens that all running requests hold.", min=1)] = None
    max_sequences: Annotated[int | None, _in("Model", "Answers that are decoded side by side.", min=1)] = None
    gpu_layers: Annotated[int | None, _in("Model", "Layers to run on the GPU.")] = None
    rope_base: Annotated[float | None, _in("Model", "Overrides the RoPE base frequency.")] = None
    rope_scale: Annotated[float | None, _in("Model", "Overrides the RoPE frequency scale.")] = None
    chat_template: Annotated[Path | None, _in("Model", "A Jinja file to use in place of the model's template.")] = None

    def load(self) -> "Model":
        from structgen.tasks.model import Model

        keywords = _given(self)
        if self.chat_template is not None:
            keywords["chat_template"] = read_text(self.chat_template)
        return Model(**keywords)


@dataclass(frozen=True)
class SamplingOptions:
    max_tokens: Annotated[int | None, _in("Sampling", "By default, whatever the context leaves.", min=1)] = None
    temperature: Annotated[
        float | None,
        _in(
            "Sampling",
            "0 takes the likeliest token. By default 0, or 1 with a filter or a seed.",
            "--temperature",
            "-t",
            min=0,
        ),
    ] = None
    top_k: Annotated[int | None, _in("Sampling", "Keep this many of the likeliest tokens.", min=0)] = None
    top_p: Annotated[float | None, _in("Sampling", "Keep this share of the probability.", min=0, max=1)] = None
    min_p: Annotated[float | None, _in("Sampling", "Drop tokens under this share of the best.", min=0, max=1)] = None
    repeat_penalty: Annotated[float | None, _in("Sampling", "Above 1, discourages recent tokens.")] = None
    seed: Annotated[int | None, _in("Sampling", "Makes sampling repeatable.")] = None
    stop: Annotated[list[str] | None, _in("Sampling", "A text that ends the answer. Repeat it for more.")] = None
    timeout: Annotated[float | None, _in("Sampling", "Seconds for each answer.", min=0)] = None

    def keywords(self) -> dict[str, Any]:
        given = _given(self)
        # At temperature 0 these would do nothing.
        return given if given.keys().isdisjoint(("top_k", "top_p", "min_p", "seed")) else {"temperature": 1.0} | given


@dataclass(frozen=True)
class OutputOptions:
    """What an answer must look like."""

    schema: Annotated[str | None, _in("Output", _SOURCES, "--schema", "-s", "--grammar", "-g")] = None
    start: Annotated[str | None, _in("Output", "The start rule of a Lark or GBNF grammar.")] = None
    regex: Annotated[str | None, _in("Output", "A Python regular expression for the whole answer.")] = None
    choice: Annotated[list[str] | None, _in("Output", "An allowed answer. Repeat it for each.")] = None
    json: Annotated[bool, _in("Output", "Any JSON object.", "--json")] = False

    def grammar(self) -> "Grammar | None":
        from structgen.grammar import Grammar

        if len(_given(self).keys() & {"schema", "regex", "choice"}) + self.json > 1:
            raise UsageError("give only one of --schema, --regex, --choice and --json")
        if self.schema is not None:
            return read_grammar(self.schema, self.start)
        if self.start is not None:
            raise UsageError("--start names a rule of the grammar that --grammar gives")
        if self.regex is not None:
            return Grammar.from_regex(self.regex)
        if self.choice:
            return Grammar.choice(*self.choice)
        return Grammar.from_json_schema({"type": "object"}) if self.json else None


@dataclass(frozen=True)
class SourceOptions:
    """The grammar that a command works on."""

    source: Annotated[str, Argument(help=_SOURCES, show_default=False)]
    regex: Annotated[bool, Option("--regex", help="The source is itself a Python regular expression.")] = False
    start: Annotated[str | None, Option(help="The start rule of a Lark or GBNF grammar.")] = None

    def grammar(self) -> "Grammar":
        from structgen.grammar import Grammar

        if self.regex and self.start is not None:
            raise UsageError("a regular expression has no rules for --start to name")
        return Grammar.from_regex(self.source) if self.regex else read_grammar(self.source, self.start)
