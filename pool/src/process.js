// Runs one executable within limits. Nothing that it starts in its process
// group outlives it.

import { spawn } from 'node:child_process';
import { closeSync } from 'node:fs';

import { openChannels } from './channels.js';

/**
 * @typedef {object} Job
 * @property {string[]} command
 * @property {string} directory
 * @property {string} folder for the files of its standard streams
 * @property {Record<string, string>} environment
 * @property {string} input
 * @property {number} seconds
 * @property {number} maxOutput bytes, for stdout and for stderr each
 * @property {AbortSignal} signal
 * @property {(line: string) => void} onErrorLine
 */

/**
 * @typedef {object} Outcome
 * @property {string} stdout
 * @property {string} stderr
 * @property {string} [failure] how it ended, unless with status 0
 */

// Outside a sandbox, a child that has left the process group may hold
// the pipes open for ever.
const PIPE_GRACE_MS = 1000;

/** @param {number | undefined} leader */
function killGroup(leader) {
  if (leader === undefined) return;
  try {
    process.kill(-leader, 'SIGKILL');
  } catch (error) {
    if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'ESRCH') {
      console.error(`atp-pool: cannot end process group ${leader}: ${error}`);
    }
  }
}

/**
 * Cuts and passes on whole lines only: nginx could not redact half a secret.
 *
 * @param {import('node:stream').Readable} stream
 * @param {number} limit
 * @param {() => void} onOverflow
 * @param {(line: string) => void} [onLine]
 * @returns {() => string} what has been read
 */
function capture(stream, limit, onOverflow, onLine) {
  let text = '';
  let pending = '';
  let size = 0;

  stream.setEncoding('utf8').on('data', (/** @type {string} */ chunk) => {
    if (size > limit) return;
    size += Buffer.byteLength(chunk);
    text += chunk;
    if (size > limit) {
      const kept = Buffer.from(text).subarray(0, limit);
      text = kept.toString('utf8', 0, kept.lastIndexOf('\n') + 1);
      onOverflow();
    } else if (onLine) {
      const lines = (pending + chunk).split('\n');
      pending = lines.pop() ?? '';
      lines.forEach((line) => onLine(line));
    }
  });

  return () => text;
}

/**
 * @param {Job} job
 * @param {import('./channels.js').Channels} channels
 */
function start(job, { stdio, stdout, stderr }) {
  try {
    job.signal.throwIfAborted();

    const options = { cwd: job.directory, env: job.environment, stdio, detached: true };
    return spawn(job.command[0], job.command.slice(1), options);
  } catch (error) {
    stdout.destroy();
    stderr.destroy();
    throw error;
  } finally {
    stdio.forEach((fd) => closeSync(fd));
  }
}

/**
 * @param {Job} job
 * @returns {Promise<Outcome>}
 */
export async function runProcess(job) {
  const channels = await openChannels(job.folder, job.input);
  const child = start(job, channels);

  /** @type {string | undefined} */
  let failure;
  /** @param {string} reason */
  const stop = (reason) => {
    failure ??= reason;
    killGroup(child.pid);
  };

  const cancel = () => stop('was cancelled');
  const overflow = () => stop(`was stopped for printing more than ${job.maxOutput} bytes`);
  const timer = setTimeout(stop, job.seconds * 1000, `was stopped after ${job.seconds} s`);
  const stdout = capture(channels.stdout, job.maxOutput, overflow);
  const stderr = capture(channels.stderr, job.maxOutput, overflow, job.onErrorLine);

  job.signal.addEventListener('abort', cancel);
  child.on('error', (error) => {
    console.error(`atp-pool: ${error.message}`);
    stop('could not be started');
  });

  child.on('exit', (status, signal) => {
    if (status !== 0) {
      failure ??= signal ? `was killed by ${signal}` : `exited with status ${status}`;
    }
    clearTimeout(timer);
    killGroup(child.pid);
    setTimeout(() => {
      channels.stdout.destroy();
      channels.stderr.destroy();
    }, PIPE_GRACE_MS).unref();
  });

  const parts = [child, channels.stdout, channels.stderr];
  await Promise.all(parts.map((part) => new Promise((resolve) => part.on('close', resolve))));

  clearTimeout(timer);
  job.signal.removeEventListener('abort', cancel);
  return { stdout: stdout(), stderr: stderr(), failure };
}
