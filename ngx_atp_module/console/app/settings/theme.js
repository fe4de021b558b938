// Light or dark. The choice is the device's, whoever is signed in.

import { h } from '../dom.js';

const THEME = 'atp.theme';

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? 'system';
}

export function drawTheme() {
  const options = ['System', 'Light', 'Dark'].map((name) =>
    h('option', { value: name.toLowerCase() }, name),
  );
  const select = h('select', {}, ...options);

  select.value = document.documentElement.dataset.theme ?? '';
  select.onchange = () => {
    localStorage.setItem(THEME, select.value);
    applyTheme();
  };
  return [h('label', 'field', 'Theme', select)];
}
