// The counters of all budgets in a month, and the way to correct one.

import { confirmDialog } from '../controls.js';
import { h } from '../dom.js';
import { dotted, tokens } from '../format.js';
import { dollars, monthChoice, nameOf, originOf, pagedList } from './list.js';

/** @typedef {import('../../atp.js').Client} Client */

/**
 * @typedef {object} Counter
 * @property {string} name The budget's.
 * @property {string} key
 * @property {number} tokens
 * @property {number} cost_usd
 * @property {import('./list.js').Person} [user]
 */

/** @param {Client} admin */
export function drawCounters(admin) {
  const none = 'No budget has counted anything in this month.';
  const month = monthChoice(() => list.show({ month: month.value }));
  const list = pagedList(admin, '/budgets', none, (/** @type {Counter} */ counter) =>
    counterRow(admin, counter, month.value),
  );

  list.show({ month: month.value });
  return [h('div', 'actions filters', month), ...list.nodes];
}

/**
 * @param {Client} admin
 * @param {Counter} counter
 * @param {string} month
 */
function counterRow(admin, counter, month) {
  const { name, key, user } = counter;
  const whose = user ? nameOf(user) : key;
  const used = h('p');
  const showUse = () => {
    used.textContent = dotted(tokens(counter.tokens), dollars(counter.cost_usd));
  };

  const onclick = () => {
    const fields = {
      tokens: amountField(counter.tokens, '1'),
      cost_usd: amountField(counter.cost_usd, 'any'),
    };
    const run = async () => {
      // an amount that was left alone may have grown meanwhile
      const changes = Object.entries(fields)
        .filter(([, field]) => field.value !== field.defaultValue)
        .map(([unit, field]) => [unit, field.valueAsNumber]);
      const body = { name, key, ...Object.fromEntries(changes) };

      [counter] = (await admin.request('PUT', `/budgets?month=${month}`, { body })).data;
      showUse();
    };
    const content = h(
      'div',
      'fields',
      h('p', 'verbatim', dotted(whose, name)),
      h('label', 'field', 'Tokens used', fields.tokens),
      h('label', 'field', 'Dollars used', fields.cost_usd),
    );
    confirmDialog('Correct this counter', content, { label: 'Save', run });
  };

  const ariaLabel = `Correct ${name} of ${whose}`;
  const correct = h(
    'button',
    { type: 'button', className: 'button', ariaLabel, onclick },
    'Correct…',
  );
  const heading = h('div', 'actions heading', h('strong', 'verbatim', whose), correct);

  showUse();
  return h(
    'li',
    {},
    heading,
    h('p', 'figures', dotted(`Budget ${name}`, user && originOf(user))),
    used,
  );
}

/**
 * @param {number} amount
 * @param {string} step
 */
function amountField(amount, step) {
  const defaultValue = String(amount);
  return h('input', { type: 'number', min: '0', step, required: true, defaultValue });
}
