// An Excel workbook as Markdown: a table for each sheet, with each cell as it is shown.

import { read, utils } from '@e965/xlsx';

import { shown } from './cell.mjs';
import { MORE_ROWS } from './length.mjs';
import { withNotationAsText } from './notation.mjs';
import { respellXlsCells } from './xls.mjs';

/** @typedef {import('@e965/xlsx').WorkSheet} WorkSheet */

const MAX_ROWS = 20000;
const MAX_CELLS = 5_000_000;
const MAX_UNPACKED = 400 * 1024 * 1024;

const ZIP_DIRECTORY_END = 'PK\x05\x06';

/**
 * SheetJS unpacks every part before it reads any, so the sizes are checked
 * first. A file that lies about them runs into the limit on memory.
 *
 * @param {Buffer} bytes
 */
export function checkUnpackedSize(bytes) {
  if (bytes.toString('latin1', 0, 2) !== 'PK') return;

  const end = bytes.lastIndexOf(ZIP_DIRECTORY_END);
  let entry = bytes.readUInt32LE(end + 16);
  let size = 0;

  for (let left = bytes.readUInt16LE(end + 10); left > 0 && entry + 46 <= end; left--) {
    const unpacked = bytes.readUInt32LE(entry + 24);
    const [name, extra, comment] = [28, 30, 32].map((at) => bytes.readUInt16LE(entry + at));

    // ZIP64 has the size elsewhere, and some writers use it for small files too.
    if (unpacked !== 0xffffffff) size += unpacked;
    entry += 46 + name + extra + comment;
  }

  if (size > MAX_UNPACKED) throw new RangeError('it unpacks to too much');
}

/**
 * SheetJS takes a sheet that breaks off for an empty one.
 *
 * @param {any} book
 */
function checkSheetsAreWhole(book) {
  for (const [name, { content }] of Object.entries(book.files ?? {})) {
    if (!/^xl\/worksheets\/[^/]+\.xml$/.test(name)) continue;

    const end = Buffer.from(content.slice(-1024)).toString('latin1').replaceAll('\0', '');
    if (!/<\/(\w+:)?worksheet\s*>/.test(end)) throw new Error(`${name} breaks off`);
  }
}

/** @param {string} text */
function escaped(text) {
  return text.trim().replaceAll('|', '\\|').replace(/\r\n|[\r\n]/g, '<br>');
}

/**
 * Empty rows and columns are left out: one stray cell can make billions.
 *
 * @param {WorkSheet} sheet
 * @param {boolean} from1904
 */
function table(sheet, from1904) {
  /** @type {Map<number, Map<number, string>>} */
  const rows = new Map();
  /** @type {Set<number>} */
  const used = new Set();

  for (const [address, cell] of Object.entries(sheet)) {
    const text = address.startsWith('!') ? '' : escaped(shown(cell, from1904));
    if (!text) continue;

    const { r, c } = utils.decode_cell(address);
    rows.set(r, (rows.get(r) ?? new Map()).set(c, text));
    used.add(c);
  }

  if (rows.size * used.size > MAX_CELLS) throw new RangeError('a sheet has too many cells');

  const columns = [...used].sort((a, b) => a - b);
  const lines = [...rows]
    .sort(([a], [b]) => a - b)
    .map(([, cells]) => `| ${columns.map((c) => cells.get(c) ?? '').join(' | ')} |`);

  if (lines.length) lines.splice(1, 0, `|${' --- |'.repeat(columns.length)}`);
  return lines.join('\n');
}

/** @param {WorkSheet} sheet */
function isCut(sheet) {
  return utils.decode_range(sheet['!fullref'] ?? sheet['!ref'] ?? 'A1').e.r >= MAX_ROWS;
}

/** @param {any} book */
function hasRaisedType(book) {
  return Object.entries(book.files ?? {}).some(
    ([name, { content }]) =>
      /^xl\/(sharedStrings|worksheets\/[^/]+)\.xml$/.test(name) &&
      Buffer.from(content).includes('vertAlign'),
  );
}

/** @param {Buffer} bytes */
export function readWorkbook(bytes) {
  checkUnpackedSize(bytes);

  const options = {
    cellNF: true,
    sheetRows: MAX_ROWS + 1,
    sheetStubs: true,
    cellHTML: false,
    bookFiles: true,
  };

  let book = read(bytes, options);

  const copy = hasRaisedType(book) && withNotationAsText(bytes);
  if (copy) book = read(copy, options);
  if ('cfb' in book) respellXlsCells(book);

  checkSheetsAreWhole(book);

  const from1904 = Boolean(book.Workbook?.WBProps?.date1904);

  const sections = book.SheetNames.flatMap((name, index) => {
    const sheet = book.Sheets[name];
    if (!sheet) throw new Error('a sheet cannot be read');

    const hidden = book.Workbook?.Sheets?.[index]?.Hidden ? ' (hidden)' : '';
    const parts = [table(sheet, from1904), isCut(sheet) ? MORE_ROWS : ''].filter(Boolean);
    return parts.length ? [`## ${name}${hidden}`, ...parts] : [];
  });

  return `${sections.join('\n\n')}\n`;
}
