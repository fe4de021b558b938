// Markdown from a model, drawn as it streams in. It can run no script and load nothing.

import DOMPurify from '../vendor/dompurify/index.js';
import { copyButton } from './controls.js';
import { h } from './dom.js';
import { highlight, typeset } from './markdown/libraries.js';
import { marked } from './markdown/syntax.js';

/** More text can change only the last block, or join it to the one before. */
const OPEN_BLOCKS = 2;

/** Open blocks that are longer than this are parsed again only after growing by an eighth. */
const LONG = 4096;

const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/u;

const ALLOWED = {
  ALLOWED_TAGS: [
    ...['p', 'br', 'hr', 'h1', 'h2', 'h3', 'h4', 'h5', 'h6', 'blockquote', 'pre', 'code'],
    ...['a', 'em', 'strong', 'del', 'sup', 'span', 'ul', 'ol', 'li', 'input'],
    ...['table', 'thead', 'tbody', 'tr', 'th', 'td'],
  ],
  ALLOWED_ATTR: ['href', 'title', 'class', 'start', 'align', 'type', 'checked', 'disabled'],
  ADD_URI_SAFE_ATTR: ['start', 'align', 'type'],
  ALLOWED_URI_REGEXP: /^(?:https?:\/\/|mailto:)/i,
  ALLOW_DATA_ATTR: false,
  ALLOW_ARIA_ATTR: false,
  RETURN_DOM_FRAGMENT: /** @type {const} */ (true),
};

/** @param {import('../vendor/marked/index.js').Token[]} tokens */
function render(tokens) {
  const page = /** @type {DocumentFragment} */ (DOMPurify.sanitize(marked.parser(tokens), ALLOWED));

  for (const link of page.querySelectorAll('a')) {
    // the title is where it really leads
    Object.assign(link, { target: '_blank', rel: 'noopener noreferrer', title: link.href });
  }
  for (const box of page.querySelectorAll('input')) box.ariaLabel = 'Done';
  for (const block of page.querySelectorAll('pre')) frameCode(block);
  for (const table of page.querySelectorAll('table')) {
    const frame = h('div', { className: 'framed-table', tabIndex: 0 });
    table.replaceWith(frame);
    frame.append(table);
  }
  for (const block of page.children) {
    if (runsRightToLeft(block)) block.setAttribute('dir', 'rtl');
  }
  for (const formula of page.querySelectorAll('span')) {
    if (!formula.matches('.formula')) continue;
    if (formula.matches('.display')) formula.tabIndex = 0;
    typeset(formula);
  }
  return [...page.children];
}

/** @param {HTMLPreElement} block */
function frameCode(block) {
  const code = block.querySelector('[class^="language-"]');
  const language = h('span', 'hint', code?.className.slice('language-'.length));
  const copy = copyButton('Copy code', () => block.textContent);
  const frame = h('div', 'framed-pre', h('div', 'code-bar', language, copy));

  block.replaceWith(frame);
  frame.append(block);
  // whatever scrolls sideways takes the focus, so that the arrow keys can scroll it
  block.tabIndex = 0;
  if (code) highlight(code);
}

/**
 * By most of its first words. The browser goes by the first letter, which is often a Latin name's.
 * @param {Element} block
 */
function runsRightToLeft(block) {
  if (block.matches('.framed-pre')) return false;
  const words = block.textContent.slice(0, 400).match(/[\p{L}\p{M}]{2,}/gu) ?? [];
  const count = words.filter((word) => RIGHT_TO_LEFT.test(word)).length;

  // a third is enough after a first word of such a script, since code and addresses count too
  return count * (RIGHT_TO_LEFT.test(words[0] ?? '') ? 3 : 2) > words.length;
}

/**
 * A block is parsed only until later ones settle it, and a long block at
 * lengths that grow geometrically, so the cost is linear in the text.
 */
export class MarkdownView {
  node = h('div', 'markdown');
  #text = '';
  #final = false;
  /** The source after the settled blocks, its length when last parsed, and its elements. */
  #open = '';
  #parsed = 0;
  /** @type {Element[]} */
  #openNodes = [];

  /**
   * @param {string} text
   * @param {boolean} [final] Whether no more is to come.
   */
  update(text, final = true) {
    if (text === this.#text && final === this.#final) return;
    if (this.#final || !text.startsWith(this.#text)) this.#clear();

    try {
      if (final) this.#drawWhole(text);
      else this.#append(text.slice(this.#text.length));
    } catch {
      // the parser recurses, and overflows on thousands of nested quotes
      this.#clear();
      this.#open = text;
      this.#parsed = text.length;
      this.#openNodes = [this.node.appendChild(h('p', 'verbatim', text))];
    }
    this.#text = text;
    this.#final = final;
  }

  #clear() {
    this.node.replaceChildren();
    this.#text = '';
    this.#open = '';
    this.#parsed = 0;
    this.#openNodes = [];
  }

  /**
   * Only the whole text resolves reference links. Blocks that were right stay, and stay selected.
   * @param {string} text
   */
  #drawWhole(text) {
    const shown = [...this.node.children];
    const blocks = render(marked.lexer(text));

    blocks.forEach((block, index) => {
      if (!shown[index]) this.node.append(block);
      else if (!shown[index].isEqualNode(block)) shown[index].replaceWith(block);
    });
    for (const extra of shown.slice(blocks.length)) extra.remove();
  }

  /** @param {string} delta */
  #append(delta) {
    this.#open += delta;

    if (this.#parsed > LONG && this.#open.length < (this.#parsed * 9) / 8) {
      let end = /** @type {Element} */ (this.node);
      while (end.lastElementChild?.matches('div, pre, pre > code, p, blockquote, ul, ol, li')) {
        end = end.lastElementChild;
      }
      end.append(delta);
    } else {
      this.#parseOpen();
    }
  }

  #parseOpen() {
    const source = this.#open.replaceAll('\r\n', '\n');
    const tokens = marked.lexer(source);
    const starts = tokens.flatMap((token, index) => (token.type === 'space' ? [] : index));

    let settled = tokens.slice(0, starts.at(-OPEN_BLOCKS) ?? 0);
    // marked rewrites the source of a few blocks; then there is no telling where they end
    if (!source.startsWith(sourceOf(settled))) settled = [];

    for (const node of this.#openNodes) node.remove();
    if (settled.length) this.node.append(...render(settled));

    this.#openNodes = render(tokens.slice(settled.length));
    this.node.append(...this.#openNodes);
    this.#open = source.slice(sourceOf(settled).length);
    this.#parsed = this.#open.length;
  }
}

/** @param {{raw: string}[]} tokens */
function sourceOf(tokens) {
  return tokens.map((token) => token.raw).join('');
}
