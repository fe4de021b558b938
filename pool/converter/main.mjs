// Runs in the sandbox. Prints {"text"} with a document as Markdown, or
// {"code"} with the reason why it cannot be read.

import { readFileSync } from 'node:fs';

import { formatFromBytes, formatFromExtension, toMarkdownBytes } from '@firecrawl/anydoc';

import { fitDocument, fitWorkbook } from './length.mjs';

/** @type {Record<string, string>} */
const CODES = {
  encrypted: 'document_encrypted',
  resourceLimit: 'document_too_complex',
};

const CONTROLS = /[\0-\x08\x0b-\x1f]/g;

/** @param {Buffer} bytes */
async function convert(bytes) {
  const format = formatFromBytes(bytes);

  // anydoc 0.1.9 ignores Excel's number formats, so that 7.5% reads 0.075.
  // SheetJS can go once it applies them.
  if (format === 'xlsx') {
    const { readWorkbook } = await import('./workbook.mjs');
    return fitWorkbook(readWorkbook(bytes));
  }

  try {
    // An encrypted Office file does not show its format, and any reader says that it is encrypted.
    const text = await toMarkdownBytes(bytes, format ?? formatFromExtension('docx'));
    return format === 'ods' ? fitWorkbook(text) : fitDocument(text);
  } catch (error) {
    // This is how anydoc tells of a PDF that has only pictures.
    if (format === 'pdf' && /** @type {any} */ (error).code === 'unsupported') return '';
    throw error;
  }
}

/** @param {any} error */
function reason(error) {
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
