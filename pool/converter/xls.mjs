// Raised and lowered type in an .xls, which SheetJS skips. The names are those of [MS-XLS].

import { utils } from '@e965/xlsx';

import { streamOf } from './compound.mjs';
import { LOWERED, RAISED, respell } from './notation.mjs';

/** @typedef {{type: number, body: Buffer}} BiffRecord */
/** @typedef {{start: number, font: number}} Run */

const EOF = 0x0a;
const FONT = 0x31;
const CONTINUE = 0x3c;
const BOUND_SHEET = 0x85;
const RICH_STRING = 0xd6;
const XF = 0xe0;
const SST = 0xfc;
const LABEL_SST = 0xfd;
const BOF = 0x809;

const BIFF8 = 0x600;

const WIDE = 0x01;
const HAS_PHONETICS = 0x04;
const HAS_RUNS = 0x08;

// By a Font's sss.
const SIGNS = [undefined, RAISED, LOWERED];

/**
 * The records of the workbook's globals or of one sheet, without those of charts inside it.
 *
 * @param {Buffer} stream
 * @returns {Generator<BiffRecord>}
 */
function* records(stream) {
  for (let at = 0, depth = 0; at + 4 <= stream.length; ) {
    const type = stream.readUInt16LE(at);
    const body = stream.subarray(at + 4, at + 4 + stream.readUInt16LE(at + 2));
    at += 4 + body.length;

    if (type === BOF) depth++;
    if (depth === 1) yield { type, body };
    if (type === EOF && --depth <= 0) return;
  }
}

/**
 * @param {Buffer} bytes
 * @param {number} width of each of a run's two numbers
 * @returns {Run[]}
 */
function readRuns(bytes, width) {
  return Array.from({ length: Math.floor(bytes.length / (2 * width)) }, (_, index) => ({
    start: bytes.readUIntLE(2 * index * width, width),
    font: bytes.readUIntLE((2 * index + 1) * width, width),
  }));
}

/**
 * @param {BiffRecord[]} globals
 * @returns {Map<number, Run[]>} the runs of the shared strings that have any, by index
 */
function sharedRuns(globals) {
  const first = globals.findIndex(({ type }) => type === SST);
  const end = globals.findIndex(({ type }, index) => index > first && type !== CONTINUE);
  const parts = first < 0 ? [] : globals.slice(first, end).map(({ body }) => body);
  const table = Buffer.concat(parts);

  let offset = 0;
  const breaks = new Set(parts.map(({ length }) => (offset += length)));
  const runs = new Map();

  for (let at = 8, index = 0; at < table.length && index < table.readUInt32LE(4); index++) {
    const length = table.readUInt16LE(at);
    const flags = table.readUInt8(at + 2);
    at += 3;

    const runsSize = flags & HAS_RUNS ? 4 * table.readUInt16LE(at) : 0;
    if (flags & HAS_RUNS) at += 2;
    const phoneticsSize = flags & HAS_PHONETICS ? table.readUInt32LE(at) : 0;
    if (flags & HAS_PHONETICS) at += 4;

    // Text that goes on in the next record says again how wide its characters are.
    for (let left = length, wide = flags & WIDE; left > 0 && at < table.length; left--) {
      if (breaks.has(at)) wide = table[at++] & WIDE;
      at += wide ? 2 : 1;
    }

    if (runsSize) runs.set(index, readRuns(table.subarray(at, at + runsSize), 2));
    at += runsSize + phoneticsSize;
  }

  return runs;
}

/**
 * The runs of a cell that holds its own text, as in Excel 95.
 *
 * @param {Buffer} body
 * @param {boolean} isBiff8
 */
function ownRuns(body, isBiff8) {
  const length = body.readUInt16LE(6);
  if (!isBiff8) return readRuns(body.subarray(8 + length + 1), 1);
  return readRuns(body.subarray(9 + length * (body[8] & WIDE ? 2 : 1) + 2), 2);
}

/**
 * @param {string} text
 * @param {Run[]} runs
 * @param {(string | undefined)[]} fontSigns
 */
function respellRuns(text, runs, fontSigns) {
  let respelt = '';

  for (const [index, { font }] of runs.entries()) {
    const part = text.slice(respelt.length, runs[index + 1]?.start);
    respelt += fontSigns[font] ? respell(part, fontSigns[font]) : part;
  }

  return respelt;
}

/**
 * Changes the cells that have raised or lowered type.
 *
 * @param {import('@e965/xlsx').WorkBook & {cfb?: any}} book read with `bookFiles`
 */
export function respellXlsCells(book) {
  const stream = [streamOf(book.cfb, 'Workbook'), streamOf(book.cfb, 'Book')].find((s) => s.length);
  if (!stream) return;

  const globals = [...records(stream)];
  /** @param {number} wanted */
  const bodies = (wanted) => globals.filter(({ type }) => type === wanted).map(({ body }) => body);

  // No font has the number 4.
  const fontSigns = bodies(FONT).map((font) => SIGNS[font[8]]).toSpliced(4, 0, undefined);
  if (!fontSigns.some(Boolean)) return;

  const isBiff8 = globals[0].body.readUInt16LE(0) === BIFF8;
  const cellFonts = bodies(XF).map((format) => format.readUInt16LE(0));
  const shared = sharedRuns(globals);

  // SheetJS lists the sheets in the order in which they are stored.
  const offsets = new Set(bodies(BOUND_SHEET).map((sheet) => sheet.readUInt32LE(0)));
  const starts = [...offsets].sort((a, b) => a - b);

  for (const [index, name] of book.SheetNames.entries()) {
    for (const { type, body } of records(stream.subarray(starts[index], starts[index + 1]))) {
      if (type !== LABEL_SST && type !== RICH_STRING) continue;

      const runs = type === LABEL_SST ? shared.get(body.readUInt32LE(6)) : ownRuns(body, isBiff8);
      if (!runs) continue;

      const address = utils.encode_cell({ r: body.readUInt16LE(0), c: body.readUInt16LE(2) });
      const cell = book.Sheets[name]?.[address];
      if (cell?.t !== 's') continue;

      // What comes before the first run has the cell's font.
      const first = { start: 0, font: cellFonts[body.readUInt16LE(4)] };
      const respelt = respellRuns(cell.v, [first, ...runs], fontSigns);

      // A cell's format can put words around its text.
      cell.w = cell.w?.replace(cell.v, () => respelt);
      cell.v = respelt;
    }
  }
}
