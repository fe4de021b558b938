// Asks a model through its vendor's own SDK, and prints what the SDK assembled.
// Usage: node vendor_client.mjs NODE_MODULES URL

import { createRequire } from 'node:module';

const [modules, url] = process.argv.slice(2);
const require = createRequire(`${modules}/`);
const { OpenAI } = require('openai');
const { Anthropic } = require('@anthropic-ai/sdk');

const openai = new OpenAI({ baseURL: url, apiKey: 'none' });
const anthropic = new Anthropic({ baseURL: url.replace(/\/v1$/, ''), apiKey: 'none' });
const model = 'scripted';
const messages = [{ role: 'user', content: 'Hello' }];

console.log(JSON.stringify({
  chat: await openai.chat.completions.stream({ model, messages }).finalChatCompletion(),
  responses: await openai.responses.stream({ model, input: messages }).finalResponse(),
  anthropic: await anthropic.messages.stream({ model, messages, max_tokens: 99 }).finalMessage(),
}));
