// Turns the files that a package left behind into MCP content.

import { constants } from 'node:fs';
import { lstat, opendir, readFile } from 'node:fs/promises';
import path from 'node:path';

import { lookup } from 'mime-types';

/** @typedef {import('@modelcontextprotocol/server').ContentBlock} ContentBlock */

const MAX_FILES = 16;

// A process that is not quite dead could swap a file for a link or a pipe.
const PLAIN_FILE = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

/**
 * Takes the regular files at the top of the directory. Links are not followed,
 * so that a package which unpacks an archive cannot be made to hand out
 * other files.
 *
 * @param {string} directory
 * @param {number} maxBytes for all of them together
 * @returns {Promise<ContentBlock[]>}
 */
export async function collectArtifacts(directory, maxBytes) {
  /** @type {ContentBlock[]} */
  const content = [];
  let room = maxBytes;

  for await (const entry of await opendir(directory)) {
    if (!entry.isFile() || entry.name.startsWith('.')) continue;

    if (content.length === MAX_FILES) {
      content.push({ type: 'text', text: `[Only ${MAX_FILES} files are kept.]` });
      break;
    }

    const file = path.join(directory, entry.name);
    const { size } = await lstat(file);
    if (size > room) {
      const text = `[${entry.name} is left out: files are limited to ${maxBytes} bytes in all.]`;
      content.push({ type: 'text', text });
      continue;
    }

    room -= size;
    content.push({
      type: 'resource',
      resource: {
        uri: `file:///${encodeURIComponent(entry.name)}`,
        mimeType: lookup(entry.name) || 'application/octet-stream',
        blob: await readFile(file, { encoding: 'base64', flag: PLAIN_FILE }),
      },
    });
  }

  return content;
}
