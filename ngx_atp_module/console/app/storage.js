// What a person has typed and not yet sent. It lasts as long as the tab, and for one user only.

const PREFIX = 'atp.kept.';
const OWNER = 'atp.owner';

/**
 * Drops what another user has left in this tab.
 * @param {string} userId
 * @returns {boolean} Whether there was such a user.
 */
export function keepFor(userId) {
  const owner = sessionStorage.getItem(OWNER);

  for (const name of owner === userId ? [] : Object.keys(sessionStorage)) {
    if (name.startsWith(PREFIX)) sessionStorage.removeItem(name);
  }
  sessionStorage.setItem(OWNER, userId);
  return owner !== null && owner !== userId;
}

/**
 * @param {string} name
 * @returns {any} Null if nothing is kept.
 */
export function recall(name) {
  return JSON.parse(sessionStorage.getItem(PREFIX + name) ?? 'null');
}

/**
 * @param {string} name
 * @param {unknown} value
 */
export function keep(name, value) {
  try {
    sessionStorage.setItem(PREFIX + name, JSON.stringify(value));
  } catch {
    forget(name); // the storage is full, and an older value must not pass for this one
  }
}

/** @param {string} name */
export function forget(name) {
  sessionStorage.removeItem(PREFIX + name);
}

/**
 * Fills in the fields under a node as they were left, and keeps each change. Secrets are not kept.
 * @param {string} name
 * @param {HTMLElement} node
 */
export function keepFields(name, node) {
  const fields = /** @type {HTMLInputElement[]} */ ([
    ...node.querySelectorAll('input:not([type="password"]), select, textarea'),
  ]);
  /** @param {HTMLInputElement} field */
  const property = (field) => (field.type === 'checkbox' ? 'checked' : 'value');
  const values = () => fields.map((field) => field[property(field)]);
  const kept = recall(name);

  if (kept?.length === fields.length) {
    for (const [n, field] of fields.entries()) Object.assign(field, { [property(field)]: kept[n] });
  }
  node.addEventListener('input', () => keep(name, values()));
}
