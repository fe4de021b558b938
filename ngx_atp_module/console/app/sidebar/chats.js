// What is known of the user's chats. It fires `change`.

import { hasCode } from '../wording.js';

/** @typedef {import('../../atp.js').ChatInfo} ChatInfo */

const BUSY_POLL_MS = 3000;
const MAX_POLLED = 10;
const LIST_POLL_MS = 300000;

/** @param {ChatInfo | undefined} chat */
export function titleOf(chat) {
  return chat?.title?.trim() || 'New chat';
}

export class ChatList extends EventTarget {
  #client;
  /** @type {Map<string, ChatInfo>} */
  #chats = new Map();
  /** Counts what the page has learnt by itself, which an answer on its way may not have. */
  #edits = 0;
  /** @type {Promise<void> | undefined} */
  #loading;
  /** @type {'loading' | 'loaded' | 'failed'} */
  status = 'loading';

  /** @param {import('../../atp.js').Client} client */
  constructor(client) {
    super();
    this.#client = client;
  }

  get all() {
    return [...this.#chats.values()];
  }

  get waiting() {
    return this.all.filter((chat) => chat.activity === 'waiting');
  }

  /** @param {string} id */
  get(id) {
    return this.#chats.get(id);
  }

  /** Never fails: `status` tells. */
  refresh() {
    this.#edits++;
    this.#loading ??= this.#load();
    return this.#loading;
  }

  /**
   * @param {string} id
   * @param {Partial<ChatInfo>} changes
   */
  change(id, changes) {
    const chat = this.#chats.get(id);
    if (!chat) return void this.refresh();

    this.#edits++;
    Object.assign(chat, changes);
    this.#tell();
  }

  /** @param {string} id */
  remove(id) {
    this.#edits++;
    this.#chats.delete(id);
    this.#tell();
  }

  /**
   * Only the open chat has a stream, and only while its tab is in view. So this asks.
   * @param {AbortSignal} signal
   */
  async follow(signal) {
    const timer = setInterval(() => this.refresh(), LIST_POLL_MS);

    addEventListener('focus', () => this.refresh(), { signal });
    this.refresh();

    while (!signal.aborted) {
      await new Promise((wake) => setTimeout(wake, BUSY_POLL_MS));
      const working = this.all.filter(({ activity }) => !['idle', 'waiting'].includes(activity));
      for (const { id } of [...working, ...this.waiting].slice(0, MAX_POLLED)) await this.#poll(id);
    }
    clearInterval(timer);
  }

  async #load() {
    try {
      let chats;
      let edits;
      do {
        edits = this.#edits;
        chats = await this.#client.chats();
      } while (edits !== this.#edits);

      this.#chats = new Map(chats.map((chat) => [chat.id, chat]));
      this.status = 'loaded';
    } catch {
      this.status = 'failed';
    }
    this.#loading = undefined;
    this.#tell();
  }

  /** @param {string} id */
  async #poll(id) {
    const edits = this.#edits;
    try {
      const chat = await this.#client.chat(id).info();
      if (edits !== this.#edits) return;
      this.#chats.set(id, chat);
      this.#tell();
    } catch (error) {
      // after any other failure, the next round asks again
      if (hasCode(error, 'not_found')) this.remove(id);
    }
  }

  #tell() {
    this.dispatchEvent(new Event('change'));
  }
}
