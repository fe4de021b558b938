// A file of a turn. It is fetched by script, since a link cannot carry a key.

import { attempt, icon } from './controls.js';
import { h } from './dom.js';
import { size } from './format.js';

const PREVIEWED = /^image\/(png|jpeg|gif|webp|svg\+xml)$/;
const MAX_PREVIEW_BYTES = 5e6;

/**
 * @param {{name: string, size: number, media_type?: string}} file
 * @param {() => Promise<Blob>} load
 */
export function fileCard(file, load) {
  const problem = h('p', { className: 'error', role: 'alert' });
  const onclick = () => attempt(problem, async () => save(await load(), file.name));
  const button = h(
    'button',
    { type: 'button', className: 'button', ariaLabel: `Download ${file.name}`, onclick },
    icon('file'),
    h('span', 'file-name', file.name),
    h('span', 'figures', size(file.size)),
  );
  const node = h('div', 'file', button, problem);
  const type = file.media_type ?? '';

  if (PREVIEWED.test(type) && file.size <= MAX_PREVIEW_BYTES) {
    attempt(problem, async () => {
      const src = await dataUrl(new Blob([await load()], { type }));
      node.prepend(h('img', { src, alt: file.name }));
    });
  }
  return node;
}

/**
 * Not a blob: URL, which has our origin: an SVG opened from one could run its script there.
 * @param {Blob} blob
 * @returns {Promise<string>}
 */
function dataUrl(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

/**
 * @param {Blob} blob
 * @param {string} name
 */
function save(blob, name) {
  const href = URL.createObjectURL(new Blob([blob], { type: 'application/octet-stream' }));
  h('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
