// Raised and lowered type in a .doc, which anydoc skips. The names are those of [MS-DOC].
//
// The text is a list of pieces of the WordDocument stream. Word stores most with one byte
// a character, which cannot hold ⁶, so each such sign gets a piece of its own in UTF-16.

import { CFB } from '@e965/xlsx';

import { compoundFile, streamOf } from './compound.mjs';
import { LOWERED, PLAIN, RAISED } from './notation.mjs';

/** @typedef {{cp: number, offset: number, width: number, prm: number}} Piece */
/** @typedef {{start: number, end: number, grpprl: Buffer}} Run */
/** @typedef {{base: number, grpprl: Buffer}} Style */

// Where the FIB has the offset and the size of each part of the table stream.
const STYLES = 0xa2;
const CHARACTER_PAGES = 0xfa;
const CLX = 0x1a2;

const SPRM_C_ISS = 0x2a48;
const SPRM_C_HPS_POS = 0x4845;
const SPRM_C_ISTD = 0x4a30;
const PRM_C_ISS = 0x68;

// By a sprm's top three bits. With 0, the operand begins with its size.
const OPERAND_SIZES = [1, 1, 2, 4, 2, 2, 0, 3];

// In half points. Text is shifted by less to line it up.
const MIN_SHIFT = 4;

const PAGE_SIZE = 512;
const COMPRESSED = 0x40000000;
const CHARACTER_STYLE = 2;
const PRC = 1;
const PCDT = 2;

const FIELD_BEGIN = '\x13';
const FIELD_SEPARATOR = '\x14';
const FIELD_END = '\x15';
const NON_BREAKING_HYPHEN = '\x1e';

const MAX_STYLE_DEPTH = 16;
const MAX_PRCS = 0x8000;
const MAX_PIECES = 1_000_000;

const SIGNS = RAISED + LOWERED;
const NONE = Buffer.alloc(0);

/**
 * @param {Buffer} grpprl a list of properties, each a sprm and its operand
 * @returns {Map<number, Buffer>}
 */
function properties(grpprl) {
  const operands = new Map();

  for (let at = 0; at + 2 < grpprl.length; ) {
    const sprm = grpprl.readUInt16LE(at);
    const end = at + 2 + (OPERAND_SIZES[sprm >> 13] || 1 + grpprl[at + 2]);
    if (end <= grpprl.length) operands.set(sprm, grpprl.subarray(at + 2, end));
    at = end;
  }

  return operands;
}

/**
 * @param {Buffer} sheet an STSH
 * @returns {Map<number, Style>} the character styles, by their istd
 */
function readStyles(sheet) {
  const styles = new Map();
  if (!sheet.length) return styles;

  const count = sheet.readUInt16LE(2);
  const nameAt = sheet.readUInt16LE(4);

  for (let at = 2 + sheet.readUInt16LE(0), istd = 0; istd < count && at < sheet.length; istd++) {
    const style = sheet.subarray(at + 2, at + 2 + sheet.readUInt16LE(at));
    at += 2 + style.length + (style.length % 2);
    if ((style[2] & 0xf) !== CHARACTER_STYLE) continue;

    const upx = style.subarray(nameAt + 4 + 2 * style.readUInt16LE(nameAt));
    const grpprl = upx.length < 2 ? NONE : upx.subarray(2, 2 + upx.readUInt16LE(0));
    styles.set(istd, { base: style.readUInt16LE(2) >> 4, grpprl });
  }

  return styles;
}

/**
 * @param {Buffer} grpprl
 * @param {Map<number, Style>} styles
 */
function signsOf(grpprl, styles) {
  let operands = properties(grpprl);
  let style = styles.get(operands.get(SPRM_C_ISTD)?.readUInt16LE(0) ?? -1);

  for (let depth = 0; style && depth < MAX_STYLE_DEPTH; depth++) {
    operands = new Map([...properties(style.grpprl), ...operands]);
    style = styles.get(style.base);
  }

  const iss = operands.get(SPRM_C_ISS)?.[0];
  if (iss) return iss === 1 ? RAISED : LOWERED;

  const shift = operands.get(SPRM_C_HPS_POS)?.readInt16LE(0) ?? 0;
  if (Math.abs(shift) >= MIN_SHIFT) return shift > 0 ? RAISED : LOWERED;
}

