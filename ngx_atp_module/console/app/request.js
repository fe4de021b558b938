// What a turn asks of the person: an approval, a form, a visit to a page, or a tool's output.

import { actionForm } from './controls.js';
import { byId, h } from './dom.js';
import { schemaFields } from './form.js';
import { dotted, pretty, time } from './format.js';
import { signInFields } from './settings/connections.js';
import { keepFields } from './storage.js';

/** @typedef {import('../atp.js').Chat} Chat */
/** @typedef {import('../atp.js').Kept} Kept */

/** @param {Kept} request */
export function requestTitle({ type, data, ext }) {
  if (type === 'approval.request') return `Allow ${data.tool_name}?`;
  if (type === 'agent.tool.request') return `Waiting for the output of ${data.tool_name}`;
  if (ext.sign_in) return `Connect ${data.source}`;
  if (data.kind === 'settings') return 'Your settings are needed';
  return data.kind === 'url' ? `${data.source} asks you to open a page` : `${data.source} asks`;
}

/**
 * @param {Chat} chat
 * @param {Kept} request
 * @param {string} asker The agent's name.
 */
export function requestCard(chat, request, asker) {
  const { type, data, ext } = request;
  const title = requestTitle(request);
  const deadline = data.deadline ?? ext.deadline;
  const origin = dotted(asker, data.source ?? ext.source, deadline && `until ${time(deadline)}`);
  const other = ext.sign_in ? signIn : input;
  const form = { 'approval.request': approval, 'agent.tool.request': output }[type] ?? other;

  const card = h(
    'section',
    { className: 'card request', ariaLabel: title },
    h('header', {}, h('h2', {}, title), h('p', 'figures', origin)),
    form(chat, data),
  );

  keepFields(`request.${chat.id}.${request.seq}`, card);
  openAtStart(card);
  return card;
}

/**
 * The page follows its end, which for a long form is the button and not the question.
 * @param {HTMLElement} card
 */
function openAtStart(card) {
  const observer = new ResizeObserver(() => {
    observer.disconnect();
    if (card.getBoundingClientRect().top < byId('scroller').getBoundingClientRect().top) {
      card.scrollIntoView({ block: 'start' });
    }
  });
  observer.observe(card);
}

/** @param {object} args */
function argumentsBlock(args) {
  const rows = Object.entries(args).flatMap(([name, value]) => [
    h('dt', {}, name),
    h('dd', 'verbatim', pretty(value)),
  ]);
  return rows.length > 0 && h('dl', { className: 'arguments', tabIndex: 0 }, ...rows);
}

/**
 * @param {Chat} chat
 * @param {Kept['data']} data
 */
function approval(chat, { approval_id, reason, args }) {
  const note = h('input', { placeholder: 'Add a note (optional)', ariaLabel: 'Note' });
  // Enter would submit, and so approve a call that the note may be refusing
  note.onkeydown = (event) => event.key !== 'Enter';

  return actionForm(
    [h('p', 'verbatim', reason), argumentsBlock(args), note],
    { label: 'Approve', run: () => chat.approve(approval_id, true, note.value) },
    { label: 'Deny', run: () => chat.approve(approval_id, false, note.value) },
  );
}

/**
 * @param {Chat} chat
 * @param {Kept['data']} data
 */
function output(chat, { call_id, args }) {
  const text = h('textarea', { required: true, rows: 3 });
  const refusal = 'The user declined to run this tool.';

  return actionForm(
    [
      h('p', {}, 'Your application runs this tool. You can also answer for it here.'),
      argumentsBlock(args),
      h('label', 'field', 'Output', text),
    ],
    { label: 'Send output', run: () => chat.toolOutput(call_id, text.value) },
    { label: 'Decline', run: () => chat.toolOutput(call_id, refusal, true) },
  );
}

/**
 * @param {Chat} chat
 * @param {Kept['data']} data
 */
function input(chat, { request_id, kind, message, schema, url }) {
  const { nodes, values } = schemaFields(schema);
  const privacy = 'Stored encrypted, for you alone. The model never sees these values.';
  const accept = () => chat.answer(request_id, 'accept', schema ? values() : undefined);

  return actionForm(
    [
      h('p', 'verbatim', message),
      kind === 'url' && pageLink(url),
      ...nodes,
      kind === 'settings' && h('p', 'figures', privacy),
    ],
    {
      label: kind === 'settings' ? 'Save and continue' : kind === 'url' ? 'Continue' : 'Submit',
      run: accept,
    },
    { label: 'Decline', run: () => chat.answer(request_id, 'decline') },
  );
}

/**
 * The sign-in answers the request itself. Continuing is for one that was made elsewhere.
 * @param {Chat} chat
 * @param {Kept['data']} data
 */
function signIn(chat, { request_id, source, message, url }) {
  const { nodes, confirm } = signInFields(chat.client, source, url);
  const run = async () => (await confirm()) || chat.answer(request_id, 'accept');

  return actionForm(
    [h('p', 'verbatim', message), ...nodes],
    { label: 'Continue', className: '', run },
    { label: 'Decline', run: () => chat.answer(request_id, 'decline') },
  );
}

/**
 * Shows the whole address, and the host that it really names.
 * @param {string} url
 */
function pageLink(url) {
  const link = h('a', { href: url, target: '_blank', rel: 'noopener noreferrer' });

  if (!/^https?:\/\//i.test(url) || !link.host) {
    return h('p', 'error', 'The address is not that of a web page, so it is not shown.');
  }
  link.append(`Open ${link.host}`);
  return h('div', {}, link, h('p', 'figures verbatim', link.href));
}
