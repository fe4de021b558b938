// Signing in: with the cookie that the browser has, or else with a key.

import { AtpError, Client } from '../atp.js';
import { attempt } from './controls.js';
import { byId } from './dom.js';
import { messageOf } from './format.js';

const KEY = 'atp.key';

/** @typedef {{client: Client, teams: import('../atp.js').Team[], byKey: boolean}} Session */

/** @param {unknown} error */
export function isUnauthenticated(error) {
  return error instanceof AtpError && error.status === 401;
}

/** @returns {Promise<Session>} */
export async function signIn() {
  const key = sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY) ?? '';

  try {
    return await connect(key);
  } catch (error) {
    if (!isUnauthenticated(error)) return askForKey(messageOf(error));
    if (!key) return askForKey('');

    forgetKey();
    return askForKey('Your key is no longer valid.');
  }
}

export function signOut() {
  forgetKey();
  sessionStorage.clear();
  history.replaceState(null, '', location.pathname);
  location.reload();
}

function forgetKey() {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
}

/**
 * @param {string} key
 * @returns {Promise<Session>}
 */
async function connect(key) {
  const config = await (await fetch('config.json')).json();
  const client = new Client({ url: config.api, key });
  return { client, teams: await client.teams(), byKey: key !== '' };
}

/**
 * @param {string} reason
 * @returns {Promise<Session>}
 */
function askForKey(reason) {
  const field = byId('key', HTMLInputElement);
  const problem = byId('sign-in-error');

  byId('gate').hidden = false;
  problem.textContent = reason;
  field.focus();

  return new Promise((resolve) => {
    byId('sign-in').onsubmit = (event) => {
      event.preventDefault();
      attempt(problem, async () => {
        const key = field.value.trim();
        const invalid = new Error('That key is not valid.');
        if (!/^[!-~]+$/.test(key)) throw invalid;

        const session = await connect(key).catch((error) => {
          throw isUnauthenticated(error) ? invalid : error;
        });
        const remember = byId('remember', HTMLInputElement).checked;

        (remember ? localStorage : sessionStorage).setItem(KEY, key);
        field.value = '';
        byId('gate').hidden = true;
        resolve(session);
      });
    };
  });
}
