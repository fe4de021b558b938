// The administrator's page. Its routes give names and amounts, and nobody's messages.

import { AtpError } from '../../atp.js';
import { h } from '../dom.js';
import { Session } from '../session.js';
import { drawCounters } from './counters.js';
import { drawHealth } from './health.js';
import { drawUsers } from './users.js';

/** @typedef {import('../../atp.js').Client} Client */

const PARTS = [
  { title: 'Users', draw: drawUsers },
  { title: 'Budgets', draw: drawCounters },
  { title: 'Health', draw: drawHealth },
];

/** Asked once, since each refusal is a line in the audit log. @type {boolean | undefined} */
let isAdministrator;

/** @param {Client} client */
function adminOf(client) {
  if (!(client instanceof Session)) throw new TypeError('Nobody is signed in.');
  return client.admin;
}

/** @param {Client} client */
export async function administers(client) {
  try {
    isAdministrator ??= Boolean(await adminOf(client).request('GET', '/status'));
  } catch (error) {
    if (error instanceof AtpError && [401, 403, 404].includes(error.status)) {
      isAdministrator = false;
    }
  }
  return isAdministrator === true;
}

/** @param {import('../settings/pages.js').Context} context */
export function drawAdministration({ client }) {
  const content = h('div', 'fields');

  /** @param {number} index */
  const open = (index) => {
    for (const [n, tab] of tabs.entries()) tab.ariaCurrent = n === index ? 'true' : null;
    content.replaceChildren(...PARTS[index].draw(adminOf(client)));
  };
  const tabs = PARTS.map(({ title }, index) =>
    h('button', { type: 'button', className: 'button quiet', onclick: () => open(index) }, title),
  );

  open(0);
  return [
    h('div', { className: 'tabs parts', role: 'group', ariaLabel: 'Parts' }, ...tabs),
    content,
  ];
}
