// A call's standard streams. Node.js would give a child sockets for them, which
// cannot be opened by name, so that "echo > /dev/stderr" and reading
// "/dev/stdin" would fail. This can go when it offers real pipes.

import { execFile } from 'node:child_process';
import { closeSync, constants, openSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { Socket } from 'node:net';
import path from 'node:path';
import { promisify } from 'node:util';

import { PATH } from './sandbox.js';

/**
 * @typedef {object} Channels
 * @property {number[]} stdio the child's three descriptors, which the caller closes
 * @property {Socket} stdout
 * @property {Socket} stderr
 */

/**
 * @param {string} folder where their files go, out of the package's sight
 * @param {string} input
 * @returns {Promise<Channels>}
 */
export async function openChannels(folder, input) {
  const [stdin, ...pipes] = ['stdin', 'stdout', 'stderr'].map((name) => path.join(folder, name));
  /** @type {number[]} */
  const opened = [];

  await writeFile(stdin, input);
  await promisify(execFile)('mkfifo', pipes, { env: { PATH } });

  try {
    // With its reader open, a pipe's writing end opens without waiting.
    for (const pipe of pipes) opened.push(openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK));
    opened.push(openSync(stdin, constants.O_RDONLY));
    for (const pipe of pipes) opened.push(openSync(pipe, constants.O_WRONLY));
  } catch (error) {
    opened.forEach((fd) => closeSync(fd));
    throw error;
  }

  const [stdout, stderr] = opened.slice(0, 2).map((fd) => new Socket({ fd, writable: false }));
  return { stdio: opened.slice(2), stdout, stderr };
}
