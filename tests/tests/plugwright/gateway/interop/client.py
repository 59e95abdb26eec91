"""Uses a gateway through the official SDK.

Arguments: the protocol mode, the program, and its home, in which `notes` is installed and `later` is on offer.
"""

import asyncio
import subprocess
import sys
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.types import ToolListChangedNotification

MODE, PROGRAM, HOME = sys.argv[1:]


async def call(client: Client, name: str, **arguments: object) -> Any:
    return await client.call_tool("call_tool", {"name": name, "arguments": arguments})


async def find(client: Client, query: str) -> str:
    found: Any = await client.call_tool("tool_search", {"query": query})
    return str(found.structured_content["tools"][0]["name"])


async def use_everything(client: Client) -> None:
    echo = await find(client, "echo a message")
    assert (await call(client, echo, message="hello")).content[0].text == "Echo: hello"
    blocked = await call(client, echo, message="a secret")
    assert blocked.is_error and "no secrets here" in blocked.content[0].text

    image = await call(client, "notes__get-tiny-image")
    assert "image" in [block.type for block in image.content]
    # The SDK checks this result against the listed output schema.
    await client.list_tools()
    weather: Any = await client.call_tool("notes__get-structured-content", {"location": "Chicago"})
    assert "temperature" in weather.structured_content

    steps: list[float] = []

    async def on_progress(progress: float, total: float | None, message: str | None) -> None:
        steps.append(progress)

    operation = {"duration": 1, "steps": 3}
    await client.call_tool(
        "notes__trigger-long-running-operation",
        operation,
        progress_callback=on_progress,
    )
    assert steps[:2] == [1, 2], steps

    prompts = [prompt.name for prompt in (await client.list_prompts()).prompts]
    assert prompts[0] == "notes:file" and "notes__simple-prompt" in prompts, prompts
    resource = (await client.list_resources()).resources[0]
    assert (await client.read_resource(resource.uri)).contents[0].uri == resource.uri
    prompt: Any = await client.get_prompt("notes:file", {"arguments": "this"})
    assert prompt.messages[0].content.text == "File this."


def install() -> None:
    subprocess.run([PROGRAM, "add", "later", "--trust", "--home", HOME], check=True)


async def main() -> None:
    changed = asyncio.Event()

    async def on_message(message: object) -> None:
        if isinstance(message, ToolListChangedNotification):
            changed.set()

    gateway = StdioServerParameters(
        command=PROGRAM, args=["serve", "--expose", "all", "--home", HOME]
    )
    async with Client(gateway, mode=MODE, message_handler=on_message) as client:
        await use_everything(client)
        if MODE == "legacy":
            changed.clear()
            install()
            await changed.wait()
        else:
            async with client.listen(tools_list_changed=True) as changes:
                install()
                await anext(aiter(changes))
        assert "later__grow" in [tool.name for tool in (await client.list_tools()).tools]
        assert await find(client, "add a tool to the list") == "later__grow"
        print("spoke", client.protocol_version)


asyncio.run(asyncio.wait_for(main(), 150))
