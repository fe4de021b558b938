// The health of Redis, models and sources, as the node that answers has found it.

import { attempt } from '../controls.js';
import { h } from '../dom.js';
import { dateAndTime, dotted } from '../format.js';

/**
 * @typedef {object} Health
 * @property {string} state
 * @property {number} [failures_in_a_row]
 * @property {string} [latest_result]
 * @property {string} [latest_at]
 */

const REDIS_FAULTS = {
  full: 'It is full.',
  evicting: 'It evicts keys.',
  short_of_replicas: 'It has too few replicas.',
  forgetful: 'A restart would empty it.',
};

/** @param {import('../../atp.js').Client} admin */
export function drawHealth(admin) {
  const problem = h('p', { className: 'error', role: 'alert' });
  const summary = h('p', { role: 'status' });
  const rows = h('ul', 'rows');

  const load = async () => {
    const { status, redis, models, sources } = await admin.request('GET', '/status');
    const faults = Object.entries(REDIS_FAULTS).map(([flag, text]) => redis[flag] && text);

    summary.textContent = `This node is ${status === 'ok' ? 'healthy' : status}.`;
    rows.replaceChildren(
      row('Redis', redis.up ? 'up' : 'down', dotted(...faults, redis.fix)),
      ...Object.entries(models).map(([name, health]) => healthRow(`Model ${name}`, health)),
      ...Object.entries(sources).map(([name, health]) => healthRow(`Source ${name}`, health)),
    );
  };
  const onclick = () => attempt(problem, load);
  const refresh = h('button', { type: 'button', className: 'button', onclick }, 'Refresh');

  onclick();
  return [h('div', 'actions filters', summary, refresh), rows, problem];
}

/**
 * @param {string} title
 * @param {Health} health
 */
function healthRow(title, { state, failures_in_a_row, latest_result, latest_at }) {
  const details = dotted(
    latest_at && `Latest request on ${dateAndTime(latest_at)}: ${latest_result}`,
    Boolean(failures_in_a_row) && `${failures_in_a_row} failed in a row`,
  );
  return row(title, state, details);
}

/**
 * @param {string} title
 * @param {string} state
 * @param {string} details
 */
function row(title, state, details) {
  const tag = h('span', state === 'down' ? 'tag down' : 'tag', state);
  const heading = h('div', 'actions heading', h('strong', {}, title), tag);
  return h('li', {}, heading, h('p', 'figures', details));
}
