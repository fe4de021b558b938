// Confines a call with bubblewrap: its own processes, user and scratch folder,
// a system that it can only read, and no network unless its package asks.

import { execFile } from 'node:child_process';
import { readdir } from 'node:fs/promises';
import path from 'node:path';
import { promisify } from 'node:util';

/**
 * @typedef {object} Program a package, or the converter of documents
 * @property {string} directory
 * @property {string} executable
 * @property {string[]} [libraries] other folders that it may read
 * @property {boolean} network
 * @property {boolean} files whether it is given files
 */

/**
 * @typedef {object} Scratch folders of the pool's, made for one call
 * @property {string} work
 * @property {string} home
 * @property {string} input
 */

/**
 * @typedef {object} Launch
 * @property {string[]} command
 * @property {string} home the home folder, by the name that the package knows
 * @property {string} input the same for the folder of the files that it is given
 */

/** @typedef {(skill: Program, scratch: Scratch) => Launch} Launcher */

export const PATH = `${path.dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`;

const WORK = '/scratch';
const HOME = '/tmp';
const INPUT = '/input';
const NOBODY = '65534';

// Not all of /usr: an nginx or a Redis built from source keeps its secrets in /usr/local.
const PROGRAMS = ['bin', 'sbin', 'lib', 'lib32', 'lib64', 'libexec', 'share', 'include'];

const SYSTEM = [
  ...PROGRAMS.flatMap((name) => [`/usr/${name}`, `/usr/local/${name}`]),
  ...['/bin', '/sbin', '/lib', '/lib32', '/lib64'],
  ...['/etc/ssl/certs', '/etc/ssl/openssl.cnf', '/etc/pki/ca-trust', '/etc/pki/tls/certs'],
  // Node.js may be installed anywhere.
  ...[process.execPath, path.join(process.execPath, '../../lib')],
];

// The rest of /etc is left out, because that is where servers keep their secrets.
const ETC = [
  /^(alternatives|ld\.so\..*|localtime|timezone|os-release|mime\.types|magic|fonts)$/,
  /^(passwd|group|nsswitch\.conf|hosts|resolv\.conf|services|protocols|crypto-policies)$/,
  /^(python.*|perl|java.*|R|ImageMagick.*|libreoffice|ghostscript|texmf|matplotlibrc)$/,
];

/** @type {Launcher} */
export function launchUnconfined(skill, scratch) {
  return { command: [skill.executable], home: scratch.home, input: scratch.input };
}

/** @param {string[]} paths */
function readOnly(paths) {
  return paths.flatMap((name) => ['--ro-bind', name, name]);
}

/** @returns {Promise<string[]>} the options of bwrap that all calls share */
async function sharedOptions() {
  const etc = (await readdir('/etc')).filter((name) => ETC.some((pattern) => pattern.test(name)));
  const system = [...SYSTEM, ...etc.map((name) => `/etc/${name}`)];

  return [
    ...['--unshare-all', '--unshare-user', '--uid', NOBODY, '--gid', NOBODY],
    ...['--cap-drop', 'ALL', '--die-with-parent', '--proc', '/proc', '--dev', '/dev'],
    ...system.flatMap((name) => ['--ro-bind-try', name, name]),
  ];
}

/**
 * Fails, with bubblewrap's reason, on a machine that cannot confine a call.
 *
 * @param {string[]} readable what the operator lets every package read
 * @returns {Promise<Launcher>}
 */
export async function createSandbox(readable) {
  const shared = await sharedOptions();
  const extra = readOnly(readable.map((name) => path.resolve(name)));

  try {
    await promisify(execFile)('bwrap', [...shared, ...extra, 'true'], { env: { PATH } });
  } catch (error) {
    const { stderr, message } = /** @type {Error & { stderr: string }} */ (error);
    throw new Error(
      `cannot run packages in a sandbox: ${stderr.trim() || message}\n` +
        'Install bubblewrap and allow user namespaces. ' +
        "With --no-sandbox the pool runs anyway, and packages can read every user's settings.",
    );
  }

  // Settings travel in the environment: anyone on the machine can read arguments.
  return (skill, scratch) => ({
    command: [
      'bwrap',
      // The scratch folders come first, so that they hide nothing that is mounted below /tmp.
      ...['--bind', scratch.home, HOME, '--bind', scratch.work, WORK, '--chdir', WORK],
      ...(skill.files ? ['--ro-bind', scratch.input, INPUT] : []),
      ...shared,
      ...(skill.network ? ['--share-net'] : []),
      ...extra,
      ...readOnly([skill.directory, ...(skill.libraries ?? [])]),
      // Whatever else could be written to would take the machine's memory.
      ...['--bind', scratch.home, '/dev/shm', '--remount-ro', '/dev', '--remount-ro', '/'],
      skill.executable,
    ],
    home: HOME,
    input: INPUT,
  });
}
