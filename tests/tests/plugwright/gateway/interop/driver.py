"""Plays the model and the user for the manual's host, and prints what the model was given."""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

from host import take_turn

MESSAGES = ["hello", "a secret", "risky but approved", "risky"]


async def sample(instructions: str, tools: list[Any], results: list[Any]) -> list[Any]:
    if not results:
        assert {"tool_search", "call_tool"} <= {tool.name for tool in tools}
        return [("tool_search", {"query": "echo"})]
    if len(results) == 1:
        name = results[0].structured_content["tools"][0]["name"]
        return [("call_tool", {"name": name, "arguments": {"message": text}}) for text in MESSAGES]
    seen = [{"text": one.content[0].text, "isError": bool(one.is_error)} for one in results]
    print(json.dumps({"instructions": instructions, "results": seen}))
    return []


async def confirm(question: str) -> bool:
    return "approved" in question


url, token_file = sys.argv[1:]
token = Path(token_file).read_text().strip()
asyncio.run(asyncio.wait_for(take_turn(url, token, sample, confirm), 150))
