"""An MCP server with one tool. Messages are lines on stdin and stdout, so log to stderr."""

import json
import sys
from typing import Any

Json = dict[str, Any]

VERSIONS = ["2025-06-18", "2025-03-26", "2024-11-05"]
TOOLS = [
    {
        "name": "greet",
        "description": "Greets a person by name.",
        "inputSchema": {
            "type": "object",
            "properties": {"name": {"type": "string"}},
            "required": ["name"],
        },
    }
]


def greet(arguments: Json) -> Json:
    """Run the tool. A failure is a result too, so that the model can read it."""
    name = arguments.get("name")
    text = f"Hello, {name}!" if name else "`name` is missing"
    return {"content": [{"type": "text", "text": text}], "isError": not name}


def answer(method: str, params: Json) -> Json:
    """Give the result of one request, or its error."""
    if method == "initialize":
        wanted = params.get("protocolVersion")
        result: Json = {
            "protocolVersion": wanted if wanted in VERSIONS else VERSIONS[0],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "{{name}}", "version": "0.1.0"},
        }
        return {"result": result}
    if method == "ping":
        return {"result": {}}
    if method == "tools/list":
        return {"result": {"tools": TOOLS}}
    if method != "tools/call":
        return {"error": {"code": -32601, "message": f"no method {method}"}}
    if params.get("name") == "greet":
        return {"result": greet(params.get("arguments") or {})}
    return {"error": {"code": -32602, "message": f"no tool {params.get('name')}"}}


for line in sys.stdin.buffer:
    message = json.loads(line)
    if "id" in message and "method" in message:  # A notification gets no answer.
        reply = answer(message["method"], message.get("params") or {})
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
