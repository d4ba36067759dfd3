import asyncio
import sys
from pathlib import Path

import mcp
import pytest

from structgen import Agent, StructgenError
from structgen.integrations.mcp import mcp_tools, tools_of
from tests.chat.mcp_server import server
from tests.chat.scripts import Script, call

COMMAND = [sys.executable, Path(__file__).with_name("mcp_server.py")]


def test_an_agent_uses_the_tools_of_a_stdio_server(puppet):
    calls = call("math.divide", a=6, name=3) + call("math.divide", a=1, name=0)
    with pytest.raises(KeyError, match="the caller's own"), mcp_tools(COMMAND, prefix="math.") as tools:
        assert tools[0].signature.description == "Divide one number by another."
        result = Agent(puppet, tools=tools, hook=Script(puppet, calls, "Done")).run("Go")
        right, wrong = (message["content"] for message in result.messages if message["role"] == "tool")
        assert right == "2.0"
        assert wrong.startswith("Error: ")
        raise KeyError("the caller's own")


def test_a_connected_client_lends_its_tools(puppet):
    async def run():
        async with mcp.Client(server) as client:
            script = Script(puppet, call("divide", a=1, name=2), "Done")
            return await Agent(puppet, tools=await tools_of(client), hook=script).arun("Go")

    assert asyncio.run(run()).messages[2]["content"] == "0.5"


@pytest.mark.parametrize("command", [["no-such-program"], [sys.executable, "-c", "pass"], "python server.py"])
def test_a_server_that_does_not_start_is_named(command):
    with pytest.raises(StructgenError, match="MCP server"), mcp_tools(command):
        pass
