// The workspace's text files, which the user and the agents share: to browse, edit and delete.

import { actionForm, attempt, confirmDialog, icon } from '../controls.js';
import { h } from '../dom.js';
import { save } from '../files.js';
import { dateAndTime, dotted, size } from '../format.js';

/**
 * @typedef {object} Entry
 * @property {string} path
 * @property {string} name
 * @property {'file' | 'directory'} type
 * @property {number} size
 * @property {string | null} modified_at
 * @property {string} [content]
 * @property {Entry[]} [entries]
 */

const FILES = '/workspaces/default/files';

/**
 * Edits that are not saved, with the content that they began from. They outlast the dialog.
 * @type {Map<string, {base: string, text: string}>}
 */
const edits = new Map();

/** @param {import('./pages.js').Context} context */
export async function drawWorkspace({ client }) {
  const browser = new FileBrowser(client);
  await browser.open('');
  return [browser.node];
}

class FileBrowser {
  #client;
  #problem = h('p', { className: 'error', role: 'alert' });
  #trail = h('div', { className: 'trail', role: 'group', ariaLabel: 'Path', tabIndex: -1 });
  node = h('div', 'fields');

  /** @param {import('../../atp.js').Client} client */
  constructor(client) {
    this.#client = client;
  }

  /** @param {string} path Of a file or a folder. */
  async open(path) {
    const entry = await this.#read(path);
    this.#show(path, entry.type === 'file' ? [this.#editor(entry)] : this.#folder(path, entry));
  }

  /**
   * @param {string} path
   * @returns {Promise<Entry>}
   */
  async #read(path) {
    return (await this.#client.request('GET', FILES + query(path))).data;
  }

  /**
   * @param {string} path
   * @param {Element[]} content
   */
  #show(path, content) {
    const names = path.split('/').filter(Boolean);
    const steps = ['Workspace', ...names].map((name, depth) =>
      depth === names.length
        ? h('strong', {}, name)
        : this.#opener(names.slice(0, depth).join('/'), name),
    );

    this.#trail.replaceChildren(...steps.flatMap((step) => [' / ', step]).slice(1));
    this.node.replaceChildren(this.#trail, this.#problem, ...content);
    this.#trail.focus();
  }

  /**
   * @param {string} path
   * @param {import('../dom.js').Child[]} content
   */
  #opener(path, ...content) {
    const onclick = () => attempt(this.#problem, () => this.open(path));
    return h('button', { type: 'button', className: 'button quiet', onclick }, ...content);
  }

  /**
   * @param {string} path
   * @param {Entry} folder
   */
  #folder(path, { entries = [] }) {
    const rows = entries.map((entry) => {
      const isFile = entry.type === 'file';
      const name = h('span', 'file-name', isFile ? entry.name : `${entry.name}/`);
      const figures = isFile && h('span', 'figures', size(entry.size));
      return h('li', {}, this.#opener(entry.path, icon(isFile ? 'file' : 'folder'), name, figures));
    });
    const add = h('button', { type: 'button', className: 'button' }, icon('plus'), 'New file');
    add.onclick = () => this.#show(`${path}/New file`, [this.#creator(path)]);

    return [
      rows.length
        ? h('ul', 'entries', ...rows)
        : h('p', 'muted', 'No files yet. What you or a team write here, all your chats can read.'),
      h('div', 'actions', add),
    ];
  }

  /** @param {string} folder */
  #creator(folder) {
    const name = h('input', { required: true, placeholder: 'notes.md' });
    const box = contentBox();
    const run = async () => {
      const body = { path: `${folder}/${name.value.trim()}`, content: box.value };
      await this.open((await this.#client.request('POST', FILES, { body })).data.path);
    };

    return actionForm([h('label', 'field', 'Name', name), h('label', 'field', 'Content', box)], {
      label: 'Create',
      run,
    });
  }

  /** @param {Entry} file */
  #editor(file) {
    const { path, content = '', modified_at } = file;
    const edit = edits.get(path) ?? { base: content, text: content };
    const box = contentBox();
    const saved = dotted(size(file.size), modified_at && `changed ${dateAndTime(modified_at)}`);
    const status = h('p', { className: 'figures', role: 'status' });

    status.textContent = edits.has(path) ? 'Not saved' : saved;
    box.value = edit.text;
    box.oninput = () => {
      // a text box turns every line's end into LF
      edit.text = content.includes('\r\n') ? box.value.replaceAll('\n', '\r\n') : box.value;
      edits.set(path, edit);
      status.textContent = 'Not saved';
    };

    const store = async () => {
      const { content: current = '' } = await this.#read(path);
      if (current !== edit.base) {
        edit.base = current;
        throw new Error('The file has changed since you opened it. Save again to replace it.');
      }
      const { text } = edit;
      await this.#client.request('PUT', FILES, { body: { path, content: text } });
      edit.base = text;
      if (edit.text !== text) return;
      edits.delete(path);
      status.textContent = 'Saved';
    };
    const revert = () => {
      edits.delete(path);
      return this.open(path);
    };

    return actionForm(
      [h('label', 'field', 'Content', box), status],
      { label: 'Save', run: store },
      { label: 'Revert', run: revert },
      { label: 'Download', run: () => this.#download(file) },
      { label: 'Delete…', run: async () => this.#confirmDeletion(file) },
    );
  }

  /** @param {Entry} file */
  async #download({ path, name }) {
    const response = await this.#client.fetch('GET', `${FILES}/download${query(path)}`);
    save(await response.blob(), name);
  }

  /** @param {Entry} file */
  #confirmDeletion({ path, name }) {
    const run = async () => {
      await this.#client.request('DELETE', FILES + query(path));
      edits.delete(path);
      // a folder goes with its last file
      await this.open(path.slice(0, -name.length).replace(/\/$/, '')).catch(() => this.open(''));
    };

    confirmDialog('Delete this file?', h('p', {}, `“${path}” will be gone for good.`), {
      label: 'Delete',
      className: 'danger',
      run,
    }).addEventListener('close', () => this.#trail.focus());
  }
}

function contentBox() {
  return h('textarea', { className: 'file-content', required: true, rows: 12, spellcheck: false });
}

/** @param {string} path */
function query(path) {
  return `?path=${encodeURIComponent(`/${path}`)}`;
}
