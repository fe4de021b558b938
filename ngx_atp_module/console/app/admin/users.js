// The users with their use in a month, and the ways to suspend and to erase one.

import { AtpError } from '../../atp.js';
import { attempt, confirmDialog } from '../controls.js';
import { h } from '../dom.js';
import { save } from '../files.js';
import { dateAndTime, dotted, size, tokens } from '../format.js';
import { dollars, monthChoice, nameOf, originOf, pagedList } from './list.js';

/** @typedef {import('../../atp.js').Client} Client */

/**
 * @typedef {object} Use
 * @property {number} requests
 * @property {number} unpriced_requests
 * @property {number | null} input_tokens
 * @property {number | null} output_tokens
 * @property {number} cost_usd
 */

/**
 * @typedef {import('./list.js').Person & {
 *   suspended: boolean,
 *   stored_bytes: number,
 *   last_seen_at: string | null,
 *   use: Use & {turns: number, models: (Use & {model: string | null})[]},
 * }} User
 */

const TYPING_PAUSE_MS = 250;

/** @param {Client} admin */
export function drawUsers(admin) {
  const problem = h('p', { className: 'error', role: 'alert' });
  const search = h('input', {
    type: 'search',
    ariaLabel: 'Name',
    placeholder: 'Name begins with…',
  });
  const query = () => ({ month: month.value, q: search.value.trim() });
  const month = monthChoice(() => list.show(query()));
  const list = pagedList(admin, '/users', 'There is no such user.', userRow.bind(null, admin));

  let typing = 0;
  search.oninput = () => {
    clearTimeout(typing);
    typing = window.setTimeout(() => list.show(query()), TYPING_PAUSE_MS);
  };

  const download = async () => {
    const name = `users-${month.value}.csv`;
    const path = `/users?${new URLSearchParams({ ...query(), format: 'csv' })}`;
    save(await (await admin.fetch('GET', path)).blob(), name);
  };
  const csv = button('Download CSV', () => attempt(problem, download));

  list.show(query());
  return [h('div', 'actions filters', search, month, csv), problem, ...list.nodes];
}

/**
 * @param {Client} admin
 * @param {User} user
 * @param {HTMLElement} status Tells what was done, and takes the focus from a row that goes.
 */
function userRow(admin, user, status) {
  const name = nameOf(user);
  const tag = h('span', 'tag', 'Suspended');

  const showStanding = () => {
    tag.hidden = !user.suspended;
    standing.textContent = user.suspended ? 'Reinstate…' : 'Suspend…';
    standing.ariaLabel = `${user.suspended ? 'Reinstate' : 'Suspend'} ${name}`;
  };

  const standing = button('', () => {
    const suspended = !user.suspended;
    const label = suspended ? 'Suspend' : 'Reinstate';
    const effect = suspended
      ? 'Requests are refused, running turns stop and schedules are skipped. All data stays.'
      : 'Requests are served again, and schedules go on.';

    const run = async () => {
      await actOn(user, (path) => admin.request('PUT', path, { body: { suspended } }));
      user.suspended = suspended;
      showStanding();
    };
    confirmDialog(`${label} this user?`, about(user, effect), { label, run });
  });

  const erase = button('Erase…', () => {
    const effect = 'All chats, files, settings and schedules are deleted. This cannot be undone.';
    const run = async () => {
      // it takes as long as there are chats, so it gets no time limit
      await actOn(user, (path) => admin.fetch('DELETE', path));
      row.remove();
      status.textContent = `${name} is erased.`;
    };
    const dialog = confirmDialog('Erase this user?', about(user, effect), {
      label: 'Erase for good',
      className: 'danger',
      run,
    });
    dialog.addEventListener('close', () => row.isConnected || status.focus());
    // Cancel, so that a second Enter erases nobody
    dialog.querySelectorAll('button')[1].focus();
  });
  erase.ariaLabel = `Erase ${name}`;
  showStanding();

  const actions = h('div', 'actions', tag, standing, erase);
  const heading = h('div', 'actions heading', h('strong', 'verbatim', name), actions);
  const row = h('li', {}, heading, ...describe(user));
  return row;
}

/**
 * By id, which every user has and every URL can hold. If somebody has taken that id as a
 * name, the server asks for the user's own.
 * @param {User} user
 * @param {(path: string) => Promise<unknown>} send
 */
async function actOn({ project_id, name, realm, backend }, send) {
  try {
    await send(`/users/${project_id}`);
  } catch (error) {
    if (!(error instanceof AtpError && error.status === 409 && name && realm)) throw error;

    const query = new URLSearchParams(backend ? { realm, backend } : { realm });
    await send(`/users/${encodeURIComponent(name)}?${query}`);
  }
}

/** @param {User} user */
function describe(user) {
  const { use, stored_bytes, last_seen_at } = user;
  const facts = dotted(
    originOf(user),
    `${size(stored_bytes)} stored`,
    last_seen_at && `seen ${dateAndTime(last_seen_at)}`,
  );
  const models = use.models.map((one) =>
    h(
      'p',
      'figures',
      `${one.model ?? 'Model not recorded'}: ${amounts(one, one.requests, 'request')}`,
    ),
  );
  const total = use.turns ? amounts(use, use.turns, 'turn') : 'No use in this month';
  return [h('p', 'figures', facts), h('p', {}, total), ...models];
}

/**
 * @param {Use} use
 * @param {number} count
 * @param {string} noun What is counted.
 */
function amounts(use, count, noun) {
  const used = (use.input_tokens ?? 0) + (use.output_tokens ?? 0);
  const priced = use.unpriced_requests < use.requests;
  return dotted(
    `${count} ${noun}${count === 1 ? '' : 's'}`,
    used > 0 && tokens(used),
    priced && `${use.unpriced_requests ? 'at least ' : ''}${dollars(use.cost_usd)}`,
  );
}

/**
 * @param {User} user
 * @param {string} effect
 */
function about(user, effect) {
  const who = [h('strong', 'verbatim', nameOf(user)), h('p', 'figures', originOf(user))];
  return h('div', {}, ...who, h('p', {}, effect));
}

/**
 * @param {string} label
 * @param {() => void} onclick
 */
function button(label, onclick) {
  return h('button', { type: 'button', className: 'button', onclick }, label);
}
