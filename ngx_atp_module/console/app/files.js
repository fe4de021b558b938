// A file of a turn. It is fetched by script, since a link cannot carry a key.

import { attempt, icon, openDialog } from './controls.js';
import { h } from './dom.js';
import { size } from './format.js';

/** By the end of a name, for an attachment, whose type a turn does not tell. */
const PICTURES = new Map([
  ['png', 'image/png'],
  ['jpg', 'image/jpeg'],
  ['jpeg', 'image/jpeg'],
  ['gif', 'image/gif'],
  ['webp', 'image/webp'],
  ['svg', 'image/svg+xml'],
]);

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
  const type = file.media_type ?? PICTURES.get(file.name.toLowerCase().split('.').at(-1) ?? '');

  if (type && [...PICTURES.values()].includes(type)) {
    const show = async () => {
      const src = await dataUrl(new Blob([await load()], { type }));
      const picture = h('img', { src, alt: file.name });
      // a file that only has a picture's name stays a file
      picture.onload = () => node.prepend(thumbnail(picture));
    };
    onceInSight(node, () => attempt(problem, show));
  }
  return node;
}

/**
 * A long chat may hold more pictures than a phone should fetch.
 * @param {Element} node
 * @param {() => void} act
 */
function onceInSight(node, act) {
  const observer = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    act();
  });
  observer.observe(node);
}

/** @param {HTMLImageElement} picture */
function thumbnail(picture) {
  const label = `Enlarge ${picture.alt}`;
  const onclick = () => enlarge(picture);
  return h(
    'button',
    { type: 'button', className: 'thumbnail', ariaLabel: label, onclick },
    picture,
  );
}

/** @param {HTMLImageElement} picture */
function enlarge({ src, alt }) {
  const frame = h('div', { className: 'enlarged', tabIndex: 0 }, h('img', { src, alt }));
  const actual = h('input', { type: 'checkbox' });

  actual.onchange = () => frame.classList.toggle('actual', actual.checked);
  openDialog(alt, frame, h('label', 'check', actual, 'Actual size'));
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
export function save(blob, name) {
  const href = URL.createObjectURL(new Blob([blob], { type: 'application/octet-stream' }));
  h('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
