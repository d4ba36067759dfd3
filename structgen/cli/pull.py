"""`structgen pull`: a model onto this machine."""

from typing import Annotated

from typer import Argument, Option

from structgen.cli.terminal import show


def pull(
    model: Annotated[
        str | None, Argument(help="owner/repo on the hub, or a safetensors folder.", envvar="STRUCTGEN_MODEL")
    ] = None,
    revision: Annotated[str | None, Option(help="A branch, tag or commit of the repository.")] = None,
    quantization: Annotated[str | None, Option(help="Such as Q4_K_M or Q8_0.")] = None,
) -> None:
    """Download or update a model, and print the path of its GGUF file.

    structgen pull Qwen/Qwen3-4B-GGUF:Q4_K_M

    structgen pull HuggingFaceTB/SmolLM2-360M-Instruct --quantization Q4_0
    """
    from structgen.backends.sources import DEFAULT_MODEL, locate

    show(str(locate(model or DEFAULT_MODEL, revision=revision, quantization=quantization, refresh=True)))
