// Drives a server with an official TypeScript client, and prints what it saw as JSON.
import { createRequire } from "node:module";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

const { library, mode, command, url, token, plugin, edited } = JSON.parse(process.argv[2]);
const require = createRequire(join(process.env.HOSTKIT_TEST_NODE_MODULES, "any.js"));
const load = (path) => require(`@modelcontextprotocol/${path}`);
const old = library === "sdk";
const { Client } = load(old ? "sdk/client/index.js" : "client");
const { StreamableHTTPClientTransport } = load(old ? "sdk/client/streamableHttp.js" : "client");
const { StdioClientTransport } = load(old ? "sdk/client/stdio.js" : "client/stdio");

let onChanged;
const changed = new Promise((resolve) => (onChanged = (_, tools) => resolve(tools)));
const client = new Client(
  { name: "test", version: "1" },
  {
    capabilities: { elicitation: { form: {} } },
    listChanged: { tools: { onChanged } },
    ...(mode && { versionNegotiation: { mode } }),
  },
);
const actions = ["accept", "decline"];
client.setRequestHandler(
  old ? load("sdk/types.js").ElicitRequestSchema : "elicitation/create",
  () => ({ action: actions.shift(), content: {} }),
);
await client.connect(
  url
    ? new StreamableHTTPClientTransport(new URL(url), {
        requestInit: { headers: { Authorization: `Bearer ${token}` } },
      })
    : new StdioClientTransport({ command: command[0], args: command.slice(1), env: process.env }),
);

const call = (name, args = {}, options) =>
  client.callTool({ name, arguments: args }, ...(old ? [undefined, options] : [options]));
const text = async (...given) => (await call(...given)).content[0].text;
const seen = {
  version: old ? null : client.getNegotiatedProtocolVersion(),
  instructions: client.getInstructions(),
  tools: (await client.listTools()).tools.map((tool) => tool.name),
  sum: (await call("kit__add", { a: 1, b: 2 })).structuredContent,
  types: (await call("kit__everything")).content.map((block) => block.type),
  noisy: url ? null : await text("kit__noisy"),
  wiped: [await text("kit__wipe", { what: "cache" }), await text("kit__wipe", { what: "disk" })],
  prompt: (await client.getPrompt({ name: "report" })).messages[0].content.text,
};

// These clients drop a report that arrives together with the result, so the call is left running.
const abort = new AbortController();
const onprogress = (step) => {
  seen.progress = step.message;
  abort.abort();
};
await call("kit__wait", {}, { onprogress, signal: abort.signal }).catch(() => {});

writeFileSync(plugin, edited);
seen.after = (await changed).map((tool) => tool.name);
await client.close();
console.log(JSON.stringify(seen));