/**
 * @param {Buffer} stream
 * @param {Buffer} index a PlcBteChpx, which names the pages of the stream that hold runs
 * @returns {Run[]} in the order of their offsets
 */
function readRuns(stream, index) {
  const pages = new Set();
  for (let at = (index.length + 4) / 2; at + 4 <= index.length; at += 4) {
    pages.add((index.readUInt32LE(at) & 0x3fffff) * PAGE_SIZE);
  }

  const runs = [...pages].flatMap((offset) => {
    const page = stream.subarray(offset, offset + PAGE_SIZE);
    const count = page.readUInt8(PAGE_SIZE - 1);

    return Array.from({ length: count }, (_, run) => {
      const at = 2 * page.readUInt8(4 * (count + 1) + run);
      const grpprl = at ? page.subarray(at + 1, at + 1 + page[at]) : NONE;
      return { start: page.readUInt32LE(4 * run), end: page.readUInt32LE(4 * run + 4), grpprl };
    });
  });

  return runs.sort((a, b) => a.start - b.start);
}

/**
 * @param {Run[]} runs
 * @param {number} offset
 */
function grpprlAt(runs, offset) {
  let low = 0;

  for (let high = runs.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (runs[middle].start <= offset) low = middle + 1;
    else high = middle;
  }

  return offset < runs[low - 1]?.end ? runs[low - 1].grpprl : NONE;
}

/**
 * @param {Buffer} clx
 * @returns {{prcs: Buffer[], pieces: Piece[], end: number}} `prcs` are grpprls that pieces name
 */
function readClx(clx) {
  const prcs = [];
  let at = 0;

  for (; clx[at] === PRC; at += 3 + clx.readUInt16LE(at + 1)) {
    prcs.push(clx.subarray(at + 3, at + 3 + clx.readUInt16LE(at + 1)));
  }

  const list = clx.subarray(at + 5, at + 5 + clx.readUInt32LE(at + 1));
  const count = Math.floor((list.length - 4) / 12);

  const pieces = Array.from({ length: count }, (_, index) => {
    const pcd = 4 * (count + 1) + 8 * index;
    const fc = list.readUInt32LE(pcd + 2);
    const width = fc & COMPRESSED ? 1 : 2;
    const offset = width === 1 ? (fc - COMPRESSED) >> 1 : fc;
    return { cp: list.readUInt32LE(4 * index), offset, width, prm: list.readUInt16LE(pcd + 6) };
  });

  return { prcs, pieces, end: list.readUInt32LE(4 * count) };
}

/** @param {ReturnType<typeof readClx>} clx */
function writeClx({ prcs, pieces, end }) {
  const pcdt = Buffer.alloc(5 + 12 * pieces.length + 4);
  pcdt[0] = PCDT;
  pcdt.writeUInt32LE(pcdt.length - 5, 1);

  const list = pcdt.subarray(5);
  list.writeUInt32LE(end, 4 * pieces.length);

  for (const [index, { cp, offset, width, prm }] of pieces.entries()) {
    const pcd = 4 * (pieces.length + 1) + 8 * index;
    list.writeUInt32LE(cp, 4 * index);
    list.writeUInt32LE(width === 1 ? 2 * offset + COMPRESSED : offset, pcd + 2);
    list.writeUInt16LE(prm, pcd + 6);
  }

  const lists = prcs.flatMap((prc) => [Buffer.of(PRC, prc.length & 0xff, prc.length >> 8), prc]);
  return Buffer.concat([...lists, pcdt]);
}

/**
 * What a fast save has changed in a whole piece.
 *
 * @param {Piece} piece
 * @param {Buffer[]} prcs
 */
function grpprlOfPiece({ prm }, prcs) {
  if (prm & 1) return prcs[prm >> 1] ?? NONE;
  if ((prm & 0xff) >> 1 !== PRM_C_ISS) return NONE;
  return Buffer.of(SPRM_C_ISS & 0xff, SPRM_C_ISS >> 8, prm >> 8);
}

/**
 * Leaves out the instructions of fields, since a raised link must keep its address.
 *
 * @param {Buffer} stream
 * @param {ReturnType<typeof readClx>} clx
 * @returns {Generator<{sign: string, place: Piece}>} each of PLAIN's signs in the text
 */
