// The dialog in which the person finds the encoding of a text file that is not UTF-8.

import { confirmDialog } from '../controls.js';
import { byId, h } from '../dom.js';

const PREVIEW_BYTES = 2000;

/** By the label that both `TextDecoder` and the server take. */
const ENCODINGS = {
  'windows-1252': 'Western European',
  'iso-8859-15': 'Western European',
  macintosh: 'Western European',
  'windows-1250': 'Central European',
  'iso-8859-2': 'Central European',
  'windows-1257': 'Baltic',
  'windows-1251': 'Cyrillic',
  'koi8-r': 'Cyrillic',
  'windows-1253': 'Greek',
  'windows-1254': 'Turkish',
  'windows-1255': 'Hebrew',
  'windows-1256': 'Arabic',
  'windows-874': 'Thai',
  'windows-1258': 'Vietnamese',
  gb18030: 'Chinese, simplified',
  big5: 'Chinese, traditional',
  shift_jis: 'Japanese',
  'euc-jp': 'Japanese',
  'euc-kr': 'Korean',
  'utf-16le': 'Unicode',
  'utf-16be': 'Unicode',
};

/**
 * @param {string} name
 * @param {Blob} file
 * @param {(labelled: Blob) => void} onChoice Gets the same bytes, with their `charset`.
 */
export async function chooseEncoding(name, file, onChoice) {
  const sample = sampleOf(new Uint8Array(await file.arrayBuffer()));
  const options = Object.entries(ENCODINGS).map(([value, script]) =>
    h('option', { value }, `${script} (${value})`),
  );
  const select = h('select', {}, ...options);
  const preview = h('pre', { tabIndex: 0, role: 'region', ariaLabel: 'Preview', dir: 'auto' });
  const content = h(
    'div',
    'fields',
    h('p', {}, `Choose the encoding in which “${name}” reads right.`),
    h('label', 'field', 'Encoding', select),
    preview,
  );

  const draw = () => {
    // as a stream, so that a character that the sample cuts in two is left out
    preview.textContent = new TextDecoder(select.value).decode(sample, { stream: true });
  };
  select.onchange = draw;
  draw();

  const dialog = confirmDialog('Choose an encoding', content, {
    label: 'Attach',
    run: async () => onChoice(new Blob([file], { type: `text/plain;charset=${select.value}` })),
  });
  // the button that opened it may have gone
  dialog.addEventListener('close', () => byId('message').focus());
}

/**
 * Encodings agree on ASCII, so the sample starts at the first line that has anything else.
 * @param {Uint8Array} bytes
 */
function sampleOf(bytes) {
  const first = Math.max(
    bytes.findIndex((byte) => byte === 0 || byte > 0x7f),
    0,
  );
  const line = bytes.lastIndexOf(0x0a, first) + 1;
  const start = first < PREVIEW_BYTES / 10 ? 0 : Math.max(line, first - PREVIEW_BYTES / 10);
  return bytes.subarray(start, start + PREVIEW_BYTES);
}
