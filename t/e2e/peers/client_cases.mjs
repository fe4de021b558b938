// Cases for console/atp.js that test_js_client.py runs under Node.js.
// Usage: node client_cases.mjs CASE < JSON. It prints what the case returns.

import assert from 'node:assert/strict';
import { json } from 'node:stream/consumers';

import { AtpError, Client, emptyState, fold } from '../../../ngx_atp_module/console/atp.js';

const given = await json(process.stdin);
const client = new Client(given.client);
const chat = client.chat(given.chat);

function foldAll(state, events) {
  for (const event of events) fold(state, event);
  return state;
}

const cases = {
  async documents({ files }) {
    const [good, bad, vast] = files.map((file) => new Blob([Buffer.from(file, 'base64')]));

    const id = await chat.upload(good, 'good.xlsx');
    const text = await (await chat.attachment(id, 'derived')).text();
    const { code, message } = await chat.upload(bad, 'bad.xlsx').catch((error) => error);
    return { id, text, code, message, vast: await chat.upload(vast, 'vast.xlsx') };
  },

  folds({ events, snapshots }) {
    const whole = foldAll(emptyState(), events);

    for (const snapshot of snapshots) {
      assert.deepEqual(foldAll(emptyState(), events.slice(0, snapshot.seq)), snapshot);
      // with the events that it already holds, which must change nothing
      assert.deepEqual(foldAll(snapshot, events), whole);
    }
    assert.throws(() => fold(emptyState(), events[1]), RangeError);
    return whole;
  },

  async ask({ message, options }) {
    const statuses = [];
    const onStatus = (status) => statuses.push(status);
    return { turn: await chat.ask(message, { ...options, onStatus }), statuses };
  },

  async follow({ until }) {
    const seqs = [];
    const statuses = [];

    for await (const event of chat.events({ onStatus: (status) => statuses.push(status) })) {
      seqs.push(event.seq);
      if (event.ext?.answer === until) return { seqs, statuses };
    }
  },

  async earlier() {
    const state = await chat.snapshot();
    const first = state.turns.length;
    await Promise.all([chat.loadEarlier(state), chat.loadEarlier(state)]);
    return { first, inputs: state.turns.map((turn) => turn.input), next: state.next };
  },

  async edits({ early }) {
    const watch = chat.watch();
    const { state } = (await watch.next()).value;

    /** Follows the events until the condition holds; the state must then be the server's. */
    async function until(condition) {
      while (!condition()) await watch.next();
      const { queue, turns } = await chat.snapshot();
      assert.deepEqual(state.queue, queue);
      assert.equal(state.turns.at(-1).turn_id, turns.at(-1).turn_id);
    }
    const ended = (id) => () => state.turns.at(-1).turn_id === id && state.turns.at(-1).outcome;

    await chat.send('held');
    const gone = chat.ask('gone', { if_busy: 'queue' }).catch((error) => error.code);
    await until(() => state.queue.length === 1);
    const later = await chat.send('later', { if_busy: 'queue' });
    await chat.withdraw(state.queue[0].turn_id);
    await until(() => state.queue[0]?.turn_id === later);

    await chat.send('edit', { if_busy: 'interrupt', replaces: early });
    await until(ended(later));
    await until(ended(await chat.regenerate(later)));
    await watch.return();

    await chat.loadEarlier(state);
    const copy = await client.createChat();
    await chat.fork(copy, state.turns[0].turn_id);
    const inputs = ({ turns }) => turns.map((turn) => turn.input);
    return { gone: await gone, inputs: inputs(state), copied: inputs(await copy.snapshot()) };
  },

  async findRateAndExport({ q }) {
    const first = await client.chatPage({ limit: 1 });
    const second = await client.chatPage({ cursor: first.next });
    const [hit] = (await client.chatPage({ q })).data;
    await chat.feedback(hit.turn_id, 'down', 'Too short');

    const { turns } = JSON.parse(await (await chat.export('json')).text());
    return {
      pages: [first, second].map((page) => page.data.map(({ id }) => id)),
      snippet: hit.snippet,
      feedback: turns[0].feedback,
      markdown: await (await chat.export()).text(),
    };
  },

  async abort() {
    const controller = new AbortController();
    const onStatus = () => controller.abort();
    const seen = [];
    for await (const { state } of chat.watch({ signal: controller.signal, onStatus })) {
      seen.push(state.seq);
    }
    return seen;
  },

  async refused({ after }) {
    const error = await chat.events({ after }).next().catch((thrown) => thrown);
    assert.ok(error instanceof AtpError);
    return { ...error, message: error.message };
  },
};

// nothing ends the process but its having no timer or connection left
console.log(JSON.stringify(await cases[process.argv[2]](given)));
