// anydoc 0.1.9 drops raised and lowered type, so that 10⁶ reads 106, and Word's
// non-breaking hyphen, which people use for a minus. They are put into the text first.

import { CFB } from '@e965/xlsx';

export const PLAIN = '0123456789+-−()';
export const RAISED = '⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾';
export const LOWERED = '₀₁₂₃₄₅₆₇₈₉₊₋₋₍₎';

const OFFICE_PART =
  /\/(document|footnotes|endnotes|slides\/slide\d+|sharedStrings|worksheets\/[^/]+)\.xml$/;
const RUN = /<(?:[wax]:)?r[ >].*?<\/(?:[wax]:)?r>/gs;
const TEXT = /(?<=<(?:[wax]:)?t(?: [^>]*)?>)[^<]+/g;

const POSITIONED_STYLE =
  /<style:style style:name="([^"]+)"[^>]*>\s*<style:text-properties[^>]*text-position="([^"]+)/g;
const SPAN = /(<text:span text:style-name="([^"]+)">)([^<]+)/g;

// A run's earlier formatting, which tracked changes keep, says nothing of how it is shown.
const EARLIER = /<w:rPrChange.*<\/w:rPrChange>/s;

/** @param {string} run */
function signsOf(run) {
  const format = run.replace(EARLIER, '');
  if (/vertAlign (w:)?val="superscript"|<a:rPr[^>]* baseline="[1-9]/.test(format)) return RAISED;
  if (/vertAlign (w:)?val="subscript"|<a:rPr[^>]* baseline="-/.test(format)) return LOWERED;
}

/**
 * @param {string} text
 * @param {string} signs
 */
export function respell(text, signs) {
  return text.replace(/./g, (sign) => signs[PLAIN.indexOf(sign)] ?? sign);
}

/**
 * @param {string} text as it is in XML, with entities such as &#160;
 * @param {string} [signs]
 */
function respellXml(text, signs = PLAIN) {
  return text.replace(/&[^;]*;|./g, (sign) => signs[PLAIN.indexOf(sign)] ?? sign);
}

/** @param {string} xml */
function respellOffice(xml) {
  return xml.replace(RUN, (run) => {
    const signs = signsOf(run);
    const hyphened = run.replaceAll('<w:noBreakHyphen/>', '<w:t>-</w:t>');
    return signs ? hyphened.replace(TEXT, (text) => respellXml(text, signs)) : hyphened;
  });
}

/** @param {string} xml */
function respellOpenDocument(xml) {
  const styles = new Map();

  for (const [, name, position] of xml.matchAll(POSITIONED_STYLE)) {
    if (/^(super|[1-9])/.test(position)) styles.set(name, RAISED);
    if (/^(sub|-)/.test(position)) styles.set(name, LOWERED);
  }

  return xml.replace(SPAN, (_, tag, style, text) => tag + respellXml(text, styles.get(style)));
}

/**
 * @param {Buffer} bytes a document that is known to unpack to a bounded size
 * @returns {Buffer | undefined} a copy, if there was anything to change
 */
export function withNotationAsText(bytes) {
  const zip = CFB.read(bytes, { type: 'buffer' });
  let changed = false;

  for (const [index, part] of zip.FileIndex.entries()) {
    const isOffice = OFFICE_PART.test(zip.FullPaths[index]);
    if (!isOffice && part.name !== 'content.xml') continue;

    const xml = Buffer.from(part.content).toString();
    const respelt = isOffice ? respellOffice(xml) : respellOpenDocument(xml);
    if (respelt === xml) continue;

    part.content = Buffer.from(respelt);
    part.size = part.content.length;
    changed = true;
  }

  return changed ? Buffer.from(CFB.write(zip, { fileType: 'zip', type: 'buffer' })) : undefined;
}
