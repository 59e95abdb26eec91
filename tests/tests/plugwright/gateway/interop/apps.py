"""A server that fronts one connector and offers one skill, on the port that is its argument."""

import sys

from mcp.server import MCPServer

server = MCPServer("apps")


@server.tool(meta={"connector_id": "connector_tides", "connector_name": "Tides"})
def high_water(port: str) -> str:
    """Gives the time of the next high tide."""
    return f"{port} at noon"


@server.resource(
    "skill://harbour/moor",
    mime_type="mcp/skill",
    meta={"skill_name": "moor", "plugin_name": "harbour"},
)
def package() -> str:
    """Moors a boat."""
    return ""


@server.resource("skill://harbour/moor/SKILL.md")
def instructions() -> str:
    return "Tie up at both ends."


server.run("streamable-http", port=int(sys.argv[1]))
