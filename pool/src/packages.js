// Reads the folder of packages. A package is a directory that holds a
// SKILL.md, which describes it to the model, and an executable named "run".

import { constants } from 'node:fs';
import { access, open, readdir, readFile, stat } from 'node:fs/promises';
import path from 'node:path';

import { fromJsonSchema } from '@modelcontextprotocol/server';
import { parse as parseYaml } from 'yaml';

import { FILES_PARAMETER } from './inputs.js';

/**
 * @typedef {object} Package
 * @property {string} name
 * @property {string} description
 * @property {ReturnType<typeof fromJsonSchema>} inputSchema
 * @property {string} directory
 * @property {string} executable
 * @property {boolean} network
 * @property {boolean} files
 */

const FRONT_MATTER = /^\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)(.*)$/s;
const TOOL_NAME = /^[\w.-]{1,64}$/;

/**
 * The kernel's own error for such a script says that a file is missing.
 *
 * @param {string} executable
 */
async function checkFirstLine(executable) {
  const file = await open(executable);
  const { buffer } = await file.read(Buffer.alloc(256)).finally(() => file.close());

  if (/^(\ufeff#!|#![^\n]*\r)/.test(buffer.toString())) {
    throw new Error('"run" must be saved with LF line ends and no byte order mark');
  }
}

/**
 * @param {string} directory
 * @returns {Promise<Package>}
 */
async function loadPackage(directory) {
  const name = path.basename(directory);
  if (!TOOL_NAME.test(name)) {
    throw new Error('its name must be 1 to 64 letters, digits, "_", "." or "-"');
  }

  const executable = path.join(directory, 'run');
  await access(executable, constants.X_OK).catch(() => {
    throw new Error('it has no executable file named "run"');
  });
  await checkFirstLine(executable);

  const text = await readFile(path.join(directory, 'SKILL.md'), 'utf8');
  const parts = FRONT_MATTER.exec(text.replaceAll('\r\n', '\n'));
  if (!parts) {
    throw new Error('SKILL.md must be UTF-8 and open with front matter between "---" lines');
  }

  const front = parseYaml(parts[1]) ?? {};
  const { description, parameters = { type: 'object' }, network = false, files = false } = front;
  if (typeof description !== 'string' || !description.trim()) {
    throw new Error('SKILL.md has no "description"');
  }
  if (parameters?.type !== 'object') {
    throw new Error('"parameters" in SKILL.md must be a JSON Schema of type "object"');
  }
  for (const [key, value] of Object.entries({ network, files })) {
    if (typeof value !== 'boolean') throw new Error(`"${key}" in SKILL.md must be true or false`);
  }
  if (files) {
    const own = parameters.properties?.files;
    parameters.properties = { ...parameters.properties, files: { ...FILES_PARAMETER, ...own } };
  }

  return {
    name,
    description: `${description.trim()}\n\n${parts[2].trim()}`.trim(),
    inputSchema: fromJsonSchema(parameters),
    directory,
    executable,
    network,
    files,
  };
}

/**
 * A package that cannot be read is reported and costs only itself.
 *
 * @param {string} folder
 * @param {(message: string) => void} warn
 * @returns {Promise<Package[]>}
 */
export async function loadPackages(folder, warn) {
  const packages = [];

  for (const name of (await readdir(folder)).sort()) {
    const directory = path.resolve(folder, name);
    try {
      if (!name.startsWith('.') && (await stat(directory)).isDirectory()) {
        packages.push(await loadPackage(directory));
      }
    } catch (error) {
      warn(`package "${name}" is left out: ${/** @type {Error} */ (error).message}`);
    }
  }

  return packages;
}
