// One call of a package: a scratch directory, a clean environment, a result.

import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';

import { collectArtifacts } from './artifacts.js';
import { runProcess } from './process.js';
import { PATH } from './sandbox.js';

/**
 * @typedef {import('./packages.js').Package} Package
 * @typedef {import('@modelcontextprotocol/server').CallToolResult} CallToolResult
 */

/**
 * @typedef {object} Limits
 * @property {number} seconds
 * @property {number} outputBytes
 * @property {number} fileBytes
 * @property {import('./sandbox.js').Launcher} launch
 */

/**
 * @typedef {object} Call
 * @property {unknown} args
 * @property {unknown} settings the caller's, as nginx sent them
 * @property {AbortSignal} signal
 * @property {(line: string) => void} onProgress
 */

/**
 * The prefix keeps a setting from replacing PATH or LD_PRELOAD.
 *
 * @param {unknown} settings
 * @returns {Record<string, string>}
 */
function settingVariables(settings) {
  return Object.fromEntries(
    Object.entries(settings ?? {}).map(([name, value]) => {
      if (typeof value !== 'string' || value.includes('\0')) {
        throw new Error(`The setting "${name}" is not text.`);
      }
      return [`SETTING_${name.toUpperCase().replace(/\W/g, '_')}`, value];
    }),
  );
}

/**
 * @param {Package} skill
 * @param {Call} call
 * @param {Limits} limits
 * @returns {Promise<CallToolResult>}
 */
export async function callPackage(skill, call, limits) {
  const scratch = await mkdtemp(path.join(os.tmpdir(), 'atp-pool-'));
  const work = path.join(scratch, 'work');
  const home = path.join(scratch, 'home');

  try {
    await Promise.all([mkdir(work), mkdir(home)]);
    const launch = limits.launch(skill, { work, home });

    const { stdout, stderr, failure } = await runProcess({
      command: launch.command,
      directory: work,
      environment: {
        PATH,
        LANG: 'C.UTF-8',
        HOME: launch.home,
        TMPDIR: launch.home,
        PACKAGE_DIR: skill.directory,
        ...settingVariables(call.settings),
      },
      input: JSON.stringify(call.args),
      seconds: limits.seconds,
      maxOutput: limits.outputBytes,
      signal: call.signal,
      onErrorLine: call.onProgress,
    });

    if (failure) {
      const text = [`${skill.name} ${failure}.`, stderr, stdout].filter(Boolean).join('\n');
      return { isError: true, content: [{ type: 'text', text }] };
    }

    const files = await collectArtifacts(work, limits.fileBytes);
    return { content: [{ type: 'text', text: stdout }, ...files] };
  } finally {
    await rm(scratch, { recursive: true, force: true, maxRetries: 3 }).catch((error) => {
      console.error(`atp-pool: ${error.message}`);
    });
  }
}
