import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { after, before, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const MAIN = fileURLToPath(new URL('../src/main.js', import.meta.url));
const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'atp-pool-test-'));
const scratch = path.join(folder, '.scratch');
const pidFile = path.join(folder, 'pid');
let pool, url, log = '';

function install(name, script, skill = '---\ndescription: A test.\n---\n') {
  fs.mkdirSync(path.join(folder, name));
  fs.writeFileSync(path.join(folder, name, 'SKILL.md'), skill);
  fs.writeFileSync(path.join(folder, name, 'run'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
}

function post(method, params = {}, { headers, signal } = {}) {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientCapabilities': {},
    ...params._meta,
  };
  return fetch(url, {
    method: 'POST',
    signal,
    headers: {
      Authorization: 'Bearer sesame',
      'Content-Type': 'application/json',
      Accept: 'application/json, text/event-stream',
      'MCP-Protocol-Version': '2026-07-28',
      'Mcp-Method': method,
      ...(params.name && { 'Mcp-Name': params.name }),
      ...headers,
    },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params: { ...params, _meta } }),
  });
}

async function call(name, args = {}, _meta = {}) {
  return (await (await post('tools/call', { name, arguments: args, _meta })).json()).result;
}

async function until(condition) {
  for (let tries = 0; !condition(); tries++) {
    assert.ok(tries < 250, `never true: ${condition}`);
    await sleep(20);
  }
}

function childIsGone() {
  const pid = fs.readFileSync(pidFile, 'utf8').trim();
  try {
    return / Z /.test(fs.readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return true;
  }
}

before(async () => {
  fs.mkdirSync(scratch);
  fs.writeFileSync(path.join(folder, 'key'), '\ufeffsesame\r\n');
  fs.symlinkSync(path.join(MAIN, '../../packages/bar-chart'), path.join(folder, 'bar-chart'));
  install('echo', 'cat', '\ufeff\r\n---\r\ndescription: Saved on Windows.\r\n---\r\nMore.\r\n');
  install('env', 'env');
  install('fail', 'echo why >&2; exit 3');
  install('flood', 'yes');
  install('hang', `sleep 60 & echo $! > ${pidFile}; echo started >&2; wait`);
  install('leave', `sleep 60 & echo $! > ${pidFile}`);
  install('files', 'echo a,b > "é x.csv"; head -c 9000 /dev/zero > big; ln -s "$PACKAGE_DIR/run" link');
  install('undescribed', 'true', 'No front matter.\n');

  const limits = ['--timeout', '3', '--max-output', '2000', '--max-files', '8000'];
  pool = spawn(process.execPath, [MAIN, '--port', '0', '--key-file', `${folder}/key`, ...limits, folder], {
    env: { TMPDIR: scratch, OPERATOR_SECRET: 'hidden' },
  });
  pool.stderr.on('data', (chunk) => (log += chunk));
  while (!/port (\d+)/.test(log)) await once(pool.stderr, 'data');
  url = `http://127.0.0.1:${/port (\d+)/.exec(log)[1]}/mcp`;
});

after(async () => {
  pool.kill();
  assert.deepEqual(await once(pool, 'exit'), [0, null]);
  assert.deepEqual(fs.readdirSync(scratch), []);
  fs.rmSync(folder, { recursive: true });
});

test('a broken package is named in the log and costs only itself', async () => {
  const { tools } = (await (await post('tools/list')).json()).result;
  assert.equal(tools.length, 8);
  assert.equal(tools.find((tool) => tool.name === 'echo').description, 'Saved on Windows.\n\nMore.');
  assert.match(log, /"undescribed" is left out: .*front matter/);
});

test('arguments arrive as JSON on standard input', async () => {
  const args = { text: '$(id); "é"\n' };
  assert.deepEqual(JSON.parse((await call('echo', args)).content[0].text), args);
});

test('the environment holds the settings of this call and nothing of the pool', async () => {
  const given = await call('env', {}, { 'ngx-atp/settings': { 'api-token': 't0k', PATH: '/x' } });
  assert.match(given.content[0].text, /^SETTING_API_TOKEN=t0k$/m);
  assert.doesNotMatch(given.content[0].text, /hidden|^PATH=\/x$/m);
  assert.doesNotMatch((await call('env')).content[0].text, /SETTING_/);
});

test('a failure tells the status and what was printed', async () => {
  const result = await call('fail');
  assert.equal(result.isError, true);
  assert.equal(result.content[0].text, 'fail exited with status 3.\nwhy\n');
});

test('endless output is stopped', async () => {
  const { content } = await call('flood');
  assert.match(content[0].text, /^flood was stopped for printing more than 2000 bytes/);
  assert.ok(content[0].text.length < 2100);
});

test('the time limit kills the process group', async () => {
  assert.match((await call('hang')).content[0].text, /^hang was stopped after 3 s/);
  await until(childIsGone);
});

test('progress streams, and hanging up kills the process group', async () => {
  const caller = new AbortController();
  const params = { name: 'hang', arguments: {}, _meta: { progressToken: 1 } };
  const response = await post('tools/call', params, { signal: caller.signal });
  const { value } = await response.body.getReader().read();
  assert.match(Buffer.from(value).toString(), /"message":"started"/);
  assert.ok(!childIsGone());

  const start = Date.now();
  caller.abort();
  await until(childIsGone);
  assert.ok(Date.now() - start < 2000, 'it ran until the time limit');
});

test('a background process does not outlive the call', async () => {
  assert.ok(!(await call('leave')).isError);
  await until(childIsGone);
});

test('files come back within the limit, and links do not', async () => {
  const { content } = await call('files');
  assert.deepEqual(content.filter((item) => item.resource).map((item) => item.resource), [
    { uri: 'file:///%C3%A9%20x.csv', mimeType: 'text/csv', blob: btoa('a,b\n') },
  ]);
  assert.ok(content.some((item) => item.text?.includes('big is left out')));
});

test('bar-chart draws labels as text', async () => {
  const bars = [{ label: '<R&D>', value: 0.1 }, { label: 'Sales', value: 0.2 }];
  const { content } = await call('bar-chart', { title: 'Costs', bars });
  assert.equal(content[0].text, 'Drew chart.svg. Total 0.3, mean 0.15.\n');
  assert.match(atob(content[1].resource.blob), />&#60;R&#38;D&#62;<.*\n<rect x="230" width="230"/);
});

test('arguments that break the schema are refused', async () => {
  const result = await call('bar-chart', { title: 'Costs' });
  assert.equal(result.isError, true);
  assert.match(result.content[0].text, /required property 'bars'/);
});

test('a wrong key and a web page are refused', async () => {
  assert.equal((await post('tools/list', {}, { headers: { Authorization: 'Bearer x' } })).status, 401);
  assert.equal((await post('tools/list', {}, { headers: { Origin: 'http://localhost' } })).status, 403);
});

test('another address needs a key', () => {
  const run = spawnSync(process.execPath, [MAIN, '--host', '127.0.0.2', folder], { timeout: 10000 });
  assert.equal(run.status, 1);
  assert.match(run.stderr.toString(), /needs --key-file/);
});
