// Markdown as models write it. Where the standard would swallow what they mean as text, it stays.

import { Marked, Tokenizer } from '../../vendor/marked/index.js';

/** @typedef {import('../../vendor/marked/index.js').TokenizerAndRendererExtension} Extension */

/** A formula on lines of its own. As in TeX, it has no blank line. */
const FORMULA_BLOCK = new RegExp(
  String.raw` {0,3}(?:\$\$(TEX)\$\$|\\\[(TEX)\\\]|(\\begin\{([a-zA-Z]+\*?)\}TEX\\end\{\4\})) *(?:\n|$)`.replaceAll(
    'TEX',
    () => String.raw`(?:(?!\n *\n|\$\$|\\\])(?:\\[^]|[^\\])){1,4000}?`,
  ),
  'y',
);

/** Formulas within a line. The rules for dollars leave "$5 and $10" and "$HOME/$USER" alone. */
const FORMULAS = [
  { pattern: /^\\\(([\s\S]{1,2000}?)\\\)/, display: false },
  // without a sign of mathematics, it is a pair of escaped brackets
  { pattern: /^\\\[(?=[^\]]{0,200}[\\^_=+<>][^\]])([\s\S]{1,2000}?)\\\]/, display: true },
  { pattern: /^\$\$(?![),.;/])([^$`]{1,2000})\$\$(?![$\w])/, display: true },
  { pattern: /^\$(?![\s),;/])((?:\\.|[^$`\\\n]){1,500})(?<![\s(*/-])\$(?![$\w{])/, display: false },
  { pattern: /^\$([^\s$`][^$`\n]{0,500}[\^_][*-])\$(?![$\w{])/, display: false },
];

/** What lies between the dollars of "$5 a month, or 50$". */
const PRICE = /^\$\d[^\\^_={]*\s\p{L}{2}[^\\^_={]*$/u;

/** @param {string} raw */
function literal(raw) {
  return /** @type {any} */ ({ type: 'text', raw, text: raw });
}

/** @param {string} text */
function escaped(text) {
  return text.replace(/[&<>"]/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

/**
 * It holds the formula's source, which stands until it is typeset, or if it cannot be.
 * @param {Record<string, any>} token
 */
function formulaHtml({ text, display }) {
  return `<span class="formula${display ? ' display' : ''}">${escaped(text.trim())}</span>`;
}

/**
 * @param {string} source
 * @param {number} index
 */
function formulaBlockAt(source, index) {
  FORMULA_BLOCK.lastIndex = index;
  return FORMULA_BLOCK.exec(source);
}

/**
 * Where a formula or a footnote ends the paragraph that the source starts with.
 * @param {string} source
 */
function interruption(source) {
  for (const { index, 0: start } of source.matchAll(/\n(?=\n)|\n(?= {0,3}[$\\])|\n\[\^\S+\]:/g)) {
    if (source[index + 1] === '\n') break;
    if (start.length > 1 || formulaBlockAt(source, index + 1)) return index;
  }
  return undefined;
}

/** @type {Extension} */
const formulaBlock = {
  name: 'formulaBlock',
  level: 'block',
  start: interruption,
  tokenizer(source) {
    const match = formulaBlockAt(source, 0);
    if (!match) return undefined;
    return { type: 'formulaBlock', raw: match[0], text: match[1] ?? match[2] ?? match[3] };
  },
  renderer: ({ text }) => `<p>${formulaHtml({ text, display: true })}</p>`,
};

/** @type {Extension} */
const formula = {
  name: 'formula',
  level: 'inline',
  start: (source) => source.indexOf('$'),
  tokenizer(source, before) {
    // as in "US$5"
    if (source[0] === '$' && /[\w$]/.test(before.at(-1)?.raw.at(-1) ?? '')) return undefined;

    for (const { pattern, display } of FORMULAS) {
      const [raw, text] = pattern.exec(source) ?? [];
      if (raw && !PRICE.test(raw)) return { type: 'formula', raw, text, display };
    }
    return undefined;
  },
  renderer: formulaHtml,
};

/** It stays where it was written, since the page's address names the chat. @type {Extension} */
const footnote = {
  name: 'footnote',
  level: 'block',
  tokenizer(source) {
    const match = /^ {0,3}\[\^([^\]\s]{1,50})\]: *(.*(?:\n {2,}\S.*)*)\n?/.exec(source);
    if (!match) return undefined;
    const [raw, label, text] = match;
    return { type: 'footnote', raw, label, tokens: this.lexer.inline(text.replace(/\n +/g, ' ')) };
  },
  renderer({ label, tokens = [] }) {
    const text = this.parser.parseInline(tokens);
    return `<p class="footnote"><sup>[${escaped(label)}]</sup> ${text}</p>`;
  },
};

/** @type {Extension} */
const footnoteMark = {
  name: 'footnoteMark',
  level: 'inline',
  tokenizer(source, before) {
    const [raw, label] = /^\[\^([\p{L}\d][\p{L}\d_-]{0,49})\](?![(*+])/u.exec(source) ?? [];
    if (!raw) return undefined;

    // a name that follows no word, as in "/[^abc]/", is a regular expression
    const attached = /[\p{L}\p{N}.,;:!?"”*\]]/u.test(before.at(-1)?.raw.at(-1) ?? '');
    return attached || /^\d+$/.test(label) ? { type: 'footnoteMark', raw, label } : undefined;
  },
  renderer: ({ label }) => `<sup>[${escaped(label)}]</sup>`,
};

// A tokenizer that returns false leaves the source to marked's own.
export const marked = new Marked({
  breaks: true,
  extensions: [formulaBlock, formula, footnote, footnoteMark],
  tokenizer: {
    // HTML is shown as it was written, but for <br>, the only way to break a line in a table
    html: () => undefined,
    tag(source) {
      const raw = /^<br ?\/?>/i.exec(source)?.[0];
      return raw ? /** @type {any} */ ({ type: 'br', raw }) : undefined;
    },
    // one tilde means "about", or a range
    del: (source) => (source.startsWith('~~') ? false : undefined),
    emStrong(source, _, before = '') {
      // products, powers, and Python's special names
      const operator = /[a-zA-Z\d)\]]/.test(before) && /^\*(?=[\w(])|^\*\*(?=[\d(])/.exec(source);
      const raw = (operator || /^__[a-z][a-z_]*__/.exec(source))?.[0];
      return raw ? literal(raw) : false;
    },
    // a lone "=" or "-" in a formula underlines no heading
    lheading(source) {
      const heading = Tokenizer.prototype.lheading.call(this, source);
      if (!heading) return undefined;
      return (interruption(source) ?? Infinity) < heading.raw.length - 1 ? undefined : heading;
    },
  },
  renderer: {
    image(token) {
      const text = `Image: ${token.text || token.href}`;
      return this.link({ ...token, type: 'link', tokens: [literal(text)] });
    },
    // models list their sources so, whether or not a link refers to them
    def({ tag, href, title }) {
      const link = `<a href="${escaped(href)}">${escaped(href)}</a>`;
      return `<p class="footnote">[${escaped(tag)}]: ${link} ${escaped(title ?? '')}</p>`;
    },
  },
});
