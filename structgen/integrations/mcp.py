"""Tools from Model Context Protocol servers, through the official `mcp` package."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from anyio.from_thread import BlockingPortal, start_blocking_portal

from structgen.chat.tools import Tool
from structgen.errors import UsageError
from structgen.tasks.agent import ToolError

try:
    import mcp
    from mcp import types
except ImportError as error:
    raise ImportError("MCP tools need the extra: pip install 'structgen[mcp]'") from error

_Call = Callable[[str, dict[str, Any]], Awaitable[types.CallToolResult]]


async def tools_of(client: mcp.Client, *, prefix: str = "") -> list[Tool]:
    """The tools of a connected client, for `Agent.arun` on the client's event loop."""
    return await _list_tools(client, client.call_tool, prefix)


@contextmanager
def mcp_tools(server: Any, *, prefix: str = "", timeout: float = 60.0, **client_options: Any) -> Iterator[list[Tool]]:
    """Connects for the length of the block, and gives tools that work from any thread or event loop.

    The server is a command as a list of words, or anything that `mcp.Client` takes, such as a URL.
    """
    if isinstance(server, list | tuple) and server:
        server = mcp.StdioServerParameters(command=str(server[0]), args=[str(word) for word in server[1:]])
    elif isinstance(server, list | tuple) or (isinstance(server, str) and "://" not in server):
        raise UsageError(f"an MCP server is a URL or a command as a list of words, not {server!r}")
    with start_blocking_portal() as portal, ExitStack() as connection:
        try:
            client = mcp.Client(server, **{"read_timeout_seconds": timeout, **client_options})
            # Told of the block's own exception, the client would wrap it in an ExceptionGroup.
            entered = portal.wrap_async_context_manager(client)
            entered.__enter__()
            connection.callback(entered.__exit__, None, None, None)
            tools = portal.call(_list_tools, client, partial(_call_across, portal, client), prefix)
        except (OSError, mcp.MCPError, ExceptionGroup) as error:
            raise ToolError(f"cannot get the tools of the MCP server: {_innermost(error)}") from error
        yield tools


async def _list_tools(client: mcp.Client, call: _Call, prefix: str) -> list[Tool]:
    tools, cursor = [], None
    while True:
        page = await client.list_tools(cursor=cursor)
        for tool in page.tools:
            function = partial(_run, call, tool.name)
            tools.append(Tool.from_schema(prefix + tool.name, tool.description or "", tool.input_schema, function))
        if not (cursor := page.next_cursor):
            return tools


async def _call_across(
    portal: BlockingPortal, client: mcp.Client, name: str, arguments: dict[str, Any]
) -> types.CallToolResult:
    return await asyncio.wrap_future(portal.start_task_soon(client.call_tool, name, arguments))


async def _run(call: _Call, name: str, /, **arguments: Any) -> str:
    result = await call(name, arguments)
    text = "\n".join(map(_as_text, result.content))
    if not text and result.structured_content is not None:
        text = json.dumps(result.structured_content, ensure_ascii=False)
    if result.is_error:
        raise ToolError(text)
    return text


def _as_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink(uri=uri):
            return str(uri)
    return f"[{block.type} content, which cannot be shown as text]"


def _innermost(error: BaseException) -> BaseException:
    return _innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