function* signsInText(stream, { pieces, end }) {
  /** @type {boolean[]} whether each open field is still in its instructions */
  const fields = [];
  let left = stream.length;

  for (const [index, piece] of pieces.entries()) {
    const size = ((pieces[index + 1]?.cp ?? end) - piece.cp) * piece.width;
    left -= size;
    if (size < 0 || left < 0) throw new Error('the pieces hold more text than the file');

    const encoding = piece.width === 1 ? 'latin1' : 'utf16le';
    const text = stream.toString(encoding, piece.offset, piece.offset + size);

    for (let at = 0; at < text.length; at++) {
      const sign = text[at] === NON_BREAKING_HYPHEN ? '-' : text[at];
      if (sign === FIELD_BEGIN) fields.push(true);
      if (sign === FIELD_SEPARATOR && fields.length) fields[fields.length - 1] = false;
      if (sign === FIELD_END) fields.pop();
      if (fields.at(-1) || !PLAIN.includes(sign)) continue;

      const offset = piece.offset + at * piece.width;
      yield { sign, place: { ...piece, cp: piece.cp + at, offset } };
    }
  }
}

/**
 * @param {Buffer} stream to which SIGNS will be appended
 * @param {(at: number) => Buffer} part of the table stream
 * @returns {Buffer | undefined} a new Clx, if there was anything to change
 */
function respellPieces(stream, part) {
  const styles = readStyles(part(STYLES));
  const runs = readRuns(stream, part(CHARACTER_PAGES));
  const clx = readClx(part(CLX));

  const pieces = new Map(clx.pieces.map((piece) => [piece.cp, piece]));
  const prcs = [...clx.prcs];
  const prms = new Map();
  let changed = false;

  for (const { sign, place } of signsInText(stream, clx)) {
    const grpprl = Buffer.concat([grpprlAt(runs, place.offset), grpprlOfPiece(place, clx.prcs)]);
    const respelt = signsOf(grpprl, styles)?.[PLAIN.indexOf(sign)];
    if (!respelt) continue;

    // The new piece lies outside every run, so it brings along its bold or italic type.
    const key = grpprl.toString('latin1');
    if (!prms.has(key) && prcs.length < MAX_PRCS) prms.set(key, 2 * prcs.push(grpprl) - 1);

    const offset = stream.length + 2 * SIGNS.indexOf(respelt);
    pieces.set(place.cp, { cp: place.cp, offset, width: 2, prm: prms.get(key) ?? 0 });

    const rest = { ...place, cp: place.cp + 1, offset: place.offset + place.width };
    if (!pieces.has(rest.cp)) pieces.set(rest.cp, rest);

    if (pieces.size > MAX_PIECES) throw new RangeError('too much type is raised or lowered');
    changed = true;
  }

  if (!changed) return undefined;
  return writeClx({ prcs, pieces: [...pieces.values()].sort((a, b) => a.cp - b.cp), end: clx.end });
}

/**
 * @param {Buffer} bytes
 * @returns {Buffer | undefined} a copy for anydoc, if there was anything to change
 */
export function docWithNotationAsText(bytes) {
  const container = CFB.read(bytes, { type: 'buffer' });
  const stream = streamOf(container, 'WordDocument');
  const tableName = stream.readUInt16LE(0x0a) & 0x0200 ? '1Table' : '0Table';
  const table = streamOf(container, tableName);

  /** @param {number} at */
  const part = (at) =>
    table.subarray(stream.readUInt32LE(at)).subarray(0, stream.readUInt32LE(at + 4));

  // Simple writers leave out the pieces along with all formatting.
  if (!part(CLX).length && !part(CHARACTER_PAGES).length) return undefined;

  const clx = respellPieces(stream, part);
  if (!clx) return undefined;

  stream.writeUInt32LE(table.length, CLX);
  stream.writeUInt32LE(clx.length, CLX + 4);

  return compoundFile({
    WordDocument: Buffer.concat([stream, Buffer.from(SIGNS, 'utf16le')]),
    [tableName]: Buffer.concat([table, clx]),
    Data: streamOf(container, 'Data'),
  });
}
