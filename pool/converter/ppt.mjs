// Raised and lowered type in a .ppt, which anydoc skips. The names are those of [MS-PPT].

import { CFB } from '@e965/xlsx';

import { compoundFile, streamOf } from './compound.mjs';
import { LOWERED, RAISED, respell } from './notation.mjs';

/**
 * @typedef {{at: number, type: number, isContainer: boolean, whole: Buffer, body: Buffer}}
 *   PptRecord
 */

const TEXT_HEADER = 0x0f9f;
const TEXT_CHARS = 0x0fa0;
const STYLE_TEXT_PROP = 0x0fa1;
const TEXT_BYTES = 0x0fa8;
const USER_EDIT = 0x0ff5;
const PERSIST_DIRECTORY = 0x1772;

const HEADER_SIZE = 8;
const MAX_DEPTH = 64;
const MAX_EDITS = 100;

// The optional fields of TextPFException and TextCFException: the bits of the mask that
// announce one, and its size. Those of a character are the ones before its position.
const PARAGRAPH_FIELDS_BEFORE_TABS = [
  [0x000f, 2], [0x0080, 2], [0x0010, 2], [0x0040, 2], [0x0020, 4], [0x0800, 2],
  [0x1000, 2], [0x2000, 2], [0x4000, 2], [0x0100, 2], [0x0400, 2], [0x8000, 2],
];
const PARAGRAPH_FIELDS_AFTER_TABS = [[0x10000, 2], [0xe0000, 2], [0x200000, 2]];
const CHARACTER_FIELDS = [
  [0xffff, 2], [0x10000, 2], [0x200000, 2], [0x400000, 2], [0x800000, 2],
  [0x20000, 2], [0x40000, 4],
];
const HAS_TABS = 0x100000;
const HAS_POSITION = 0x80000;

/**
 * @param {number[][]} fields
 * @param {number} mask
 */
function sizeOf(fields, mask) {
  return fields.reduce((sum, [bits, size]) => (mask & bits ? sum + size : sum), 0);
}

/**
 * Ends at a record that breaks off, as anydoc does.
 *
 * @param {Buffer} bytes
 * @returns {Generator<PptRecord>}
 */
function* records(bytes) {
  for (let at = 0, end; at + HEADER_SIZE <= bytes.length; at = end) {
    end = at + HEADER_SIZE + bytes.readUInt32LE(at + 4);
    if (end > bytes.length) return;

    const whole = bytes.subarray(at, end);
    const isContainer = (whole[0] & 0xf) === 0xf;
    const body = whole.subarray(HEADER_SIZE);
    yield { at, type: whole.readUInt16LE(2), isContainer, whole, body };
  }
}

/**
 * @param {PptRecord} record
 * @param {Buffer} body
 */
function withBody(record, body, type = record.type) {
  const whole = Buffer.concat([record.whole.subarray(0, HEADER_SIZE), body]);
  whole.writeUInt16LE(type, 2);
  whole.writeUInt32LE(body.length, 4);
  return whole;
}

/**
 * @param {string} text
 * @param {Buffer} style a StyleTextPropAtom: runs of paragraphs, and then runs of characters
 */
function respellText(text, style) {
  let at = 0;

  // The runs also cover a paragraph mark after the text.
  for (let covered = 0; covered <= text.length && at + 10 <= style.length; ) {
    covered += style.readUInt32LE(at);
    const mask = style.readUInt32LE(at + 6);
    at += 10 + sizeOf(PARAGRAPH_FIELDS_BEFORE_TABS, mask);
    if (mask & HAS_TABS) at += 2 + 4 * style.readUInt16LE(at);
    at += sizeOf(PARAGRAPH_FIELDS_AFTER_TABS, mask);
  }

  let respelt = '';

  while (respelt.length < text.length && at + 8 <= style.length) {
    const part = text.slice(respelt.length, respelt.length + style.readUInt32LE(at));
    const mask = style.readUInt32LE(at + 4);
    at += 8 + sizeOf(CHARACTER_FIELDS, mask);

    const position = mask & HAS_POSITION ? style.readInt16LE(at) : 0;
    if (mask & HAS_POSITION) at += 2;
    respelt += position ? respell(part, position > 0 ? RAISED : LOWERED) : part;
  }

  return respelt + text.slice(respelt.length);
}

/**
 * @param {PptRecord} container
 * @returns {Buffer | undefined} a copy, if there was anything to change
 */
