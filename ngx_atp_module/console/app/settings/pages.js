// The settings dialog. To add a page, add a line to PAGES.

import { administers, drawAdministration } from '../admin/administration.js';
import { attempt, openDialog } from '../controls.js';
import { h } from '../dom.js';
import { drawBudgets, hasBudgets } from './budget.js';
import { drawConnections, hasConnections } from './connections.js';
import { drawSchedules } from './schedules.js';
import { drawTheme } from './theme.js';
import { drawTokens, hasTokens } from './tokens.js';
import { drawWorkspace } from './workspace.js';

/** @typedef {import('../../atp.js').Client} Client */
/** @typedef {import('../dom.js').Child} Child */

/**
 * @typedef {object} Context
 * @property {Client} client
 * @property {AbortSignal} signal Aborts when the page is left.
 */

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {(context: Context) => Child[] | Promise<Child[]>} draw Called each time it is opened.
 * @property {(client: Client) => Promise<boolean>} [offered] Whether this user has it.
 */

/** @type {Page[]} */
const PAGES = [
  { title: 'General', draw: drawTheme },
  { title: 'Tools', draw: drawTokens, offered: hasTokens },
  { title: 'Connections', draw: drawConnections, offered: hasConnections },
  { title: 'Files', draw: drawWorkspace },
  { title: 'Schedules', draw: drawSchedules },
  { title: 'Budget', draw: drawBudgets, offered: hasBudgets },
  { title: 'Administration', draw: drawAdministration, offered: administers },
];

/** @param {Client} client */
export function openSettings(client) {
  const content = h('div');
  let leaving = new AbortController();

  /** @param {number} index */
  const open = (index) => {
    leaving.abort();
    leaving = new AbortController();
    for (const [n, tab] of tabs.entries()) tab.ariaCurrent = n === index ? 'page' : null;
    content.replaceChildren(pageView(PAGES[index], { client, signal: leaving.signal }));
  };

  const tabs = PAGES.map(({ title, offered }, index) => {
    const tab = h('button', { type: 'button', className: 'button quiet' }, title);
    tab.onclick = () => open(index);
    tab.hidden = offered !== undefined;
    // if that cannot be told, the page itself will say what is wrong
    offered?.(client)
      .catch(() => true)
      .then((shown) => tab.toggleAttribute('hidden', !shown));
    return tab;
  });

  const bar = h('div', { className: 'tabs', role: 'group', ariaLabel: 'Pages' }, ...tabs);
  const dialog = openDialog('Settings', bar, content);

  dialog.classList.add('pages');
  dialog.addEventListener('close', () => leaving.abort());
  open(0);
}

/**
 * @param {Page} page
 * @param {Context} context
 */
function pageView(page, context) {
  const problem = h('p', { className: 'error', role: 'alert' });
  const node = h('section', { className: 'fields', ariaLabel: page.title }, problem);

  attempt(problem, async () => {
    node.prepend(...(await page.draw(context)).flatMap((child) => child || []));
  });
  return node;
}
