// POST .../convert: a document in, Markdown out. The converter runs as a package would.

import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import { runPackage } from './call.js';

/** @typedef {import('./call.js').Limits} Limits */

const ROOT = fileURLToPath(new URL('..', import.meta.url));

const CONVERTER = {
  directory: path.join(ROOT, 'converter'),
  executable: path.join(ROOT, 'converter/run'),
  libraries: [path.join(ROOT, 'node_modules')],
  network: false,
  files: true,
};

const MAX_DOCUMENT = 20 * 1024 * 1024;

// A text of 1 MiB, however JSON escapes it.
const MAX_OUTPUT = 8 * 1024 * 1024;

// Each conversion can take a core and 1.5 GiB. The others wait, with their bodies unread.
let free = Math.min(Math.max(os.availableParallelism(), 2), 4);
/** @type {((value?: unknown) => void)[]} */
const waiting = [];

/** @param {() => Promise<void>} work */
async function inTurn(work) {
  if (free > 0) free--;
  else await new Promise((resolve) => waiting.push(resolve));

  try {
    await work();
  } finally {
    const next = waiting.shift();
    if (next) next();
    else free++;
  }
}

/**
 * @param {Buffer} bytes
 * @param {AbortSignal} signal
 * @param {Limits} limits
 * @returns {Promise<{text?: string, code?: string}>}
 */
async function convert(bytes, signal, limits) {
  const call = { args: {}, inputs: [{ name: 'document', bytes }], signal, onProgress() {} };
  const { stdout, stderr, failure } = await runPackage(
    CONVERTER,
    call,
    { ...limits, outputBytes: MAX_OUTPUT },
    async (outcome) => outcome,
  );

  if (!failure) return JSON.parse(stdout);

  // It ran out of time or memory. Any other end is the installation's fault.
  if (/^was (stopped|killed)|status 13[49]$/.test(failure)) return { code: 'document_too_complex' };
  throw new Error(`the converter ${failure}: ${stderr.trim()}`);
}

/**
 * @param {import('node:http').IncomingMessage} request
 * @param {import('node:http').ServerResponse} response
 * @param {Limits} limits
 */
export function serveConversion(request, response, limits) {
  if (!(Number(request.headers['content-length']) <= MAX_DOCUMENT)) {
    response.writeHead(413, { Connection: 'close' }).end();
    return;
  }

  const gone = new AbortController();
  response.on('close', () => gone.abort());

  inTurn(async () => {
    gone.signal.throwIfAborted();
    const bytes = Buffer.concat(await request.toArray());
    const { text, code } = await convert(bytes, gone.signal, limits);

    if (code) {
      response.writeHead(422, { 'Content-Type': 'application/json' }).end(JSON.stringify({ code }));
    } else {
      response.writeHead(200, { 'Content-Type': 'text/markdown; charset=utf-8' }).end(text);
    }
  }).catch((error) => {
    if (!gone.signal.aborted) console.error(`atp-pool: ${error.message}`);
    response.writeHead(500).end();
  });
}
