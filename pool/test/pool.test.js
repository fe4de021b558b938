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
const NAP = `60.${process.pid}`;
const SHELL = `eval "$(node -p 'JSON.parse(fs.readFileSync(0)).script')"`;
const EACH_FILE = `node -p 'JSON.parse(fs.readFileSync(0)).files.join("\\n")' |
  while read -r file; do cat "$file"; rm -f "$file" 2> /dev/null || echo "$file"; done`;
let pool, url, log;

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

// A sandbox numbers its processes by itself, so they are found by their arguments.
function childIsGone() {
  return !fs.readdirSync('/proc').some((pid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8') === `sleep\0${NAP}\0`;
    } catch {
      return false;
    }
  });
}

async function serve(options, env, wrapper = []) {
  const [command, ...args] = [...wrapper, process.execPath, MAIN, '--port', '0', ...options, folder];
  const child = spawn(command, args, { env });
  const started = { child, log: '' };
  child.stderr.on('data', (chunk) => (started.log += chunk));
  await until(() => /port \d+/.test(started.log) || child.exitCode !== null);
  assert.match(started.log, /port \d+/);
  return { ...started, url: `http://127.0.0.1:${/port (\d+)/.exec(started.log)[1]}/mcp` };
}

async function shell(script, name = 'shell', settings = {}) {
  const { content } = await call(name, { script }, { 'ngx-atp/settings': settings });
  return content[0].text;
}

before(async () => {
  fs.mkdirSync(scratch);
  fs.writeFileSync(path.join(folder, 'key'), '\ufeffsesame\r\n');
  fs.symlinkSync(path.join(MAIN, '../../packages/bar-chart'), path.join(folder, 'bar-chart'));
  install('echo', 'cat', '\ufeff\r\n---\r\ndescription: Saved on Windows.\r\n---\r\nMore.\r\n');
  install('env', 'env');
  install('fail', 'echo why >&2; exit 3');
  install('flood', 'yes');
  install('hang', `sleep ${NAP} & echo started >&2; wait`);
  install('leave', `setsid sleep ${NAP} & until grep -qs ^sleep /proc/$!/cmdline; do :; done`);
  install('shell', SHELL);
  install('online', SHELL, '---\ndescription: A test.\nnetwork: true\n---\n');
  install('given', EACH_FILE, '---\ndescription: A test.\nfiles: true\n---\n');
  install('windows', '');
  fs.writeFileSync(path.join(folder, 'windows/run'), '#!/bin/sh\r\ntrue\r\n');
  fs.writeFileSync(path.join(folder, '.shared'), '');
  install('files', 'echo a,b > "é x.csv"; head -c 9000 /dev/zero > big; ln -s "$PACKAGE_DIR/run" link');
  install('undescribed', 'true', 'No front matter.\n');

  const limits = ['--timeout', '3', '--max-output', '2000', '--max-files', '8000'];
  const options = ['--key-file', `${folder}/key`, '--read', `${folder}/.shared`, ...limits];
  ({ child: pool, url, log } = await serve(options, { TMPDIR: scratch, OPERATOR_SECRET: 'hidden' }));
});

after(async () => {
  pool.kill();
  assert.deepEqual(await once(pool, 'exit'), [0, null]);
  assert.deepEqual(fs.readdirSync(scratch), []);
  fs.rmSync(folder, { recursive: true });
});

test('a broken package is named in the log and costs only itself', async () => {
  const { tools } = (await (await post('tools/list')).json()).result;
  assert.equal(tools.length, 11);
  assert.equal(tools.find((tool) => tool.name === 'echo').description, 'Saved on Windows.\n\nMore.');
  assert.match(log, /"undescribed" is left out: .*front matter/);
});

test('arguments arrive as JSON on standard input', async () => {
  const args = { text: '$(id); "é"\n' };
  assert.deepEqual(JSON.parse((await call('echo', args)).content[0].text), args);
});

