// The message box. It sends between turns, and steers during one.

import { AtpError, newKey } from '../atp.js';
import { PendingFiles } from './attachments.js';
import { attempt } from './controls.js';
import { byId, h, setChildren, setText, viewOf } from './dom.js';
import { showLatest } from './transcript.js';

export class Composer {
  #form = byId('composer', HTMLFormElement);
  #box = byId('message', HTMLTextAreaElement);
  #target = byId('target', HTMLSelectElement);
  #stop = byId('stop');
  #scenarios = byId('scenarios');
  #problem = byId('problem');
  #files;
  #ensureChat;
  #running = false;
  #sending = false;
  /** A message whose fate is unknown keeps its key, so that a second Send cannot double it. */
  #unconfirmed = { request: '', key: '' };
  /** @type {Map<string, HTMLOptionElement>} */
  #targets = new Map();
  #draftKey = '';

  /**
   * @param {{name: string, text: string}[]} scenarios
   * @param {() => Promise<import('../atp.js').Chat>} ensureChat The open chat, or else a new one.
   */
  constructor(scenarios, ensureChat) {
    this.#ensureChat = ensureChat;
    this.#files = new PendingFiles(ensureChat);

    for (const { name, text } of scenarios) {
      const box = h('input', { type: 'checkbox', value: name });
      this.#scenarios.append(h('label', { className: 'chip', title: text }, box, name));
    }

    this.#form.onsubmit = (event) => {
      event.preventDefault();
      this.#submit();
    };
    this.#box.oninput = () => this.#setDraft(this.#box.value);
    this.#box.onkeydown = (event) => {
      // an on-screen keyboard has no Shift+Enter
      const sends = !event.shiftKey && !event.isComposing && matchMedia('(hover: hover)').matches;
      if (event.key !== 'Enter' || !sends) return;
      event.preventDefault();
      this.#submit();
    };
    this.#stop.onclick = () => this.stop();
  }

  /** @param {string} chatId Empty for a chat that is yet to be made. */
  open(chatId) {
    this.#draftKey = `atp.draft.${chatId}`;
    this.#setDraft(sessionStorage.getItem(this.#draftKey) ?? '');
    this.#files.clear();
    this.#targets.clear();
    this.#problem.textContent = '';
    this.update(undefined);
  }

  /** @param {string} chatId The chat that has been made for the draft. */
  adopt(chatId) {
    sessionStorage.removeItem(this.#draftKey);
    this.#draftKey = `atp.draft.${chatId}`;
    this.#setDraft(this.#box.value);
  }

  focus() {
    this.#box.focus();
  }

  stop() {
    if (!this.#running) return;
    this.focus();
    attempt(this.#problem, async () => (await this.#ensureChat()).cancel());
  }

  /** @param {import('../atp.js').Turn | undefined} turn The latest. */
  update(turn) {
    const running = Boolean(turn && !turn.outcome);
    const agents = turn?.agents.filter((agent) => agent.status === 'running') ?? [];
    const options = agents.map(({ instance_id, name, title }) =>
      viewOf(this.#targets, instance_id, () =>
        h('option', { value: instance_id }, title ? `To ${name}: ${title}` : `To ${name}`),
      ),
    );

    this.#running = running;
    this.#box.placeholder = running ? 'Steer the work in progress' : 'Write a message';
    this.#stop.hidden = !running;
    this.#scenarios.hidden = running;
    this.#target.hidden = options.length < 2;
    byId('attach').hidden = running;
    setChildren(this.#target, options);
    setText(byId('send'), running ? 'Steer' : 'Send');
  }

  /** @param {string} text */
  #setDraft(text) {
    if (this.#box.value !== text) this.#box.value = text;
    this.#box.style.height = 'auto';
    this.#box.style.height = `${this.#box.scrollHeight}px`;

    if (text) sessionStorage.setItem(this.#draftKey, text);
    else sessionStorage.removeItem(this.#draftKey);
  }

  async #submit() {
    const text = this.#box.value;
    if (this.#sending || !text.trim()) return;

    this.#sending = true;
    await attempt(this.#problem, async () => {
      const chat = await this.#ensureChat();
      const draftKey = this.#draftKey;

      if (this.#running) await this.#steer(chat, text);
      else await this.#send(chat, text);

      // meanwhile the person may have typed on, or opened another chat
      sessionStorage.removeItem(draftKey);
      if (draftKey === this.#draftKey) this.#setDraft(this.#box.value.replace(text, ''));
      showLatest();
    });
    this.#sending = false;
  }

  /**
   * @param {import('../atp.js').Chat} chat
   * @param {string} text
   */
  async #steer(chat, text) {
    try {
      await chat.steer(text, this.#target.value || undefined);
    } catch (error) {
      if (!(error instanceof AtpError && error.code === 'no_turn_in_progress')) throw error;
      await this.#send(chat, text); // the turn ended a moment ago
    }
  }

  /**
   * @param {import('../atp.js').Chat} chat
   * @param {string} text
   */
  async #send(chat, text) {
    const picked = [...this.#scenarios.querySelectorAll('input')].filter((box) => box.checked);
    const fields = {
      attachment_ids: await this.#files.ids(),
      scenarios: picked.map((box) => box.value),
      timezone: Intl.DateTimeFormat().resolvedOptions().timeZone,
    };
    const request = JSON.stringify([chat.id, text, fields]);

    if (request !== this.#unconfirmed.request) this.#unconfirmed = { request, key: newKey() };
    await chat.send(text, { ...fields, idempotencyKey: this.#unconfirmed.key });

    this.#unconfirmed = { request: '', key: '' };
    this.#files.clear();
    for (const box of picked) box.checked = false;
  }
}
