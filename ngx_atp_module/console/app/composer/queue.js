// The messages that wait for the running turn to end.

import { iconButton } from '../controls.js';
import { byId, h, setChildren, viewOf } from '../dom.js';
import { dotted } from '../format.js';
import { Upload } from './upload.js';

/** @typedef {import('../../atp.js').QueuedMessage} QueuedMessage */
/** @typedef {import('./draft.js').Draft} Draft */

/** By the id of the turn that it will start. @type {Map<string, HTMLElement>} */
let rows = new Map();

/**
 * @param {Draft} draft
 * @param {QueuedMessage[]} queue
 */
export function drawQueue(draft, queue) {
  rows = new Map(
    queue.map((one) => [one.turn_id, viewOf(rows, one.turn_id, () => row(draft, one))]),
  );
  setChildren(byId('queue'), [...rows.values()]);
  byId('queue').hidden = queue.length === 0;
}

/**
 * @param {Draft} draft
 * @param {QueuedMessage} queued
 */
function row(draft, queued) {
  const text = dotted(queued.input, ...queued.attachments.map((file) => file.original_name));

  return h(
    'li',
    {},
    h('span', 'tag', queued.replaces ? 'Edit' : 'Queued'),
    h('span', { className: 'hint', dir: 'auto' }, text.slice(0, 500)),
    iconButton('cross', `Withdraw ${queued.input.slice(0, 40)}`, () =>
      draft.attempt(() => withdraw(draft, queued)),
    ),
  );
}

/**
 * The message goes back into the draft, so that it can be changed and nothing is lost.
 * @param {Draft} draft
 * @param {QueuedMessage} queued
 */
async function withdraw(draft, { turn_id, input, attachments, scenarios = [] }) {
  byId('message').focus();
  await (await draft.chat()).withdraw(turn_id);

  for (const { original_name, attachment_id } of attachments) {
    draft.files.push(new Upload(draft, original_name, attachment_id));
  }
  draft.change({
    text: [input, draft.content.text].filter(Boolean).join('\n\n'),
    scenarios: [...new Set([...scenarios, ...draft.content.scenarios])],
  });
}
