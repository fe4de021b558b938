// Signing in, with the cookie that the browser has or else with a key. A page serves one user
// for all its life: for the next one it is loaded anew, so that nothing is left of the last.

import { AtpError, Client } from '../atp.js';
import { attempt } from './controls.js';
import { byId, setText } from './dom.js';
import { keepFor } from './storage.js';
import { messageOf } from './wording.js';

const KEY = 'atp.key';
const signOuts = new BroadcastChannel('atp.sign-out');

/** @typedef {{api: string, admin?: string, sign_in?: string}} Config */

/** A client that tells when its user is no longer signed in, and sends nothing after that. */
export class Session extends Client {
  #config;
  #key;
  #ending = new AbortController();
  ended = this.#ending.signal;
  userId = '';
  /** @type {import('../atp.js').Team[]} */
  offeredTeams = [];

  /**
   * @param {Config} config
   * @param {string} key
   */
  constructor(config, key) {
    super({ url: config.api, key, redirect: 'manual' });
    this.#config = config;
    this.#key = key;
    this.byKey = key !== '';

    // by default within the API's prefix, since the key must reach no other application
    const url = config.admin ?? `${config.api.replace(/\/+$/, '')}/admin`;
    this.admin = new Client({ url, key, redirect: 'manual' });
  }

  /** @type {Client['fetch']} */
  async fetch(method, path, options) {
    this.ended.throwIfAborted();
    try {
      return await super.fetch(method, path, options);
    } catch (error) {
      if (isUnauthenticated(error)) this.#ending.abort(error);
      throw error;
    }
  }

  async open() {
    [this.userId, this.offeredTeams] = await Promise.all([this.#askWho(), this.teams()]);
    return this;
  }

  /** From now on the page goes when the user does. */
  guard() {
    if (keepFor(this.userId)) history.replaceState(null, '', location.pathname);

    this.ended.onabort = () => this.#showEnd();
    signOuts.onmessage = ({ data }) => this.byKey && data === this.userId && leave();
    addEventListener('storage', () => this.#checkKey());
    addEventListener('pageshow', () => this.#checkKey());
    addEventListener('focus', () => this.#checkCookie());
  }

  signOut() {
    signOuts.postMessage(this.userId);
    if (localStorage.getItem(KEY) === this.#key) localStorage.removeItem(KEY);
    leave();
  }

  /** @returns {Promise<string>} */
  async #askWho() {
    return (await this.request('GET', '/workspaces/default')).data.user_id;
  }

  #checkKey() {
    if (this.byKey && storedKey() !== this.#key) location.reload();
  }

  /** Somebody else may have signed on in another tab. */
  async #checkCookie() {
    if (this.byKey) return;
    const userId = await this.#askWho().catch(() => this.userId);
    if (userId !== this.userId) location.reload();
  }

  #showEnd() {
    for (const dialog of document.querySelectorAll('dialog')) dialog.close();
    byId('app').hidden = true;
    document.title = 'ATP Console';
    showNotice('You are signed out', 'Your session has ended.', 'Sign in again', () => {
      if (this.#config.sign_in && !this.byKey) location.assign(this.#config.sign_in);
      else location.reload();
    });
  }
}

/** @returns {Promise<Session>} Never, if the server cannot be used. */
export async function signIn() {
  const session = await connect().catch((error) => {
    showNotice('The console cannot start', messageOf(error), 'Try again', () => location.reload());
    return new Promise(() => {});
  });
  session.guard();
  return session;
}

async function connect() {
  const config = await loadConfig();
  const key = storedKey();

  try {
    return await new Session(config, key).open();
  } catch (error) {
    // another key may have the right that this one lacks
    if (error instanceof AtpError && error.status === 403) {
      return askForKey(config, messageOf(error));
    }
    if (!isUnauthenticated(error)) throw error;

    for (const storage of [sessionStorage, localStorage]) {
      if (storage.getItem(KEY) === key) storage.removeItem(KEY);
    }
    return askForKey(config, key && 'Your key is no longer valid.');
  }
}

/** @returns {Promise<Config>} */
async function loadConfig() {
  try {
    return await (await fetch('config.json')).json();
  } catch (cause) {
    throw new Error('Its configuration could not be loaded.', { cause });
  }
}

/** @param {unknown} error */
function isUnauthenticated(error) {
  return error instanceof AtpError && error.status === 401;
}

function storedKey() {
  return sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY) ?? '';
}

function leave() {
  sessionStorage.clear();
  history.replaceState(null, '', location.pathname);
  location.reload();
}

/**
 * Fills the page with a notice that has one way on.
 * @param {string} title
 * @param {string} text
 * @param {string} label
 * @param {() => void} action
 */
function showNotice(title, text, label, action) {
  const button = byId('notice-action');

  setText(byId('notice-title'), title);
  setText(byId('notice-text'), text);
  setText(button, label);
  byId('gate').hidden = false;
  byId('sign-in').hidden = true;
  byId('notice').hidden = false;
  button.onclick = action;
  // not the button, which the Enter at the end of a message would press
  byId('notice-title').focus();
}

/**
 * @param {Config} config
 * @param {string} reason
 * @returns {Promise<Session>}
 */
function askForKey(config, reason) {
  const field = byId('key', HTMLInputElement);
  const problem = byId('sign-in-error');
  const signOn = byId('sign-on', HTMLAnchorElement);

  byId('gate').hidden = false;
  signOn.hidden = !config.sign_in;
  signOn.href = config.sign_in ?? '';
  problem.textContent = reason;
  field.focus();

  return new Promise((resolve) => {
    byId('sign-in').onsubmit = (event) => {
      event.preventDefault();
      attempt(problem, async () => {
        const key = field.value.trim();
        const invalid = new Error('That key is not valid.');
        if (!/^[!-~]+$/.test(key)) throw invalid;

        const session = await new Session(config, key).open().catch((error) => {
          throw isUnauthenticated(error) ? invalid : error;
        });
        const remember = byId('remember', HTMLInputElement).checked;

        sessionStorage.removeItem(KEY);
        (remember ? localStorage : sessionStorage).setItem(KEY, key);
        field.value = '';
        byId('gate').hidden = true;
        resolve(session);
      });
    };
  });
}
