// anydoc 0.1.9 drops raised and lowered type, so that 10⁶ reads 106, and Word's
// non-breaking hyphen, which people use for a minus. They are put into the text first.

import { CFB } from '@e965/xlsx';

export const PLAIN = '0123456789+-−()';
export const RAISED = '⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾';
export const LOWERED = '₀₁₂₃₄₅₆₇₈₉₊₋₋₍₎';

const OFFICE_PART =
  /\/(document|footnotes|endnotes|slides\/slide\d+|sharedStrings|worksheets\/[^/]+)\.xml$/;
const STYLES_PART = /^[^/]*\/(word\/)?styles\.xml$/;
const RUN = /<(?:[wax]:)?r[ >].*?<\/(?:[wax]:)?r>/gs;
const TEXT = /(?<=<(?:[wax]:)?t(?: [^>]*)?>)[^<]+/g;

const STYLE = /<(?:w|style):style ([^>]*[^>/])?(?:\/>|>.*?<\/(?:w|style):style>)/gs;
const SPAN = /(<text:span text:style-name="([^"]+)">)([^<]+)/g;

// A run's earlier formatting, which tracked changes keep, says nothing of how it is shown.
const EARLIER = /<w:rPrChange.*<\/w:rPrChange>/s;

// These are no exponents, and read best as they are.
const ORDINAL = /^\s*(st|nd|rd|th)\W*$/i;

/** @typedef {Map<string | undefined, string>} Styles each style's XML, by name */

/** @param {string} xml */
function stylesIn(xml) {
  /** @type {Styles} */
  const styles = new Map();

  for (const [style] of xml.matchAll(STYLE)) {
    const name = /(?:w:styleId|style:name)="([^"]+)/.exec(style)?.[1];
    if (name) styles.set(name, style);
  }

  return styles;
}

/**
 * @param {string | undefined} format the XML of a run or a style
 * @param {Styles} styles
 * @returns {string} that of the nearest style that says where the type stands
 */
function inherited(format, styles) {
  // The bound is for styles that are based on each other.
  for (let depth = 0; format && depth < 16; depth++) {
    if (/vertAlign |<w:position |<a:rPr|text-position=/.test(format)) return format;
    const parent = /(?:<w:(?:rStyle|basedOn) w:val|parent-style-name)="([^"]+)/.exec(format);
    format = styles.get(parent?.[1]);
  }

  return '';
}

/**
 * @param {string} own the XML of a run or a style
 * @param {Styles} styles
 */
function signsOf(own, styles) {
  const format = inherited(own.replace(EARLIER, ''), styles);
  if (/text-position="(super|[1-9])/.test(format)) return RAISED;
  if (/text-position="(sub|-)/.test(format)) return LOWERED;
  if (/vertAlign (w:)?val="superscript"|<a:rPr[^>]* baseline="[1-9]/.test(format)) return RAISED;
  if (/vertAlign (w:)?val="subscript"|<a:rPr[^>]* baseline="-/.test(format)) return LOWERED;

  // A shift of under two points, or of whole phrases, only lines the text up.
  const halfPoints = Number(/<w:position w:val="(-?\d+)"/.exec(format)?.[1]);
  const isTerm = /^\S{1,8}$/.test((own.match(TEXT) ?? []).join('').trim());
  if (isTerm && Math.abs(halfPoints) >= 4) return halfPoints > 0 ? RAISED : LOWERED;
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
  // Unicode lacks some raised letters and most lowered ones.
  if (signs !== PLAIN && /\p{L}/u.test(text.replace(/&[^;]*;/g, '')) && !ORDINAL.test(text)) {
    const mark = signs === RAISED ? '^' : '_';
    return text.replace(/\S(.*\S)?/s, (words) =>
      /^\([^()]*\)$/.test(words) ? mark + words : `${mark}(${words})`,
    );
  }

  return text.replace(/&[^;]*;|./g, (sign) => signs[PLAIN.indexOf(sign)] ?? sign);
}

/**
 * @param {string} xml
 * @param {Styles} styles
 */
function respellOffice(xml, styles) {
  return xml.replace(RUN, (run) => {
    const signs = signsOf(run, styles);
    const hyphened = run.replaceAll('<w:noBreakHyphen/>', '<w:t>-</w:t>');
    return signs ? hyphened.replace(TEXT, (text) => respellXml(text, signs)) : hyphened;
  });
}

/**
 * @param {string} xml
 * @param {Styles} styles
 */
function respellOpenDocument(xml, styles) {
  const all = new Map([...styles, ...stylesIn(xml)]);

  return xml.replace(
    SPAN,
    (_, tag, style, text) => tag + respellXml(text, signsOf(all.get(style) ?? '', all)),
  );
}

/**
 * @param {Buffer} bytes a document that is known to unpack to a bounded size
 * @returns {Buffer | undefined} a copy, if there was anything to change
 */
export function withNotationAsText(bytes) {
  const zip = CFB.read(bytes, { type: 'buffer' });
  /** @type {string[]} */
  const paths = zip.FullPaths;
  const named = zip.FileIndex[paths.findIndex((path) => STYLES_PART.test(path))];
  const styles = stylesIn(named ? Buffer.from(named.content).toString() : '');
  let changed = false;

  for (const [index, part] of zip.FileIndex.entries()) {
    const isOffice = OFFICE_PART.test(zip.FullPaths[index]);
    if (!isOffice && part.name !== 'content.xml') continue;

    const xml = Buffer.from(part.content).toString();
    const respelt = isOffice ? respellOffice(xml, styles) : respellOpenDocument(xml, styles);
    if (respelt === xml) continue;

    part.content = Buffer.from(respelt);
    part.size = part.content.length;
    changed = true;
  }

  return changed ? Buffer.from(CFB.write(zip, { fileType: 'zip', type: 'buffer' })) : undefined;
}