function respellContainer(container, depth = 1) {
  if (depth > MAX_DEPTH) throw new RangeError('records are nested too deeply');

  /** @type {Buffer[]} */
  const parts = [];
  let copied = 0;
  /** @type {PptRecord | undefined} */
  let textAtom;

  /** @type {(old: PptRecord, replacement: Buffer) => void} */
  const replace = (old, replacement) => {
    parts.push(container.body.subarray(copied, old.at), replacement);
    copied = old.at + old.whole.length;
  };

  for (const record of records(container.body)) {
    if (record.isContainer) {
      const copy = respellContainer(record, depth + 1);
      if (copy) replace(record, copy);
      if (copy) textAtom = undefined;
    } else if (record.type === TEXT_HEADER) {
      textAtom = undefined;
    } else if (record.type === TEXT_CHARS || record.type === TEXT_BYTES) {
      textAtom = record;
    } else if (record.type === STYLE_TEXT_PROP && textAtom) {
      const text = textAtom.body.toString(textAtom.type === TEXT_CHARS ? 'utf16le' : 'latin1');
      const respelt = respellText(text, record.body);
      if (respelt !== text) {
        replace(textAtom, withBody(textAtom, Buffer.from(respelt, 'utf16le'), TEXT_CHARS));
      }
      textAtom = undefined;
    }
  }

  if (!parts.length) return undefined;
  return withBody(container, Buffer.concat([...parts, container.body.subarray(copied)]));
}

/**
 * @param {Buffer} stream
 * @param {number} offset
 * @returns {PptRecord | undefined}
 */
function recordAt(stream, offset) {
  return records(stream.subarray(offset)).next().value;
}

/**
 * Each save adds a directory of the slides and other records that it wrote.
 *
 * @param {Buffer} stream
 * @param {Buffer} currentUser
 * @returns {Set<number>} where in the stream the directories hold the offset of a record
 */
function directoryEntries(stream, currentUser) {
  const entries = new Set();
  let editAt = currentUser.length >= 20 ? currentUser.readUInt32LE(16) : 0;

  for (let edits = 0; editAt && edits < MAX_EDITS; edits++) {
    const edit = recordAt(stream, editAt);
    if (edit?.type !== USER_EDIT) return new Set();
    editAt = edit.body.readUInt32LE(8);

    const directoryAt = edit.body.readUInt32LE(12);
    const directory = recordAt(stream, directoryAt);
    if (directory?.type !== PERSIST_DIRECTORY) continue;

    // A count is followed by that many offsets.
    for (let at = 0, left = 0; at + 4 <= directory.body.length; at += 4) {
      if (left > 0) entries.add(directoryAt + HEADER_SIZE + at);
      left = left > 0 ? left - 1 : directory.body.readUInt32LE(at) >>> 20;
    }
  }

  return entries;
}

/**
 * Text of one byte a character has to grow to hold ⁶. So a slide that changes
 * moves to the end of the stream, and all other records keep their offsets.
 *
 * @param {Buffer} bytes
 * @returns {Buffer | undefined} a copy for anydoc, if there was anything to change
 */
export function pptWithNotationAsText(bytes) {
  const container = CFB.read(bytes, { type: 'buffer' });
  const stream = streamOf(container, 'PowerPoint Document');
  const currentUser = streamOf(container, 'Current User');

  const entries = [...directoryEntries(stream, currentUser)];
  const offsets = entries.length
    ? entries.map((entry) => stream.readUInt32LE(entry))
    : Array.from(records(stream), ({ at }) => at);

  const copies = [];
  const moved = new Map();
  let size = stream.length;
  let unread = stream.length;

  for (const offset of new Set(offsets)) {
    const record = recordAt(stream, offset);
    if (!record?.isContainer) continue;

    unread -= record.whole.length;
    if (unread < 0) throw new Error('records overlap');

    const copy = respellContainer(record);
    if (!copy) continue;

    copies.push(copy);
    moved.set(offset, size);
    size += copy.length;

    // Where anydoc finds no list of slides it reads every record, so the old one loses its type.
    record.whole.fill(0, 0, 4);
  }

  if (!copies.length) return undefined;
  if (!entries.length) throw new Error('without a directory, a moved slide loses its place');

  for (const [index, entry] of entries.entries()) {
    stream.writeUInt32LE(moved.get(offsets[index]) ?? offsets[index], entry);
  }

  return compoundFile({
    'PowerPoint Document': Buffer.concat([stream, ...copies]),
    'Current User': currentUser,
  });
}
