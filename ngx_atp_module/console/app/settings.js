// The settings dialog: the theme, and the user's personal settings for tool sources.

import { actionForm, attempt, openDialog } from './controls.js';
import { h } from './dom.js';
import { schemaFields } from './form.js';

const THEME = 'atp.theme';

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? 'system';
}

/** @param {import('../atp.js').Client} client */
export function openSettings(client) {
  const sources = h('div', 'fields');
  const problem = h('p', { className: 'error', role: 'alert' });

  const load = async () => {
    const list = await client.settings();
    sources.replaceChildren(...list.map((entry) => sourceForm(client, entry, load)));
  };

  openDialog('Settings', themeField(), sources, problem);
  attempt(problem, load);
}

function themeField() {
  const options = ['System', 'Light', 'Dark'].map((name) =>
    h('option', { value: name.toLowerCase() }, name),
  );
  const select = h('select', {}, ...options);

  select.value = document.documentElement.dataset.theme ?? '';
  select.onchange = () => {
    localStorage.setItem(THEME, select.value);
    applyTheme();
  };
  return h('label', 'field', 'Theme', select);
}

/**
 * @param {import('../atp.js').Client} client
 * @param {import('../atp.js').Settings} entry
 * @param {() => Promise<void>} reload
 */
function sourceForm(client, { source, settings }, reload) {
  const properties = settings.map(({ name, label, stored }) => {
    const description = stored ? 'Stored. Type a new value to replace it.' : 'Not set.';
    return [name, { type: 'string', title: label, description, writeOnly: true }];
  });
  const { nodes, values } = schemaFields({ properties: Object.fromEntries(properties) });
  const forget = { label: 'Forget', run: () => client.forgetSettings(source).then(reload) };

  return actionForm(
    [h('h3', {}, source), ...nodes],
    { label: 'Save', run: () => client.saveSettings(source, values()).then(reload) },
    ...(settings.some(({ stored }) => stored) ? [forget] : []),
  );
}
