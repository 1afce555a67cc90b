// An MCP server with one tool, which changes something and so needs approval.
const results = /** @type {Record<string, object>} */ ({
  initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "t", version: "0" } },
  "tools/list": { tools: [{ name: "close", description: "Closes a ticket", inputSchema: { type: "object" } }] },
  "tools/call": { content: [{ type: "text", text: "ticket 7 is closed" }] },
});
require("node:readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => {
    const { id, method } = JSON.parse(line);
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] ?? {} }));
  });
