// Values as a person reads them.

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
const cents = new Intl.NumberFormat('en', { style: 'currency', currency: 'USD' });
const crumbs = new Intl.NumberFormat('en', {
  style: 'currency',
  currency: 'USD',
  maximumSignificantDigits: 2,
});
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: 'short' });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });

/** @param {number} count */
export function tokens(count) {
  return `${compact.format(count)} tokens`;
}

/** @param {number | null} usd Null if a model has no price. */
export function cost(usd) {
  if (!usd) return '';
  return (usd < 0.1 ? crumbs : cents).format(usd);
}

/** @param {import('../atp.js').Usage} usage */
export function spending(usage) {
  const count = usage.input_tokens + usage.output_tokens;
  return dotted(count > 0 && tokens(count), cost(usage.cost_usd));
}

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${(ms / 1000).toFixed(1)} s`;
  return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${Math.round(bytes / 1000)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** @param {string} timestamp */
export function time(timestamp) {
  return clock.format(new Date(timestamp));
}

/** @param {string} timestamp */
export function dateAndTime(timestamp) {
  return calendar.format(new Date(timestamp));
}

/** @param {(string | false | null | undefined)[]} parts */
export function dotted(...parts) {
  return parts.filter(Boolean).join(' · ');
}

/** @param {unknown} value */
export function pretty(value) {
  return typeof value === 'string' ? value : JSON.stringify(value, null, 2);
}
