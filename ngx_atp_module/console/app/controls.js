// Icons, buttons, disclosures and dialogs.

import { h } from './dom.js';
import { messageOf } from './wording.js';

const SVG = 'http://www.w3.org/2000/svg';

/** Strokes on a grid of 20. @type {Record<string, string>} */
const ICONS = {
  check: 'm4 10.5 4 4 8-9',
  clip: 'm15.5 9.5-5.6 5.6a3.5 3.5 0 0 1-5-5l6-6a2.3 2.3 0 0 1 3.3 3.3l-5.9 5.9a1.1 1.1 0 0 1-1.6-1.6l5.3-5.3',
  code: 'm6.5 6-4 4 4 4m7-8 4 4-4 4M11.2 4.5l-2.4 11',
  copy: 'M7 7h9v9H7zM4 13V4h9',
  cross: 'm5 5 10 10M15 5 5 15',
  down: 'M10 4v12m-5-5 5 5 5-5',
  download: 'M10 3v10m-4-4 4 4 4-4M4 16.5h12',
  exit: 'M8 4H4v12h4m0-6h9m-3.5-3.5L17 10l-3.5 3.5',
  file: 'M5 3h6l4 4v10H5zm6 0v4h4',
  folder: 'M3 4.5h5l1.5 2H17v9H3z',
  menu: 'M3 5.5h14M3 10h14M3 14.5h14',
  more: 'M4.5 9.5v1M10 9.5v1m5.5-1v1',
  pencil: 'm4 16 .8-3.6L13.2 4 16 6.8l-8.4 8.4zm7.5-10.3 2.8 2.8',
  plus: 'M10 4v12M4 10h12',
  retry: 'M16 10a6 6 0 1 1-2-4.5l2 2M16 3.5v4h-4',
  sliders: 'M3 6.5h14M3 13.5h14M7.5 4v5m5 2v5',
  stop: 'M5.5 5.5h9v9h-9z',
  thumbDown: 'M6.5 11H3V3.5h3.5zm0 0 3 6a2 2 0 0 0 2-2v-2.5H17l-1.5-9h-9',
  thumbUp: 'M6.5 9H3v7.5h3.5zm0 0 3-6a2 2 0 0 1 2 2v2.5H17l-1.5 9h-9',
  trash: 'M3.5 6h13M8 6V3.5h4V6M5.5 6l.7 10.5h7.6L14.5 6',
};

/** @param {string} name */
export function icon(name) {
  const svg = document.createElementNS(SVG, 'svg');
  svg.setAttribute('viewBox', '0 0 20 20');
  svg.ariaHidden = 'true';
  svg.appendChild(document.createElementNS(SVG, 'path')).setAttribute('d', ICONS[name]);
  return svg;
}

export function drawPageIcons() {
  for (const node of document.querySelectorAll('button')) {
    if (node.dataset.icon) node.prepend(icon(node.dataset.icon));
    node.title ||= node.ariaLabel ?? '';
  }
}

/**
 * When a click makes a button go, another may slide under the pointer. The second half of a
 * double click or a double tap was not meant for that one.
 */
export function ignoreStrayClicks() {
  const DOUBLE_TAP_MS = 500;
  const SLACK = 24;
  /** @type {{button: Element | null, event: MouseEvent} | undefined} */
  let first;

  /** @param {MouseEvent} event */
  const isSecond = (event) =>
    event.detail > 1 ||
    // not every phone counts taps
    (event.detail === 1 &&
      matchMedia('(hover: none)').matches &&
      first !== undefined &&
      event.timeStamp - first.event.timeStamp < DOUBLE_TAP_MS &&
      Math.hypot(event.x - first.event.x, event.y - first.event.y) < SLACK);

  /** @param {MouseEvent} event */
  const check = (event) => {
    const button = event.target instanceof Element ? event.target.closest('button') : null;

    if (!isSecond(event)) {
      first = { button, event };
    } else if (button && button !== first?.button) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  addEventListener('click', check, { capture: true });
}

/**
 * @param {string} name
 * @param {string} label
 * @param {() => void} onclick
 */
export function iconButton(name, label, onclick) {
  const properties = { className: 'icon-button', ariaLabel: label, title: label, onclick };
  return h('button', { type: 'button', ...properties }, icon(name));
}

/**
 * @param {string} label
 * @param {() => string} text
 */
export function copyButton(label, text) {
  const button = iconButton('copy', label, async () => {
    await navigator.clipboard.writeText(text());
    button.replaceChildren(icon('check'));
    setTimeout(() => button.replaceChildren(icon('copy')), 1500);
  });
  button.hidden = !window.isSecureContext; // where there is no clipboard
  return button;
}

/**
 * A <details> whose body is drawn only while it is open.
 * @param {string} className
 * @param {import('./dom.js').Child[]} summary
 * @param {HTMLElement} body
 * @param {() => void} draw
 */
export function disclosure(className, summary, body, draw) {
  const node = h('details', className, h('summary', {}, ...summary), body);
  node.ontoggle = () => node.open && draw();
  return node;
}

/**
 * Runs a command, and shows why it failed, if it does.
 * @param {HTMLElement} problem
 * @param {() => Promise<unknown>} command
 */
export async function attempt(problem, command) {
  problem.textContent = '';
  try {
    await command();
    return true;
  } catch (error) {
    problem.textContent = messageOf(error);
    return false;
  }
}

/** @typedef {{label: string, run: () => Promise<unknown>, className?: string}} Action */

/**
 * A form with one action that submits it, and others that skip its validation.
 * @param {import('./dom.js').Child[]} content
 * @param {Action} main
 * @param {Action[]} others
 */
export function actionForm(content, main, ...others) {
  const problem = h('p', { className: 'error', role: 'alert' });
  let busy = false;

  /** @param {Action} action */
  const run = async (action) => {
    if (busy) return;
    busy = true;
    await attempt(problem, action.run);
    busy = false;
  };
  const buttons = [
    h('button', `button ${main.className ?? 'primary'}`, main.label),
    ...others.map((other) =>
      h('button', { type: 'button', className: 'button', onclick: () => run(other) }, other.label),
    ),
  ];

  const form = h('form', 'fields', ...content, problem, h('div', 'actions', ...buttons));
  form.onsubmit = (event) => {
    event.preventDefault();
    run(main);
  };
  return form;
}

/**
 * @param {string} title
 * @param {HTMLElement[]} content
 */
export function openDialog(title, ...content) {
  const close = iconButton('cross', 'Close', () => dialog.close());
  const dialog = h('dialog', 'card', h('h2', {}, title), ...content, close);

  dialog.ariaLabel = title;
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * A dialog that closes once its action has worked.
 * @param {string} title
 * @param {HTMLElement} content
 * @param {Action} action
 */
export function confirmDialog(title, content, action) {
  const run = () => action.run().then(close);
  const close = async () => dialog.close();
  const form = actionForm([content], { ...action, run }, { label: 'Cancel', run: close });
  const dialog = openDialog(title, form);
  return dialog;
}
