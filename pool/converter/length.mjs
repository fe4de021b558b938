// Keeps a document's text to a length that a model can take, and says what is left out.

const MAX_DOCUMENT = 1024 * 1024;
const MAX_WORKBOOK = 256 * 1024;

// With a table's head and the rule below it.
const SAMPLE_LINES = 52;

export const MORE_ROWS =
  '[The workbook is too large to show, so this sheet has more rows than these. ' +
  'Totals and counts need a tool that is given the file.]';

/** @param {string} text */
export function fitDocument(text) {
  if (Buffer.byteLength(text) <= MAX_DOCUMENT) return text;

  const start = Buffer.from(text).toString('utf8', 0, MAX_DOCUMENT);
  return `${start}\n\n[The document is too long to show. The rest is left out.]\n`;
}

/**
 * Most of a table gives answers as wrong as a few rows do, so a large workbook
 * is cut to a sample of each sheet.
 *
 * @param {string} text
 */
export function fitWorkbook(text) {
  if (Buffer.byteLength(text) <= MAX_WORKBOOK) return text;

  const kept = [];
  let tableLines = 0;

  for (const line of text.split('\n')) {
    tableLines = line.startsWith('|') ? tableLines + 1 : 0;
    if (tableLines <= SAMPLE_LINES) kept.push(line);
    if (tableLines === SAMPLE_LINES + 1) kept.push('', MORE_ROWS);
  }

  // A sheet that was read only in part had that note already.
  return fitDocument(kept.join('\n').replaceAll(`${MORE_ROWS}\n\n${MORE_ROWS}`, MORE_ROWS));
}
