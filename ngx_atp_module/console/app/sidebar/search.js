// A search of the chats' titles and text, as it is typed.

import { messageOf } from '../wording.js';

const TYPING_PAUSE_MS = 250;

export class Search {
  #client;
  #onChange;
  #asking = new AbortController();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  /** @type {string | null} */
  #cursor = null;
  words = '';
  /** @type {import('../../atp.js').FoundChat[]} */
  hits = [];
  busy = false;
  problem = '';

  /**
   * @param {import('../../atp.js').Client} client
   * @param {() => void} onChange
   */
  constructor(client, onChange) {
    this.#client = client;
    this.#onChange = onChange;
  }

  get hasMore() {
    return this.#cursor !== null;
  }

  /** @param {string} words Empty to end the search. */
  start(words) {
    clearTimeout(this.#timer);
    this.#asking.abort();
    this.#asking = new AbortController();
    this.#cursor = null;
    Object.assign(this, { words, hits: [], busy: words !== '', problem: '' });

    if (words) this.#timer = setTimeout(() => this.#fetchPage(), TYPING_PAUSE_MS);
    this.#onChange();
  }

  more() {
    if (!this.busy) this.#fetchPage();
  }

  async #fetchPage() {
    const { signal } = this.#asking;

    this.busy = true;
    try {
      const page = await this.#client.chatPage({ q: this.words, cursor: this.#cursor, signal });
      this.hits.push(...page.data);
      this.#cursor = page.next;
      this.problem = '';
    } catch (error) {
      if (signal.aborted) return;
      this.problem = messageOf(error);
    }
    this.busy = false;
    this.#onChange();
  }
}
