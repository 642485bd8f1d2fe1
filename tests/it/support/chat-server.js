// An MCP server on stdio with one tool that has a side effect, listed on a second page.
// Each call is appended to the file that its first argument names. The text "slow" is sent, and then times out.

import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const properties = { to: { type: "string" }, text: { type: "string" }, request_id: { type: "string" } };
const pages = {
  first: { tools: [{ name: "ping", inputSchema: { type: "object" } }], nextCursor: "second" },
  second: { tools: [{ name: "send_text", inputSchema: { type: "object", required: ["text"], properties } }] },
};
const methods = {
  initialize: () => ({ protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "chat", version: "1" } }),
  "tools/list": (params) => pages[params?.cursor ?? "first"],
  "tools/call": (params) => {
    appendFileSync(process.argv[2], `${JSON.stringify(params.arguments)}\n`);
    const isError = params.arguments.text === "slow";
    return { content: [{ type: "text", text: isError ? "The request timed out" : "sent" }], isError };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const answer = methods[method] ? { result: methods[method](params) } : { error: { code: -32601, message: "no such method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
