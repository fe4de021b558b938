// The unmodified @ag-ui/client. Arguments: the URL, the key and the thread's id.

import { randomUUID } from 'node:crypto';
import { createRequire } from 'node:module';
import { serve } from './page.mjs';

const { HttpAgent } = createRequire(process.env.MODULES)('@ag-ui/client');
const [url, key, threadId] = process.argv.slice(2);

const agent = new HttpAgent({ url, threadId, headers: { Authorization: `Bearer ${key}` } });
const runs = [];

function run(options) {
  const events = [];
  runs.push(events);
  return agent.runAgent(options, { onEvent: ({ event }) => void events.push(event) });
}

function add(message, options) {
  agent.addMessage({ id: randomUUID(), ...message });
  return run(options);
}

await serve(
  {
    run,
    send: (content, options) => add({ role: 'user', content }, options),
    output: (toolCallId, content, options) => add({ role: 'tool', toolCallId, content }, options),
    set: (messages) => agent.setMessages(messages),
    abort: () => agent.abortRun(),
  },
  () => ({ messages: agent.messages, interrupts: agent.pendingInterrupts, runs }),
);
