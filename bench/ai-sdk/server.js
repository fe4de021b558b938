// A chat route on the Vercel AI SDK, with its stream made resumable through Redis.
// Usage: node server.js PORT MODEL_PORT REDIS_PORT

import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { generateId, streamText } from 'ai';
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

const server = createServer(async (request, response) => {
  const body = /** @type {{ messages: import('ai').ModelMessage[] }} */ (await json(request));

  const result = streamText({ model: provider('scripted-model'), messages: body.messages });

  await result.pipeUIMessageStreamToResponse(response, {
    async consumeSseStream({ stream }) {
      await streams.createNewResumableStream(generateId(), () => stream);
    },
  });
});

server.keepAliveTimeout = 75_000;
server.listen({ port, host: '127.0.0.1', backlog: 4096 });
