// The pool has checked the arguments against the schema in SKILL.md.

import { writeFileSync } from 'node:fs';
import { json } from 'node:stream/consumers';

/** @typedef {{label: string, value: number}} Bar */

const WIDTH = 800;
const LABELS = 230;
const PLOT = 460;
const TOP = 50;
const ROW = 28;

/** @param {string} text */
function escapeXml(text) {
  return text.replace(/\p{Cc}/gu, ' ').replace(/[&<>]/g, (c) => `&#${c.charCodeAt(0)};`);
}

/** @param {number} value */
function format(value) {
  return value.toLocaleString('en-US', { maximumSignificantDigits: 15 });
}

/**
 * @param {string} title
 * @param {Bar[]} bars
 */
function draw(title, bars) {
  const values = bars.map((bar) => bar.value);
  const low = Math.min(0, ...values);
  const scale = PLOT / (Math.max(0, ...values) - low || 1);

  const rows = bars.map(({ label, value }, row) => {
    const x = LABELS + (Math.min(0, value) - low) * scale;
    const width = Math.abs(value) * scale;
    return `<g transform="translate(0 ${TOP + row * ROW})">
<text x="${LABELS - 8}" y="15" text-anchor="end">${escapeXml(label)}</text>
<rect x="${x}" width="${width}" height="20" fill="${value < 0 ? '#c2410c' : '#2563eb'}"/>
<text x="${x + width + 6}" y="15">${format(value)}</text>
</g>`;
  });

  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" \
height="${TOP + bars.length * ROW + 10}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="white"/>
<text x="${WIDTH / 2}" y="28" text-anchor="middle" font-size="17">${escapeXml(title)}</text>
${rows.join('\n')}
</svg>
`;
}

const { title, bars } = /** @type {{title: string, bars: Bar[]}} */ (await json(process.stdin));
const total = bars.reduce((sum, bar) => sum + bar.value, 0);

writeFileSync('chart.svg', draw(title, bars));
console.log(`Drew chart.svg. Total ${format(total)}, mean ${format(total / bars.length)}.`);
