// The user's schedules: when each runs, where it answers, and a way to cancel it.

import { confirmDialog } from '../controls.js';
import { h } from '../dom.js';
import { dateAndTime, dotted } from '../format.js';

/**
 * @typedef {object} Schedule
 * @property {string} id
 * @property {string} origin_chat_id
 * @property {'active' | 'completed'} status
 * @property {string} prompt
 * @property {'same_chat' | 'new_chat'} target_mode
 * @property {number | null} interval_minutes
 * @property {string | null} daily_at
 * @property {string | null} timezone
 * @property {number | null} repeat_count
 * @property {string | null} until
 * @property {string | null} next_due_at
 * @property {number} scheduled_count
 */

const SCHEDULES = '/workspaces/default/crons';
const MINUTES_IN = { week: 10080, day: 1440, hour: 60, minute: 1 };

/** @param {import('./pages.js').Context} context */
export async function drawSchedules({ client }) {
  /** @type {Schedule[]} */
  const schedules = (await client.request('GET', SCHEDULES)).data;
  const none = 'You have no schedules. A team that can keep them makes one when you ask it to.';
  const status = h('p', { className: 'muted', tabIndex: -1 }, !schedules.length && none);

  /** @param {Schedule} schedule */
  const rowOf = (schedule) => {
    const run = async () => {
      await client.request('DELETE', `${SCHEDULES}/${schedule.id}`);
      row.remove();
      status.textContent = 'The schedule is cancelled.';
    };
    const cancel = () =>
      confirmDialog('Cancel this schedule?', h('p', 'prompt verbatim', schedule.prompt), {
        label: 'Cancel the schedule',
        className: 'danger',
        run,
      }).addEventListener('close', () => row.isConnected || status.focus());

    const row = h('li', {}, ...describe(schedule), actions(schedule, cancel));
    return row;
  };

  const active = schedules.filter((schedule) => schedule.status === 'active');
  const completed = schedules.filter((schedule) => schedule.status !== 'active').reverse();
  return [status, h('ul', 'rows', ...[...active, ...completed].map(rowOf))];
}

/** @param {Schedule} schedule */
function describe(schedule) {
  const { prompt, target_mode, next_due_at, until, scheduled_count, repeat_count } = schedule;
  const when = dotted(rhythm(schedule), target_mode === 'new_chat' && 'in a new chat each time');
  const progress = dotted(
    next_due_at ? `Next on ${dateAndTime(next_due_at)}` : 'Finished',
    `${scheduled_count}${repeat_count ? ` of ${repeat_count}` : ''} so far`,
    next_due_at && until && `until ${dateAndTime(until)}`,
  );
  return [h('strong', {}, when), h('p', 'prompt verbatim', prompt), h('p', 'figures', progress)];
}

/** @param {Schedule} schedule */
function rhythm({ interval_minutes: minutes, daily_at, timezone }) {
  if (!minutes) return `Daily at ${daily_at} (${timezone})`;

  const [unit, length] = Object.entries(MINUTES_IN).filter(([, one]) => minutes % one === 0)[0];
  return minutes === length ? `Every ${unit}` : `Every ${minutes / length} ${unit}s`;
}

/**
 * @param {Schedule} schedule
 * @param {() => void} onclick Cancels it.
 */
function actions({ origin_chat_id, status }, onclick) {
  const link = h('a', { href: `#${origin_chat_id}` }, 'Open its chat');
  const cancel = h('button', { type: 'button', className: 'button', onclick }, 'Cancel…');

  link.onclick = () => link.closest('dialog')?.close();
  return h('div', 'actions', link, status === 'active' && cancel);
}
