// The list of chats, or of those that a search has found. On a narrow screen it is a drawer.

import { isUnstarted } from '../composer/unstarted.js';
import { byId, h, setChildren, setText, viewOf } from '../dom.js';
import { titleOf } from './chats.js';
import { Search } from './search.js';

/** @typedef {import('../../atp.js').FoundChat} FoundChat */

const DAY = 86400000;

export class Sidebar {
  #chats;
  #search;
  #box = byId('search', HTMLInputElement);
  #more = byId('more-chats');
  /** By their text. @type {Map<string, HTMLElement>} */
  #headings = new Map();
  /** By the chat's id. @type {Map<string, ChatLink>} */
  #links = new Map();
  #current = '';

  /**
   * @param {import('../../atp.js').Client} client
   * @param {import('./chats.js').ChatList} chats
   */
  constructor(client, chats) {
    this.#chats = chats;
    this.#search = new Search(client, () => this.#draw());
    this.#box.oninput = () => this.#search.start(this.#box.value.trim());
    this.#more.onclick = () => (this.#search.words ? this.#search.more() : chats.refresh());
    chats.addEventListener('change', () => this.#draw());

    byId('menu').onclick = () => this.search();
    byId('scrim').onclick = () => this.closeDrawer();
    byId('chats').onclick = () => this.closeDrawer();
    matchMedia('(width < 52rem)').onchange = () => this.closeDrawer();
  }

  /** @param {string} id */
  select(id) {
    this.#current = id;
    this.#draw();
  }

  search() {
    const drawer = byId('menu').offsetParent !== null;
    this.#setDrawer(drawer);
    // on a touch screen, focus in the search box would raise the keyboard over the list
    (matchMedia('(hover: hover)').matches ? this.#box : byId('new-chat')).focus();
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

  /** @returns {FoundChat[]} */
  #shown() {
    const { words, hits } = this.#search;
    const found = new Map(hits.map((hit) => [hit.id, hit]));
    const wanted = words.toLowerCase();
    const unlisted = this.#chats.status === 'loaded' ? [] : hits;

    return [...unlisted.filter(({ id }) => !this.#chats.get(id)), ...this.#chats.all]
      .filter((chat) => found.has(chat.id) || titleOf(chat).toLowerCase().includes(wanted))
      .filter((chat) => chat.title !== null || !isUnstarted(chat.id))
      .map((chat) => ({ ...found.get(chat.id), ...chat }))
      .sort((a, b) => Date.parse(b.updated_at) - Date.parse(a.updated_at));
  }

  #draw() {
    const chats = this.#shown();
    /** @type {Set<HTMLElement>} */
    const nodes = new Set();

    for (const chat of chats) {
      const period = periodOf(chat);
      const link = viewOf(this.#links, chat.id, () => new ChatLink());

      link.update(chat, chat.id === this.#current);
      nodes.add(viewOf(this.#headings, period, () => h('h2', 'label', period))).add(link.node);
    }
    setChildren(byId('chats'), [...nodes]);
    this.#drawStatus(chats.length > 0);
  }

  /** @param {boolean} any Whether a chat is shown. */
  #drawStatus(any) {
    const { words, busy, problem, hasMore } = this.#search;
    const { status } = this.#chats;
    const failed = words ? problem !== '' : status === 'failed';
    let text = '';

    if (failed) text = problem || 'Your chats could not be loaded.';
    else if (words && !any) text = busy ? 'Searching…' : 'No match';
    else if (status === 'loaded' && !any) text = 'No chats yet';

    setText(byId('chats-status'), text);
    setText(this.#more, failed ? 'Try again' : 'More results');
    this.#more.hidden = !failed && !hasMore;
  }
}

class ChatLink {
  #title = h('span', { className: 'chat-title', dir: 'auto' });
  #waiting = h('span', 'waiting');
  #snippet = h('span', { className: 'snippet', dir: 'auto' });
  node = h('a', {}, this.#title, this.#waiting, this.#snippet);

  /**
   * @param {FoundChat} chat
   * @param {boolean} current
   */
  update(chat, current) {
    setText(this.#title, titleOf(chat));
    setText(this.#waiting, chat.activity === 'waiting' ? 'Waiting for you' : '');
    setText(this.#snippet, chat.snippet === chat.title ? '' : (chat.snippet ?? ''));
    this.node.href = chat.turn_id ? `#${chat.id}/${chat.turn_id}` : `#${chat.id}`;
    this.node.title = titleOf(chat);
    this.node.ariaCurrent = current ? 'page' : null;
  }
}

/** @param {FoundChat} chat */
function periodOf(chat) {
  const days = (new Date().setHours(0, 0, 0, 0) - Date.parse(chat.updated_at)) / DAY;
  if (days <= 0) return 'Today';
  if (days <= 1) return 'Yesterday';
  return days <= 7 ? 'Previous 7 days' : 'Earlier';
}
