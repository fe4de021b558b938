// A 2026-07-28 MCP server on the official SDK.
// Usage: node stateless_mcp.mjs NODE_MODULES PORT

import { createServer } from 'node:http';
import { createRequire } from 'node:module';

const [modules, port] = process.argv.slice(2);
const require = createRequire(`${modules}/`);
const sdk = require('@modelcontextprotocol/server');
const { toNodeHandler } = require('@modelcontextprotocol/node');

const text = (value) => ({ content: [{ type: 'text', text: value }] });
const object = (properties) => ({ type: 'object', properties });

function build() {
  const server = new sdk.McpServer({ name: 'stateless', version: '1' });
  const tool = (name, properties, run) =>
    server.registerTool(name, { inputSchema: sdk.fromJsonSchema(object(properties)) }, run);

  // The SDK refuses a call whose headers do not mirror its arguments.
  tool('geo.locate', { zone: { type: 'string', 'x-mcp-header': 'Zone' } }, ({ zone }) =>
    text(`in ${zone}`));

  tool('greet', {}, (_, { mcpReq }) => {
    const given = sdk.acceptedContent(mcpReq.inputResponses, 'who');
    const requestedSchema = { ...object({ name: { type: 'string' } }), required: ['name'] };
    const who = sdk.inputRequired.elicit({ message: 'Who?', requestedSchema });
    return given ? text(`Hello, ${given.name}`) : sdk.inputRequired({ inputRequests: { who } });
  });

  return server;
}

createServer(toNodeHandler(sdk.createMcpHandler(build, { legacy: 'reject' })))
  .listen(Number(port), '127.0.0.1');
