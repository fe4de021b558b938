// anydoc 0.1.9 drops raised and lowered type, so that 10⁶ reads 106, and Word's
// non-breaking hyphen, which people use for a minus. They are put into the text first.

import { CFB } from '@e965/xlsx';

const PLAIN = '0123456789+-−()';
const RAISED = '⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾';
const LOWERED = '₀₁₂₃₄₅₆₇₈₉₊₋₋₍₎';

const TEXT_PART = /\/(word\/(document|footnotes|endnotes)|ppt\/slides\/slide\d+)\.xml$/;
const RUN = /<[wa]:r[ >].*?<\/[wa]:r>/gs;
const TEXT = /(?<=<[wa]:t(?: [^>]*)?>)[^<]+/g;

// A run's earlier formatting, which tracked changes keep, says nothing of how it is shown.
const EARLIER = /<w:rPrChange.*<\/w:rPrChange>/s;

/** @param {string} run */
function signsOf(run) {
  const format = run.replace(EARLIER, '');
  if (/<w:vertAlign w:val="superscript"|<a:rPr[^>]* baseline="[1-9]/.test(format)) return RAISED;
  if (/<w:vertAlign w:val="subscript"|<a:rPr[^>]* baseline="-/.test(format)) return LOWERED;
}

/** @param {string} run */
function respell(run) {
  const signs = signsOf(run);
  const hyphened = run.replaceAll('<w:noBreakHyphen/>', '<w:t>-</w:t>');
  if (!signs) return hyphened;

  // An entity such as &#160; is passed over.
  return hyphened.replace(TEXT, (text) =>
    text.replace(/&[^;]*;|./g, (sign) => (sign.length === 1 && signs[PLAIN.indexOf(sign)]) || sign),
  );
}

/**
 * @param {Buffer} bytes a .docx or a .pptx that is known to unpack to a bounded size
 * @returns {Buffer | undefined} a copy, if there was anything to change
 */
export function withNotationAsText(bytes) {
  const zip = CFB.read(bytes, { type: 'buffer' });
  let changed = false;

  for (const [index, part] of zip.FileIndex.entries()) {
    if (!TEXT_PART.test(zip.FullPaths[index])) continue;

    const xml = Buffer.from(part.content).toString();
    const respelt = xml.replace(RUN, respell);
    if (respelt === xml) continue;

    part.content = Buffer.from(respelt);
    part.size = part.content.length;
    changed = true;
  }

  return changed ? Buffer.from(CFB.write(zip, { fileType: 'zip', type: 'buffer' })) : undefined;
}
