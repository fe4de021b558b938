// The unmodified chat that useChat wraps. Arguments: the URL, the key, the chat's id, the package.

import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { serve } from './page.mjs';

const [api, key, id, name] = process.argv.slice(2);
const ai = await import(pathToFileURL(createRequire(process.env.MODULES).resolve(name)));
const headers = { Authorization: `Bearer ${key}` };

const state = {
  status: 'ready',
  error: undefined,
  messages: [],
  snapshot: (value) => structuredClone(value),
  pushMessage(message) {
    this.messages = [...this.messages, structuredClone(message)];
  },
  popMessage() {
    this.messages = this.messages.slice(0, -1);
  },
  replaceMessage(index, message) {
    this.messages = this.messages.with(index, structuredClone(message));
  },
};

const body = {};
const calls = [];

const chat = new (class extends ai.AbstractChat {})({
  id,
  state,
  transport: new ai.DefaultChatTransport({ api, headers, body }),
  sendAutomaticallyWhen: (options) =>
    ai.lastAssistantMessageIsCompleteWithToolCalls(options) ||
    ai.lastAssistantMessageIsCompleteWithApprovalResponses(options),
  onToolCall: ({ toolCall }) => void calls.push(toolCall),
});

await serve(
  {
    send: (text, more) => chat.sendMessage({ text, ...more }),
    resend: () => chat.sendMessage(),
    regenerate: (options) => chat.regenerate(options),
    resume: () => chat.resumeStream(),
    approve: (response) => chat.addToolApprovalResponse(response),
    output: (output) => chat.addToolOutput(output),
    stop: () => chat.stop(),
    body: (fields) => Object.assign(body, fields),
    set: (messages) => {
      chat.messages = messages;
    },
  },
  () => ({ messages: chat.messages, status: chat.status, error: chat.error?.message, calls }),
);
