// Code is highlighted and formulas are typeset by libraries that load when they are first needed.
// Until then, or if they fail, the source stands.

import DOMPurify from '../../vendor/dompurify/index.js';
import { h } from '../dom.js';

/** A longer block would hold up the page. */
const MAX_HIGHLIGHTED = 30000;

const COLOURS_ONLY = {
  ALLOWED_TAGS: ['span'],
  ALLOWED_ATTR: ['class'],
  RETURN_DOM_FRAGMENT: /** @type {const} */ (true),
};

/**
 * Once the library is there it is used at once, so that text that streams does not flicker.
 * @template Library
 * @param {() => Promise<Library>} load
 * @returns {(use: (library: Library) => void) => void}
 */
function onDemand(load) {
  /** @type {Promise<Library> | undefined} */
  let loading;
  /** @type {Library | undefined} */
  let library;

  return (use) => {
    if (library) return use(library);
    loading ??= load().then((loaded) => (library = loaded));
    loading.then(use, () => {
      loading = undefined;
    });
  };
}

const withHighlighter = onDemand(
  async () => (await import('../../vendor/highlight/index.js')).default,
);

const withTypesetter = onDemand(async () => {
  const [temml] = await Promise.all([
    import('../../vendor/temml/index.js'),
    addStyle('vendor/temml/index.css'),
    addFont('Temml', 'vendor/temml/Temml.woff2'),
    // many systems have no font whose brackets and roots can stretch
    addFont('STIX Two Math', 'vendor/stix/math.woff2'),
  ]);
  return temml.default;
});

/** @param {string} href */
function addStyle(href) {
  return new Promise((onload, onerror) => {
    document.head.prepend(h('link', { rel: 'stylesheet', href, onload, onerror }));
  });
}

/**
 * It is made from its bytes, since the Content-Security-Policy has no source for fonts.
 * @param {string} family
 * @param {string} url
 */
async function addFont(family, url) {
  const bytes = await (await fetch(url)).arrayBuffer();
  document.fonts.add(await new FontFace(family, bytes).load());
}

/** @param {Element} code Its class names its language. */
export function highlight(code) {
  const language = code.className.slice('language-'.length);
  if (code.textContent.length > MAX_HIGHLIGHTED) return;

  withHighlighter((highlighter) => {
    if (!highlighter.getLanguage(language)) return;
    const { value } = highlighter.highlight(code.textContent, { language });
    code.replaceChildren(/** @type {DocumentFragment} */ (DOMPurify.sanitize(value, COLOURS_ONLY)));
  });
}

/** @param {HTMLElement} formula It holds TeX. */
export function typeset(formula) {
  const source = formula.textContent;
  const displayMode = formula.matches('.display');

  withTypesetter((temml) => {
    try {
      temml.render(source, formula, { displayMode, throwOnError: true, maxSize: [20, 200] });
    } catch {
      formula.textContent = source;
    }
    // \label and \ref must not name an element of the page, or lead to another chat
    for (const node of formula.querySelectorAll('[id], [href]')) {
      node.removeAttribute('id');
      node.removeAttribute('href');
    }
  });
}
