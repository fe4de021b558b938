// One call of a package: a scratch directory, a clean environment, a result.

import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';

import { collectArtifacts } from './artifacts.js';
import { writeInputs } from './inputs.js';
import { runProcess } from './process.js';
import { PATH } from './sandbox.js';

/**
 * @typedef {import('./packages.js').Package} Package
 * @typedef {import('./process.js').Outcome} Outcome
 * @typedef {import('./sandbox.js').Program} Program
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
 * @property {import('./inputs.js').Input[]} inputs
 * @property {unknown} [settings] the caller's, as nginx sent them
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
 * Unpacking an archive can leave folders that not even their owner may empty.
 *
 * @param {string} folder
 */
async function remove(folder) {
  const attempt = () => rm(folder, { recursive: true, force: true, maxRetries: 3 });

  await attempt().catch(async () => {
    // It fails for a file that the first attempt is still removing.
    await promisify(execFile)('chmod', ['-R', 'u+rwX', folder], { env: { PATH } }).catch(() => {});
    await attempt();
  });
}

/**
 * @template T
 * @param {Program} program
 * @param {Call} call
 * @param {Limits} limits
 * @param {(outcome: Outcome, work: string) => Promise<T>} collect before the folders are removed
 * @returns {Promise<T>}
 */
export async function runPackage(program, call, limits, collect) {
  const scratch = await mkdtemp(path.join(os.tmpdir(), 'atp-pool-'));
  const [work, home, input] = ['work', 'home', 'input'].map((name) => path.join(scratch, name));

  try {
    await Promise.all([mkdir(work), mkdir(home), mkdir(input)]);
    const launch = limits.launch(program, { work, home, input });
    const written = await writeInputs(call.inputs, input);
    const files = written.map((file) => path.join(launch.input, file));

    const outcome = await runProcess({
      command: launch.command,
      directory: work,
      folder: scratch,
      environment: {
        PATH,
        LANG: 'C.UTF-8',
        HOME: launch.home,
        TMPDIR: launch.home,
        PACKAGE_DIR: program.directory,
        ...(program.files && { INPUT_DIR: launch.input }),
        ...settingVariables(call.settings),
      },
      input: JSON.stringify(program.files ? { ...Object(call.args), files } : call.args),
      seconds: limits.seconds,
      maxOutput: limits.outputBytes,
      signal: call.signal,
      onErrorLine: call.onProgress,
    });

    return await collect(outcome, work);
  } finally {
    await remove(scratch).catch((error) => console.error(`atp-pool: ${error.message}`));
  }
}

/**
 * @param {Package} skill
 * @param {Call} call
 * @param {Limits} limits
 * @returns {Promise<CallToolResult>}
 */
export function callPackage(skill, call, limits) {
  return runPackage(skill, call, limits, async ({ stdout, stderr, failure }, work) => {
    // bubblewrap says that "run" is missing, when it is the interpreter that is.
    if (failure && /^bwrap: execvp .*: No such file/.test(stderr)) {
      const text = `${skill.name} cannot see its interpreter. The pool needs --read for that folder.`;
      return { isError: true, content: [{ type: 'text', text }] };
    }

    if (failure) {
      const text = [`${skill.name} ${failure}.`, stderr, stdout].filter(Boolean).join('\n');
      return { isError: true, content: [{ type: 'text', text }] };
    }

    const files = await collectArtifacts(work, limits.fileBytes);
    return { content: [{ type: 'text', text: stdout }, ...files] };
  });
}
