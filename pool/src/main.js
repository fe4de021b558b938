#!/usr/bin/env node

import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { parseArgs } from 'node:util';

import { loadPackages } from './packages.js';
import { createSandbox, launchUnconfined } from './sandbox.js';
import { createPool } from './server.js';

const USAGE = `usage: atp-pool [OPTION]... FOLDER

  --host ADDRESS      where to listen (127.0.0.1); any but loopback needs a key
  --port PORT         (8700)
  --key-file FILE     the bearer token that callers must show
  --timeout SECONDS   for one call (50)
  --max-output BYTES  that a call may print (1048576)
  --max-files BYTES   of all the files that a call returns (8388608)
  --read PATH         a file or folder that packages may read; can be repeated
  --no-sandbox        run packages with all the rights of the pool's user`;

const LOOPBACK = ['127.0.0.1', '::1', 'localhost'];

/** @param {string} message */
function log(message) {
  console.error(`atp-pool: ${message}`);
}

/**
 * @param {string} name
 * @param {string} text
 * @returns {number}
 */
function positive(name, text) {
  const value = Number(text);
  if (!(value > 0 && Number.isFinite(value))) {
    throw new Error(`--${name} must be a positive number, not "${text}"`);
  }
  return value;
}

/**
 * @param {string} file
 * @returns {Promise<string>}
 */
async function readKey(file) {
  const key = (await readFile(file, 'utf8')).trim();
  if (!key) throw new Error(`the key file "${file}" is empty`);
  return key;
}

async function main() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      help: { type: 'boolean' },
      host: { type: 'string', default: '127.0.0.1' },
      port: { type: 'string', default: '8700' },
      'key-file': { type: 'string' },
      timeout: { type: 'string', default: '50' },
      'max-output': { type: 'string', default: '1048576' },
      'max-files': { type: 'string', default: '8388608' },
      read: { type: 'string', multiple: true, default: [] },
      'no-sandbox': { type: 'boolean' },
    },
  });

  if (values.help) return console.log(USAGE);
  if (positionals.length !== 1) throw new Error(`name one folder of packages\n${USAGE}`);

  const key = values['key-file'] && (await readKey(values['key-file']));
  if (!key && !LOOPBACK.includes(values.host)) {
    throw new Error(`--host ${values.host} needs --key-file, or anyone could run the packages`);
  }

  const limits = {
    seconds: positive('timeout', values.timeout),
    outputBytes: positive('max-output', values['max-output']),
    fileBytes: positive('max-files', values['max-files']),
    launch: values['no-sandbox'] ? launchUnconfined : await createSandbox(values.read),
  };
  const packages = await loadPackages(positionals[0], log);
  const server = createPool(packages, limits, key);

  await once(server.listen(Number(values.port), values.host), 'listening');
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  log(`serving ${packages.length} package(s) on port ${port} of ${values.host}`);

  // The first signal lets running calls finish, and a second cancels them.
  const stop = () => {
    if (!server.listening) server.closeAllConnections();
    server.close();
    setInterval(() => server.closeIdleConnections(), 100).unref();
  };
  process.on('SIGINT', stop).on('SIGTERM', stop);
}

main().catch((error) => {
  log(error.message);
  process.exitCode = 1;
});
