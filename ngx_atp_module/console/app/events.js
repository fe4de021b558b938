// The raw event view. It reads the chat's log from the start, on a stream of its own.

import { attempt, disclosure } from './controls.js';
import {
  byId,
  followEnd,
  h,
  oncePerFrame,
  setChildren,
  setText,
  viewOf,
  whileVisible,
} from './dom.js';
import { dotted, pretty } from './format.js';

/** @typedef {import('../atp.js').AtpEvent} AtpEvent */

const MAX_ROWS = 500;

export class EventPanel {
  #panel = byId('events');
  #toggle = byId('show-events');
  #list = byId('event-list');
  #filter = byId('event-filter', HTMLInputElement);
  #note = byId('events-note');
  #follow = followEnd(byId('event-scroller'), this.#list);
  #drawSoon = oncePerFrame(() => this.#draw());
  #reading = new AbortController();
  /** @type {import('../atp.js').Chat | null} */
  #chat = null;
  /** @type {AtpEvent[]} */
  #events = [];
  /** @type {AtpEvent[]} */
  #matching = [];
  /** @type {Map<AtpEvent, HTMLElement>} */
  #rows = new Map();

  constructor() {
    this.#toggle.onclick = () => this.#show(Boolean(this.#panel.hidden));
    byId('close-events').onclick = () => this.close();
    this.#filter.oninput = () => {
      this.#matching = this.#events.filter((event) => this.#matches(event));
      this.#drawSoon();
    };
  }

  /** @param {import('../atp.js').Chat | null} chat */
  open(chat) {
    this.#chat = chat;
    this.#show(!this.#panel.hidden);
  }

  close() {
    if (this.#panel.hidden) return;
    this.#show(false);
    this.#toggle.focus();
  }

  /** @param {boolean} wanted */
  #show(wanted) {
    const chat = wanted ? this.#chat : null;

    this.#reading.abort();
    this.#reading = new AbortController();
    this.#events = [];
    this.#matching = [];
    this.#panel.hidden = !chat;
    this.#toggle.ariaExpanded = String(Boolean(chat));
    this.#draw();
    if (!chat) return;

    this.#follow();
    attempt(this.#note, () => this.#read(chat));
  }

  /**
   * Like the transcript, it leaves its connection to other tabs while this one is hidden.
   * @param {import('../atp.js').Chat} chat
   */
  async #read(chat) {
    for await (const signal of whileVisible(this.#reading.signal)) {
      for await (const event of chat.events({ after: this.#events.at(-1)?.seq, signal })) {
        this.#events.push(event);
        if (this.#matches(event)) this.#matching.push(event);
        this.#drawSoon();
      }
    }
  }

  /** @param {AtpEvent} event */
  #matches({ seq, id, type, turn_id, agent, data, ext }) {
    const words = this.#filter.value.toLowerCase().match(/[^\s·]+/g);
    if (!words) return true;

    // not the envelope's keys, which every event has
    const text = textOf([seq, id, type, turn_id, agent?.name, agent?.instance_id, data, ext]);
    return words.every((word) => text.includes(word));
  }

  #draw() {
    const total = this.#matching.length;
    const shown = this.#matching.slice(-MAX_ROWS);

    this.#rows = new Map(shown.map((one) => [one, viewOf(this.#rows, one, () => row(one))]));
    setChildren(this.#list, [...this.#rows.values()]);
    if (!total && this.#events.length) setText(this.#note, 'No event matches.');
    else setText(this.#note, total > MAX_ROWS ? `The last ${MAX_ROWS} of ${total} events.` : '');
  }
}

/**
 * The keys and values in it, in lower case.
 * @param {unknown} value
 * @returns {string}
 */
function textOf(value) {
  if (typeof value !== 'object' || value === null) return String(value ?? '').toLowerCase();
  return (Array.isArray(value) ? value : Object.entries(value)).map(textOf).join(' ');
}

/** @param {AtpEvent} event */
function row(event) {
  const json = h('pre');
  const summary = [
    h('span', 'seq', String(event.seq)),
    h('code', {}, event.type),
    h('span', 'hint', dotted(event.agent?.name, event.data.delta?.slice(0, 80))),
  ];
  const details = disclosure('', summary, json, () => setText(json, pretty(event)));
  return h('li', {}, details);
}
