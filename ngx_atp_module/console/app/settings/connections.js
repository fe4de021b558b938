// The accounts that the user connects at tool sources, with OAuth.

import { SIGN_IN_CHANNEL } from '../../atp.js';
import { actionForm, attempt } from '../controls.js';
import { h } from '../dom.js';

/** @typedef {import('../../atp.js').Client} Client */

/** @param {Client} client */
export async function hasConnections(client) {
  return (await client.connections()).length > 0;
}

/** @param {import('./pages.js').Context} context */
export async function drawConnections({ client, signal }) {
  const list = h('div', 'fields');
  const problem = h('p', { className: 'error', role: 'alert' });

  const load = async () => {
    const connections = await client.connections();
    const forms = connections.map((entry) => connectionForm(client, entry, load));
    list.replaceChildren(...(await Promise.all(forms)));
  };
  await load();

  // A sign-in ends in another tab.
  const channel = new BroadcastChannel(SIGN_IN_CHANNEL);
  channel.onmessage = ({ data }) => data.code || attempt(problem, load);
  signal.addEventListener('abort', () => channel.close());

  return [list, problem];
}

/**
 * @param {Client} client
 * @param {import('../../atp.js').Connection} connection
 * @param {() => Promise<void>} reload
 */
async function connectionForm(client, { source, connected, connected_at, scope }, reload) {
  let form;

  if (connected) {
    const since = new Date(connected_at ?? 0).toLocaleDateString();
    form = actionForm(
      [
        h('h3', {}, source),
        h('p', {}, `Connected since ${since}.`),
        scope && h('p', 'figures verbatim', `Permissions: ${scope}`),
      ],
      { label: 'Disconnect', className: '', run: () => client.disconnect(source).then(reload) },
    );
  } else {
    const { url } = await client.beginConnection(source);
    const { nodes, confirm } = signInFields(client, source, url);
    form = actionForm([h('h3', {}, source), h('p', {}, 'Not connected.'), ...nodes], {
      label: 'Done',
      className: '',
      run: () => confirm().then(reload),
    });
  }

  form.ariaLabel = source;
  return form;
}

/**
 * The link to a sign-in, and once it has been opened, a field for the code that it may end with.
 * @param {Client} client
 * @param {string} source
 * @param {string} url
 */
export function signInFields(client, source, url) {
  const code = h('input', { autocomplete: 'off', spellcheck: false });
  const field = h(
    'label',
    { className: 'field', hidden: true },
    'Code, if you are given one',
    code,
  );
  const link = h('a', { className: 'button primary', href: url, target: '_blank' }, 'Sign in');

  link.rel = 'noopener noreferrer';
  link.onclick =
    link.onauxclick =
    link.oncontextmenu =
      () => {
        field.hidden = false;
      };

  /** Returns whether there was a code to send. */
  const confirm = async () => {
    const typed = code.value.trim();
    if (typed) await client.confirmConnection(source, typed);
    return typed !== '';
  };
  return { nodes: [h('div', {}, link), field], confirm };
}
