// Runs in the sandbox. Prints {"text"} with a document as Markdown, or
// {"code"} with the reason why it cannot be read.

import { readFileSync } from 'node:fs';

import { formatFromBytes, formatFromExtension, toMarkdownBytes } from '@firecrawl/anydoc';

import { docWithNotationAsText } from './doc.mjs';
import { fitDocument, fitWorkbook } from './length.mjs';
import { withNotationAsText } from './notation.mjs';
import { pptWithNotationAsText } from './ppt.mjs';
import { checkUnpackedSize, readWorkbook } from './workbook.mjs';

/** @type {Record<string, string>} */
const CODES = {
  encrypted: 'document_encrypted',
  resourceLimit: 'document_too_complex',
};

const CONTROLS = /[\0-\x08\x0b-\x1f]/g;

/**
 * For a file that anydoc has read, and so found to be within its limits.
 *
 * @param {Buffer} bytes
 * @param {Parameters<typeof toMarkdownBytes>[1]} format
 */
async function withNotation(bytes, format) {
  try {
    checkUnpackedSize(bytes);
    const copy = withNotationAsText(bytes);
    return copy && (await toMarkdownBytes(copy, format));
  } catch {
    // SheetJS unpacks fewer kinds of ZIP than anydoc, whose first text then stands.
    return undefined;
  }
}

/** @param {Buffer} bytes */
async function convert(bytes) {
  const format = formatFromBytes(bytes);

  // anydoc 0.1.9 ignores Excel's number formats, so that 7.5% reads 0.075.
  // SheetJS can go once it applies them.
  if (format === 'xlsx') return fitWorkbook(readWorkbook(bytes));

  try {
    // An encrypted Office file does not show its format, and any reader says that it is encrypted.
    const text = await toMarkdownBytes(bytes, format ?? formatFromExtension('docx'));

    if (format === 'doc' || format === 'ppt') {
      const copy = format === 'doc' ? docWithNotationAsText(bytes) : pptWithNotationAsText(bytes);
      return fitDocument(copy ? await toMarkdownBytes(copy, format) : text);
    }

    if (format === 'ods') return fitWorkbook((await withNotation(bytes, format)) ?? text);
    if (!['docx', 'pptx', 'odt', 'odp'].includes(format ?? '')) return fitDocument(text);

    return fitDocument((await withNotation(bytes, format)) ?? text);
  } catch (error) {
    // This is how anydoc tells of a PDF that has only pictures.
    if (format === 'pdf' && /** @type {any} */ (error).code === 'unsupported') return '';
    throw error;
  }
}

/** @param {any} error */
function reason(error) {
  // These RangeErrors come of an offset in the file that points outside it.
  if (['ERR_OUT_OF_RANGE', 'ERR_BUFFER_OUT_OF_BOUNDS'].includes(error.code)) {
    return 'document_damaged';
  }
  if (error instanceof RangeError || error.code === 'ERR_STRING_TOO_LONG') {
    return CODES.resourceLimit;
  }
  if (/password-protected/.test(error.message)) return CODES.encrypted;
  return CODES[error.code] ?? 'document_damaged';
}

const outcome = await convert(readFileSync(process.argv[2])).then(
  (text) => (text.trim() ? { text: text.replace(CONTROLS, '') } : { code: 'document_has_no_text' }),
  (error) => ({ code: reason(error) }),
);

process.stdout.write(JSON.stringify(outcome));