test('files arrive in a folder that cannot be changed, whatever their names', async () => {
  const names = ['a b.csv', 'a b.csv', '../../x', '..', `${'é'.repeat(255)}.txt`];
  const files = names.map((name, n) => ({ name, blob: btoa(`${n}:`) }));

  const { content } = await call('given', { files: names }, { 'ngx-atp/files': files });

  assert.deepEqual(content[0].text.trim().split('\n'), [
    '0:/input/1/a b.csv',
    '1:/input/2/a b.csv',
    '2:/input/3/x',
    '3:/input/4/file',
    `4:/input/5/${'é'.repeat(125)}.txt`,
  ]);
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
  await until(() => !childIsGone());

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

test('a script saved on Windows is named in the log', () => {
  assert.match(log, /"windows" is left out: .*LF line ends/);
});

test('a call sees neither the settings nor the files of one beside it', async () => {
  const other = shell(`echo private | tee note > ~/note; sleep ${NAP}`, 'shell', { token: 'alices' });
  await until(() => !childIsGone());

  const seen = await shell(
    `cat /proc/[0-9]*/environ | tr '\\0' '\\n' | grep ^SETTING_ | sort -u
     cat /proc/[0-9]*/cwd/note ${scratch}/*/*/note /tmp/note /dev/shm/note 2> /dev/null; true`,
    'shell',
    { token: 'bobs' },
  );

  assert.equal(seen, 'SETTING_TOKEN=bobs\n');
  assert.ok(!childIsGone(), 'the other call had ended');
  await other;
});

test('a call reads its package and what the operator shares, and writes only its scratch', async () => {
  const readable = [`${folder}/shell/run`, `${folder}/.shared`];
  const hidden = [`${folder}/key`, `${folder}/env/run`, '/etc/shadow', '/usr/local/etc', '/usr/src', MAIN];
  const writable = ['.', '$HOME', '/dev/shm'];
  const locked = ['/', '/usr', '/etc', '/dev', '$PACKAGE_DIR'];

  const read = await shell(`for f in ${[...readable, ...hidden].join(' ')}; do [ ! -e $f ] || echo $f; done`);
  const written = await shell(`for f in ${[...writable, ...locked].join(' ')}; do [ ! -w $f ] || echo $f; done`);

  assert.deepEqual(read.trim().split('\n'), readable);
  assert.equal(written, '.\n/tmp\n/dev/shm\n');
  assert.equal(await shell('id -un; grep CapEff /proc/self/status'), `nobody\nCapEff:\t${'0'.repeat(16)}\n`);
});

test('only a package that asks has a network', async () => {
  const script = `node -e "fetch('${url}').then((r) => r.status, (e) => e.cause.code).then(console.log)"`;
  assert.equal(await shell(script), 'ECONNREFUSED\n');
  assert.equal(await shell(script, 'online'), '401\n');
});

test('a pool that cannot make a sandbox starts only when told to', async () => {
  const options = ['--read', `${folder}/missing`];
  const run = spawnSync(process.execPath, [MAIN, ...options, folder], { timeout: 10000 });
  assert.equal(run.status, 1);
  assert.match(run.stderr.toString(), /cannot run packages in a sandbox: bwrap: .*missing.*\n.*--no-sandbox/);

  const sandboxed = url;
  const unconfined = await serve([...options, '--no-sandbox']);
  try {
    url = unconfined.url;
    assert.equal(await shell(`ls ${folder}/key`), `${folder}/key\n`);
  } finally {
    url = sandboxed;
    unconfined.child.kill();
  }
});

test('node would give a package sockets, which it cannot open as /dev/stdout', async () => {
  assert.equal(await shell('cat /dev/stdin > /dev/stdout; echo; exit'), '{"script":"cat /dev/stdin > /dev/stdout; echo; exit"}\n');
  assert.equal(await shell('echo one > /dev/stderr; echo two > /dev/stderr; exit 1'), 'shell exited with status 1.\none\ntwo\n');
});

test('folders that a call has made read-only are removed too', async () => {
  // Root could remove them anyway, unless it gives up that right.
  const wrapper = process.getuid() === 0 ? ['setpriv', '--bounding-set=-dac_override'] : [];
  const own = fs.mkdtempSync(path.join(folder, '.own'));
  const [shared, limited] = [url, await serve([], { TMPDIR: own, PATH: process.env.PATH }, wrapper)];
  try {
    url = limited.url;
    assert.equal(await shell('mkdir -p a/b; echo private > a/b/c; chmod 500 a/b a; echo made'), 'made\n');
    assert.deepEqual(fs.readdirSync(own), []);
  } finally {
    url = shared;
    limited.child.kill();
  }
});

test('an interpreter that the sandbox hides is named as the cause', async () => {
  const run = path.join(folder, 'fail/run');
  const script = fs.readFileSync(run);
  fs.copyFileSync('/bin/sh', `${folder}/.sh`);
  fs.writeFileSync(run, `#!${folder}/.sh\n`);
  try {
    assert.match((await call('fail')).content[0].text, /^fail cannot see its interpreter.*--read/);
  } finally {
    fs.writeFileSync(run, script);
  }
});
