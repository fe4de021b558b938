// A workbook's cell as it is shown. SheetJS's own text will not do: it gives up
// on formats as common as dd.mm.yyyy, and rounds 2.675 to 2.67.

import { format, isDateFormat } from 'numfmt';

// Excel shows its default dates in the reader's own way, and 3/4/26 could be either month.
const DEFAULT_DATES = new Map([
  ['m/d/yy', 'yyyy-mm-dd'],
  ['m/d/yy h:mm', 'yyyy-mm-dd hh:mm'],
]);

const FULL_DATE = 'yyyy-mm-dd hh:mm:ss';

// numfmt knows only the Gregorian calendar, and would give a wrong year for an era.
const ERA = /g+e|\[\$-[\da-f]*[2-9a-f][\da-f]{4}\]/i;

const DURATION = /\[(h+|m+|s+)\]/i;
const LITERALS = /"[^"]*"|\\./g;
const DATE_PARTS = /yy|dd/i;
const COUNTRY = /(\[\$[^\]-]+)-[^\]]*\]/g;

const DAYS_FROM_1900_TO_1904 = 1462;

// Excel keeps 15 digits. In a narrow column it shows fewer, which would spoil a barcode.
/** @param {number} value */
const plain = (value) => String(Number(value.toPrecision(15)));

/**
 * @param {number} value
 * @param {string} pattern
 */
function amount(value, pattern) {
  // Excel takes no separators from a currency's country, and 1.234 must mean one thing in a sheet.
  const neutral = pattern.replace(COUNTRY, '$1]');
  const text = format(neutral, value);

  // Some formats show a loss only by its colour.
  const looksPositive = value < 0 && text.trim() === format(neutral, -value).trim();
  return looksPositive && /[1-9]/.test(text) ? `-${text.trim()}` : text;
}

/**
 * @param {number} value
 * @param {string} pattern
 * @param {boolean} from1904
 */
function formatted(value, pattern, from1904) {
  if (pattern === 'General') return plain(value);

  const codes = pattern.replace(LITERALS, '');
  const isDuration = DURATION.test(codes);
  const isDate = !isDuration && (isDateFormat(pattern) || DATE_PARTS.test(codes));
  const days = from1904 ? value + DAYS_FROM_1900_TO_1904 : value;

  try {
    if (isDuration) return (value < 0 ? '-' : '') + format(pattern, Math.abs(value));
    if (!isDate) return amount(value, pattern);
    if (!ERA.test(codes)) return format(DEFAULT_DATES.get(pattern) ?? pattern, days);
  } catch {
    // Programs write formats that Excel itself would not take.
  }

  return isDate ? format(FULL_DATE, days) : plain(value);
}

/**
 * @param {import('@e965/xlsx').CellObject} cell
 * @param {boolean} from1904 whether the workbook counts its days from 1904
 */
export function shown(cell, from1904) {
  // A workbook that a program wrote has formulas that were never calculated.
  if (cell.t === 'z') return cell.f ? `=${cell.f}` : '';

  if (cell.t === 'n' && Number.isFinite(cell.v) && typeof cell.z === 'string') {
    return formatted(Number(cell.v), cell.z, from1904);
  }

  return cell.w ?? String(cell.v ?? '');
}
