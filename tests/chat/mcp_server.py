"""A real MCP server on standard input and output."""

from mcp.server import MCPServer

server = MCPServer("arithmetic")


@server.tool()
def divide(a: int, name: int) -> float:
    """Divide one number by another."""
    return a / name


if __name__ == "__main__":
    server.run()
