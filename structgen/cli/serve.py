"""`structgen serve`: the OpenAI-compatible server."""

from typing import Annotated

from typer import Option

from structgen.cli.options import ModelOptions
from structgen.errors import UsageError
from structgen.server.settings import Settings

_ACCESS, _LIMITS = "Access", "Limits"


def serve(
    host: Annotated[str, Option(help="Any but a loopback address needs --api-key or --no-auth.")] = Settings.host,
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = Settings.port,
    access_log: Annotated[bool, Option("--access-log", help="Log a line for each request.")] = False,
    *,
    api_key: Annotated[
        str | None, Option(envvar="STRUCTGEN_API_KEY", help="Clients must send this key.", rich_help_panel=_ACCESS)
    ] = None,
    no_auth: Annotated[
        bool, Option("--no-auth", help="Serve whoever can reach the address.", rich_help_panel=_ACCESS)
    ] = False,
    allow_origin: Annotated[
        list[str] | None,
        Option(help="A site whose pages may call the server, such as http://localhost:3000.", rich_help_panel=_ACCESS),
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(help="A name by which a keyless server is reached.", rich_help_panel=_ACCESS)
    ] = None,
    max_body_size: Annotated[
        int, Option(min=1, help="Bytes in a request.", rich_help_panel=_LIMITS)
    ] = Settings.max_body_size,
    max_queue: Annotated[
        int, Option(min=1, help="Answers running or waiting; more get 429.", rich_help_panel=_LIMITS)
    ] = Settings.max_queue,
    max_tokens: Annotated[
        int | None, Option(min=1, help="In an answer. By default, the context's size.", rich_help_panel=_LIMITS)
    ] = None,
    compile_work: Annotated[
        int | None, Option(min=1, help="Steps to compile one schema or grammar.", rich_help_panel=_LIMITS)
    ] = None,
    step_time: Annotated[
        float | None, Option(min=0.01, help="Seconds that a grammar may take for one token.", rich_help_panel=_LIMITS)
    ] = None,
    timeout: Annotated[float | None, Option(min=0, help="Seconds for an answer.", rich_help_panel=_LIMITS)] = None,
    drain_timeout: Annotated[
        int, Option(min=0, help="Seconds that running requests get after SIGTERM.", rich_help_panel=_LIMITS)
    ] = Settings.drain_timeout,
    model: ModelOptions,
) -> None:
    """Serve a model over the OpenAI API.

    structgen serve --model Qwen/Qwen3-4B-GGUF:Q4_K_M

    STRUCTGEN_API_KEY=secret structgen serve -m model.gguf --host 0.0.0.0
    """
    from structgen.limits import LIMITS

    settings = Settings(
        host=host,
        port=port,
        access_log=access_log,
        api_key=api_key,
        no_auth=no_auth,
        allow_origins=allow_origin or (),
        allow_hosts=allow_host or (),
        max_body_size=max_body_size,
        max_queue=max_queue,
        max_tokens=max_tokens,
        timeout=timeout,
        drain_timeout=drain_timeout,
    )
    LIMITS.compile_work = compile_work or LIMITS.compile_work
    LIMITS.step_time = step_time or LIMITS.step_time
    try:
        from structgen.server.process import run
    except ModuleNotFoundError as error:
        raise UsageError(f"the server needs {error.name}: pip install 'structgen[server]'") from error
    run(model.load, settings)
