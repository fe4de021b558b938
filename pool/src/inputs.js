// The files that nginx sends with a call, which a package reads as real files.

import { mkdir, writeFile } from 'node:fs/promises';
import path from 'node:path';

/**
 * @typedef {object} Input
 * @property {string} name
 * @property {Buffer} bytes
 */

// In a tool's "_meta" it says that the tool takes files. In a call's, it holds them.
export const FILES_KEY = 'ngx-atp/files';

export const FILES_PARAMETER = {
  type: 'array',
  items: { type: 'string' },
  maxItems: 16,
  description:
    "The files to work on: names of this chat's attachments or of files that tools have made, " +
    'or paths in the workspace. The tool gets each whole, however little of it you were shown.',
};

const MAX_NAME_BYTES = 255;

/**
 * @param {unknown} sent
 * @returns {Input[]}
 */
export function decodeInputs(sent = []) {
  if (!Array.isArray(sent)) throw new Error('The files are not a list.');

  return sent.map((file) => {
    if (typeof file?.name !== 'string' || typeof file.blob !== 'string') {
      throw new Error('A file has no name or no content.');
    }
    return { name: file.name, bytes: Buffer.from(file.blob, 'base64') };
  });
}

/**
 * A user chose the name. One that is too long keeps its end, with the extension.
 *
 * @param {string} name
 */
function fileName(name) {
  const letters = [...path.basename(name).replaceAll('\0', '_')].slice(-MAX_NAME_BYTES);
  while (Buffer.byteLength(letters.join('')) > MAX_NAME_BYTES) letters.shift();

  const fitted = letters.join('');
  return ['', '.', '..'].includes(fitted) ? 'file' : fitted;
}

/**
 * Each file has a folder of its own, since two may have one name.
 *
 * @param {Input[]} inputs
 * @param {string} directory
 * @returns {Promise<string[]>} their paths below the directory
 */
export async function writeInputs(inputs, directory) {
  const paths = [];

  for (const { name, bytes } of inputs) {
    const folder = String(paths.length + 1);
    const file = path.join(folder, fileName(name));

    await mkdir(path.join(directory, folder));
    await writeFile(path.join(directory, file), bytes, { mode: 0o444 });
    paths.push(file);
  }

  return paths;
}
