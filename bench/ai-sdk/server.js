// A chat route on the Vercel AI SDK, with its stream made resumable through Redis.
// Usage: node server.js PORT MODEL_PORT REDIS_PORT

import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { generateId, isStepCount, jsonSchema, streamText, tool } from 'ai';
import { createClient } from 'redis';
import { createResumableStreamContext } from 'resumable-stream';

const [port, modelPort, redisPort] = process.argv.slice(2).map(Number);

const provider = createOpenAICompatible({
  name: 'scripted',
  baseURL: `http://127.0.0.1:${modelPort}/v1`,
});

const connect = () => createClient({ url: `redis://127.0.0.1:${redisPort}` }).connect();

const streams = createResumableStreamContext({
  waitUntil: null,
  publisher: await connect(),
  subscriber: await connect(),
});

/**
 * The bench's MCP server needs no session, so a client would only add to the cost.
 * @param {string} method
 * @param {object} params
 * @returns {Promise<any>}
 */
async function mcp(method, params) {
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });
  const response = await fetch(`http://127.0.0.1:${modelPort}/mcp`, { method: 'POST', body });
  return /** @type {any} */ (await response.json()).result;
}

async function listTools() {
  /** @type {import('ai').ToolSet} */
  const listed = {};

  for (const { name, description, inputSchema } of (await mcp('tools/list', {})).tools) {
    listed[name] = tool({
      description,
      inputSchema: jsonSchema(inputSchema),
      execute: async (input) =>
        (await mcp('tools/call', { name, arguments: input })).content[0].text,
    });
  }
  return listed;
}

/** @type {import('ai').ToolSet | undefined} */
let tools;

const server = createServer(async (request, response) => {
  const body = /** @type {{ messages: import('ai').ModelMessage[] }} */ (await json(request));

  const result = streamText({
    model: provider('scripted-model'),
    messages: body.messages,
    ...(request.url === '/agent' && { tools: (tools ??= await listTools()), stopWhen: isStepCount(20) }),
  });

  await result.pipeUIMessageStreamToResponse(response, {
    async consumeSseStream({ stream }) {
      await streams.createNewResumableStream(generateId(), () => stream);
    },
  });
});

server.keepAliveTimeout = 75_000;
server.listen({ port, host: '127.0.0.1', backlog: 4096 });
