// What the user has used of this month's budgets.

import { h } from '../dom.js';
import { cost, dateAndTime, tokens } from '../format.js';

/** @typedef {import('../../atp.js').Client} Client */

/**
 * @typedef {object} Budget
 * @property {string} name
 * @property {number} tokens
 * @property {number | null} tokens_limit
 * @property {number} cost_usd
 * @property {number | null} cost_limit_usd
 * @property {string} resets_at
 */

/**
 * @param {Client} client
 * @returns {Promise<Budget[]>}
 */
async function budgetsOf(client) {
  return (await client.request('GET', '/budgets')).data;
}

/** @param {Client} client */
export async function hasBudgets(client) {
  return (await budgetsOf(client)).length > 0;
}

/** @param {import('./pages.js').Context} context */
export async function drawBudgets({ client }) {
  const budgets = await budgetsOf(client);
  if (!budgets.length) return [h('p', 'muted', 'No budget limits you.')];

  const rows = budgets.map((budget) =>
    h(
      'li',
      {},
      h('strong', {}, budget.name),
      gauge(budget.tokens, budget.tokens_limit, tokens),
      gauge(budget.cost_usd, budget.cost_limit_usd, (usd) => cost(usd) || '$0.00'),
    ),
  );
  const renewal = `Budgets start again on ${dateAndTime(budgets[0].resets_at)}.`;
  return [h('ul', 'rows', ...rows), h('p', 'note', renewal)];
}

/**
 * @param {number} used
 * @param {number | null} limit
 * @param {(amount: number) => string} write
 */
function gauge(used, limit, write) {
  if (limit === null) return null;

  const spent = used >= limit;
  const meter = h('meter', { value: spent ? 1 : used / limit, low: 0.7, high: 0.9, optimum: 0 });
  const left = spent ? 'Nothing is left.' : `${write(limit - used)} left.`;
  return h('label', 'allowance figures', `${write(used)} of ${write(limit)} used. ${left}`, meter);
}
