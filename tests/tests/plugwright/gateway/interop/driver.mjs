// Plays the model and the user for the manual's host, and prints what the model was given.
import assert from "node:assert";
import { readFileSync } from "node:fs";
import { takeTurn } from "./host.mjs";

const messages = ["hello", "a secret", "risky but approved", "risky"];

async function sample(instructions, tools, results) {
  if (results.length === 0) {
    assert(tools.some((tool) => tool.name === "call_tool"));
    return [{ name: "tool_search", arguments: { query: "echo" } }];
  }
  if (results.length === 1) {
    const { name } = results[0].structuredContent.tools[0];
    return messages.map((message) => ({ name: "call_tool", arguments: { name, arguments: { message } } }));
  }
  const seen = results.map((one) => ({ text: one.content[0].text, isError: Boolean(one.isError) }));
  console.log(JSON.stringify({ instructions, results: seen }));
  return [];
}

const [url, tokenFile] = process.argv.slice(2);
const token = readFileSync(tokenFile, "utf8").trim();
await takeTurn(url, token, sample, async (question) => question.includes("approved"));
