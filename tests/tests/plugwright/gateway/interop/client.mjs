// Lists and calls tools through the official TypeScript SDK. Its arguments start the gateway.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [command, ...args] = process.argv.slice(1);
const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: {} } });
client.setRequestHandler(ElicitRequestSchema, () => ({
  action: "accept",
  content: { approve: true },
}));
await client.connect(new StdioClientTransport({ command, args }));
const { tools } = await client.listTools();
const { resources } = await client.listResources();
const { prompts } = await client.listPrompts();
const result = await client.callTool({
  name: "notes__get-structured-content",
  arguments: { location: "Chicago" },
});
console.log(JSON.stringify({ tools, resources, prompts, result }));
await client.close();
