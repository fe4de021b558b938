// What the administrator's lists share: pages, the choice of a month, and a user's name.

import { attempt } from '../controls.js';
import { h } from '../dom.js';
import { cost, dotted } from '../format.js';

/**
 * @typedef {object} Person
 * @property {string | null} name
 * @property {string | null} realm
 * @property {string | null} backend
 * @property {string} project_id
 */

const MONTHS_OFFERED = 13;
const monthName = new Intl.DateTimeFormat('en', {
  month: 'long',
  year: 'numeric',
  timeZone: 'UTC',
});

/**
 * A list that grows by a page at a time. `show` starts it anew, with that query.
 * @template Item
 * @param {import('../../atp.js').Client} admin
 * @param {string} path
 * @param {string} none What it says when it is empty.
 * @param {(item: Item, status: HTMLElement) => HTMLElement} rowOf
 */
export function pagedList(admin, path, none, rowOf) {
  const rows = h('ul', 'rows');
  const status = h('p', { className: 'muted status', role: 'status', tabIndex: -1 });
  const problem = h('p', { className: 'error', role: 'alert' });
  const more = h('button', { type: 'button', className: 'button', hidden: true }, 'Show more');
  let latest = 0;

  /** @param {Record<string, string>} query */
  const load = (query) =>
    attempt(problem, async () => {
      const number = ++latest;
      const { data, next } = await admin.request('GET', `${path}?${new URLSearchParams(query)}`);
      if (number !== latest) return;

      /** @type {HTMLElement[]} */
      const added = data.map((/** @type {Item} */ item) => rowOf(item, status));
      if (!query.cursor) rows.replaceChildren();
      rows.append(...added);

      // the button may go, and would take the focus with it
      if (query.cursor) (added[0]?.querySelector('button') ?? status).focus();
      status.textContent = rows.childElementCount || next ? '' : none;
      more.hidden = !next;
      more.onclick = () => load({ ...query, cursor: next });
    });

  /** @param {Record<string, string>} query */
  const show = (query) => {
    more.hidden = true;
    return load(query);
  };
  return { nodes: [status, rows, problem, more], show };
}

/** @param {() => void} onchange */
export function monthChoice(onchange) {
  const now = new Date();
  const options = Array.from({ length: MONTHS_OFFERED }, (_, ago) => {
    const first = new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - ago));
    return h('option', { value: first.toISOString().slice(0, 7) }, monthName.format(first));
  });
  return h('select', { ariaLabel: 'Month', onchange }, ...options);
}

/** @param {Person} person */
export function nameOf({ name, project_id }) {
  return name ?? project_id;
}

/** What tells namesakes apart. @param {Person} person */
export function originOf({ realm, backend }) {
  return dotted(realm && `Realm ${realm}`, backend && `user of ${backend}`);
}

/** @param {number} usd */
export function dollars(usd) {
  return cost(usd) || '$0.00';
}
