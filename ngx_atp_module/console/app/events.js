// The raw event view. It reads the chat's log from the start, on a stream of its own.

import { attempt, disclosure } from './controls.js';
import { byId, followEnd, h, oncePerFrame, setChildren, setText, viewOf } from './dom.js';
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
    attempt(this.#note, async () => {
      for await (const event of chat.events({ signal: this.#reading.signal })) {
        this.#events.push(event);
        if (this.#matches(event)) this.#matching.push(event);
        this.#drawSoon();
      }
    });
  }

  /** @param {AtpEvent} event */
  #matches({ type, agent }) {
    return `${type} ${agent?.name ?? ''}`.toLowerCase().includes(this.#filter.value.toLowerCase());
  }

  #draw() {
    const total = this.#matching.length;
    const shown = this.#matching.slice(-MAX_ROWS);

    this.#rows = new Map(shown.map((one) => [one, viewOf(this.#rows, one, () => row(one))]));
    setChildren(this.#list, [...this.#rows.values()]);
    setText(this.#note, total > MAX_ROWS ? `The last ${MAX_ROWS} of ${total} events.` : '');
  }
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
