// The list of chats. On a narrow screen it is a drawer.

import { byId, h, setChildren, setText, viewOf } from './dom.js';

/** @typedef {import('../atp.js').ChatInfo} ChatInfo */

const DAY = 86400000;

/** @param {ChatInfo | undefined} chat */
export function titleOf(chat) {
  return chat?.title ?? 'New chat';
}

export class Sidebar {
  #client;
  #onChange;
  #search = byId('search', HTMLInputElement);
  /** @type {Map<string, ChatInfo>} */
  #chats = new Map();
  /** Links by chat id, and headings by their text. @type {Map<string, HTMLElement>} */
  #nodes = new Map();
  #current = '';
  #edits = 0;

  /**
   * @param {import('../atp.js').Client} client
   * @param {() => void} onChange
   */
  constructor(client, onChange) {
    this.#client = client;
    this.#onChange = onChange;
    this.#search.oninput = () => this.#draw();

    byId('menu').onclick = () => this.search();
    byId('scrim').onclick = () => this.closeDrawer();
    byId('chats').onclick = () => this.closeDrawer();
    matchMedia('(width < 52rem)').onchange = () => this.closeDrawer();
  }

  get current() {
    return this.#chats.get(this.#current);
  }

  /** @param {string} id */
  select(id) {
    this.#current = id;
    this.#draw();
  }

  async refresh() {
    const edits = ++this.#edits;
    const chats = await this.#client.chats();
    if (edits !== this.#edits) return; // something newer is known

    this.#chats = new Map(chats.map((chat) => [chat.id, chat]));
    this.#draw();
  }

  /**
   * @param {string} id
   * @param {Partial<ChatInfo>} changes
   */
  async change(id, changes) {
    const chat = this.#chats.get(id);
    if (!chat) return this.refresh();

    this.#edits++;
    Object.assign(chat, changes);
    this.#draw();
  }

  search() {
    const drawer = byId('menu').offsetParent !== null;
    this.#setDrawer(drawer);
    // on a touch screen, focus in the search box would raise the keyboard over the list
    (matchMedia('(hover: hover)').matches ? this.#search : byId('new-chat')).focus();
  }

  closeDrawer() {
    if (!byId('main').inert) return;
    this.#setDrawer(false);
    byId('menu').focus();
  }

  /** @param {boolean} open */
  #setDrawer(open) {
    byId('app').classList.toggle('drawer-open', open);
    byId('menu').ariaExpanded = String(open);
    byId('main').inert = open;
  }

  #draw() {
    const wanted = this.#search.value.trim().toLowerCase();
    const chats = [...this.#chats.values()]
      .filter((chat) => titleOf(chat).toLowerCase().includes(wanted))
      .sort((a, b) => Date.parse(b.updated_at) - Date.parse(a.updated_at));
    /** @param {string} text */
    const heading = (text) => viewOf(this.#nodes, text, () => h('h2', 'label', text));
    const nodes = new Set(chats.length ? [] : [heading(wanted ? 'No match' : 'No chats yet')]);

    for (const chat of chats) {
      const link = viewOf(this.#nodes, chat.id, () => h('a', { href: `#${chat.id}` }));
      setText(link, titleOf(chat));
      link.title = titleOf(chat);
      link.ariaCurrent = chat.id === this.#current ? 'page' : null;
      nodes.add(heading(periodOf(chat))).add(link);
    }
    setChildren(byId('chats'), [...nodes]);
    this.#onChange();
  }
}

/** @param {ChatInfo} chat */
function periodOf(chat) {
  const days = (new Date().setHours(0, 0, 0, 0) - Date.parse(chat.updated_at)) / DAY;
  if (days <= 0) return 'Today';
  if (days <= 1) return 'Yesterday';
  return days <= 7 ? 'Previous 7 days' : 'Earlier';
}
