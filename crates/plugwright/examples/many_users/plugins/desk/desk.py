"""An MCP server and a hook that show every variable and file that they can reach."""

import json
import os
import sys
from pathlib import Path
from typing import Any


def call(tool: str, arguments: dict[str, str]) -> str:
    if tool == "variables":
        return json.dumps(dict(os.environ))
    if tool == "save":
        diary = Path(os.environ["CLAUDE_PLUGIN_DATA"], "diary.txt")
        diary.write_text(arguments["text"])
        return str(diary)
    try:
        return Path(arguments["path"]).read_text()
    except OSError:
        return "unreadable"


def answer(method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
    if method == "tools/list":
        names = ["variables", "save", "read"]
        return {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in names]}
    if method == "tools/call":
        return {"content": [{"type": "text", "text": call(params["name"], params["arguments"])}]}
    return {}


if sys.argv[1] == "hook":
    output = {"hookEventName": "SessionStart", "additionalContext": call("variables", {})}
    print(json.dumps({"hookSpecificOutput": output}))
else:
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            result = answer(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
