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
