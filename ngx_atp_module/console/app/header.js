// The open chat's title, on the page and on its tab, and what can be done to the chat as a whole.

import { actionForm, confirmDialog, openDialog } from './controls.js';
import { byId, h, setText } from './dom.js';
import { save } from './files.js';
import { titleOf } from './sidebar/chats.js';

/** @typedef {import('../atp.js').Chat} Chat */

export class Header {
  #chats;
  #onDelete;
  /** @type {Chat | null} */
  #chat = null;
  #heading = '';

  /**
   * @param {import('./sidebar/chats.js').ChatList} chats
   * @param {(chat: Chat) => void} onDelete
   */
  constructor(chats, onDelete) {
    this.#chats = chats;
    this.#onDelete = onDelete;
    chats.addEventListener('change', () => this.#draw());

    this.#offer('rename', (chat) => this.#rename(chat));
    this.#offer('export', (chat) => this.#export(chat));
    this.#offer('delete', (chat) => this.#delete(chat));
  }

  /**
   * @param {Chat | null} chat
   * @param {string} [heading] In place of a title.
   */
  open(chat, heading = '') {
    this.#chat = chat;
    this.#heading = heading;
    byId('chat-tools').hidden = !chat;
    this.#draw();
  }

  /**
   * @param {string} id A button's.
   * @param {(chat: Chat) => void} action
   */
  #offer(id, action) {
    byId(id).onclick = () => {
      byId('chat-actions').togglePopover(false);
      if (this.#chat) action(this.#chat);
    };
  }

  #draw() {
    if (byId('app').hidden) return;

    const title = this.#heading || titleOf(this.#chats.get(this.#chat?.id ?? ''));
    const { waiting } = this.#chats;
    const elsewhere = waiting.some(({ id }) => id !== this.#chat?.id);

    setText(byId('title'), title);
    document.title = `${waiting.length ? `(${waiting.length} waiting) ` : ''}${title} · ATP Console`;
    byId('menu').classList.toggle('marked', elsewhere);
    byId('menu').title = elsewhere ? 'Another chat is waiting for you' : 'Show chats';
  }

  /** @param {Chat} chat */
  #rename(chat) {
    const value = this.#chats.get(chat.id)?.title ?? '';
    const field = h('input', { value, maxLength: 255, required: true, dir: 'auto' });

    confirmDialog('Rename chat', h('label', 'field', 'Title', field), {
      label: 'Rename',
      run: async () => {
        const title = field.value.trim();
        if (!title) throw new Error('A title cannot be blank.');
        await chat.rename(title);
        this.#chats.change(chat.id, { title });
      },
    });
    field.select();
  }

  /** @param {Chat} chat */
  #export(chat) {
    const name = titleOf(this.#chats.get(chat.id));
    /**
     * @param {string} label
     * @param {'markdown' | 'json'} format
     * @param {string} extension
     */
    const choice = (label, format, extension) => ({
      label,
      async run() {
        save(await chat.export(format), `${name}.${extension}`);
        dialog.close();
      },
    });
    const text = 'Markdown is for reading. JSON also has the members, tools and costs.';
    const form = actionForm(
      [h('p', {}, text)],
      choice('Markdown', 'markdown', 'md'),
      choice('JSON', 'json', 'json'),
    );
    const dialog = openDialog('Export chat', form);
  }

  /** @param {Chat} chat */
  #delete(chat) {
    const warning = `“${titleOf(this.#chats.get(chat.id))}” and its files will be gone for good.`;

    confirmDialog('Delete this chat?', h('p', {}, warning), {
      label: 'Delete',
      className: 'danger',
      run: () => chat.delete().then(() => this.#onDelete(chat)),
    });
  }
}
