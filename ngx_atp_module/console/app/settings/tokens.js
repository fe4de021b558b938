// The user's personal settings for tool sources, which are mostly tokens.

import { actionForm } from '../controls.js';
import { h } from '../dom.js';
import { schemaFields } from '../form.js';

/** @typedef {import('../../atp.js').Client} Client */

/** @param {Client} client */
export async function hasTokens(client) {
  return (await client.settings()).some(({ settings }) => settings.length > 0);
}

/** @param {import('./pages.js').Context} context */
export async function drawTokens({ client }) {
  const sources = await client.settings();
  return sources.map((entry) => entry.settings.length > 0 && sourceForm(client, entry));
}

/**
 * Gives a source's values, which have just been saved, to the chats that still ask for them.
 * A chat that this does not reach goes on asking, so a failure needs no word.
 * @param {Client} client
 * @param {string} source
 * @param {Record<string, unknown>} values
 */
export async function answerWaitingChats(client, source, values) {
  const chats = await client.chats().catch(() => []);

  for (const { id } of chats.filter(({ activity }) => activity === 'waiting')) {
    const chat = client.chat(id);
    const state = await chat.snapshot().catch(() => null);
    // one answer serves all of a chat's calls to that source
    const request = state?.turns
      .at(-1)
      ?.requests.find(({ data }) => data.kind === 'settings' && data.source === source);
    if (!request) continue;

    const { request_id, schema } = request.data;
    const asked = Object.entries(values).filter(([name]) => name in schema.properties);
    await chat.answer(request_id, 'accept', Object.fromEntries(asked)).catch(() => {});
  }
}

/**
 * It redraws only itself, so that what is typed for another source stays.
 * @param {Client} client
 * @param {import('../../atp.js').Settings} entry
 * @returns {HTMLFormElement}
 */
function sourceForm(client, { source, settings }) {
  const properties = settings.map(({ name, label, stored }) => {
    const description = stored ? 'Stored. Type a new value to replace it.' : 'Not set.';
    return [name, { type: 'string', title: label, description, writeOnly: true }];
  });
  const { nodes, values } = schemaFields({ properties: Object.fromEntries(properties) });

  /** @param {(setting: (typeof settings)[number]) => boolean} isStored */
  const redraw = (isStored) => {
    const changed = settings.map((setting) => ({ ...setting, stored: isStored(setting) }));
    const next = sourceForm(client, { source, settings: changed });
    const focused = form.contains(document.activeElement);

    form.replaceWith(next);
    if (focused) next.querySelector('button')?.focus();
  };
  const save = async () => {
    const typed = Object.fromEntries(Object.entries(values()).filter(([, value]) => value));
    if (Object.keys(typed).length === 0) throw new Error('Type a value first.');

    await client.saveSettings(source, typed);
    redraw(({ name, stored }) => stored || name in typed);
    answerWaitingChats(client, source, typed);
  };
  const forget = () => client.forgetSettings(source).then(() => redraw(() => false));

  const form = actionForm(
    [h('h3', {}, source), ...nodes],
    { label: 'Save', run: save },
    ...(settings.some(({ stored }) => stored) ? [{ label: 'Forget', run: forget }] : []),
  );
  form.ariaLabel = source;
  return form;
}
