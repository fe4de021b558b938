// The next message of one chat: its text, files and choices, and what became of the last try.
// A draft goes on uploading and sending while another chat is open, and outlasts a refresh.

import { forget, keep, recall } from '../storage.js';
import { messageOf } from '../wording.js';
import { discardUnstarted, markUnstarted, unmarkUnstarted } from './unstarted.js';
import { Upload } from './upload.js';

/** @typedef {import('../../atp.js').Chat} Chat */
/** @typedef {import('../../atp.js').Client} Client */

/**
 * @typedef {object} Content
 * @property {string} text
 * @property {string} team For a new chat. This and `model` are empty for the default.
 * @property {string} model
 * @property {string[]} scenarios
 * @property {{id: string, name: string} | null} target The member to steer; null for the lead.
 * @property {string} stopped The turn that the person has asked to stop.
 * @property {string} madeId For a new chat, once it had to be made.
 * @property {Unconfirmed | null} unconfirmed
 */

/**
 * @typedef {object} Unconfirmed What was sent with no answer, and so may have arrived.
 * @property {string} text
 * @property {string} [request] A message with all its fields.
 * @property {string} [key] That message's idempotency key.
 * @property {number} [after] For a steer: the chat's last event before it.
 */

const MAX_FILES = 10;

/** By the chat's id, which is empty for a new chat. @type {Map<string, Draft>} */
const drafts = new Map();

/**
 * @param {Client} client
 * @param {string} chatId
 */
export function draftOf(client, chatId) {
  const draft = drafts.get(chatId) ?? new Draft(client, chatId);
  drafts.set(chatId, draft);
  return draft;
}

export class Draft {
  #client;
  /** @type {Promise<Chat> | undefined} */
  #making;
  /** @type {Content} */
  content = {
    text: '',
    team: '',
    model: '',
    scenarios: [],
    target: null,
    stopped: '',
    madeId: '',
    unconfirmed: null,
  };
  /** @type {Upload[]} */
  files = [];
  /** @type {string[]} */
  problems = [];
  sending = false;
  onChange = () => {};

  /**
   * @param {Client} client
   * @param {string} chatId
   */
  constructor(client, chatId) {
    const kept = recall(`draft.${chatId}`);

    this.#client = client;
    this.chatId = chatId;
    Object.assign(this.content, kept?.content);
    this.problems = kept?.problems ?? [];
    if (this.content.madeId) markUnstarted(this.content.madeId);

    for (const { name, id } of kept?.files ?? []) {
      if (id) this.files.push(new Upload(this, name, id));
      else this.problems.push(`${name}: It had not finished uploading. Attach it again.`);
    }
  }

  get hasChat() {
    return Boolean(this.chatId || this.content.madeId || this.#making);
  }

  /** @param {Partial<Content>} [changes] */
  change(changes) {
    const files = this.files.map(({ name, id }) => ({ name, id }));

    Object.assign(this.content, changes);
    keep(`draft.${this.chatId}`, { content: this.content, files, problems: this.problems });
    this.onChange();
  }

  /**
   * Runs a command, and shows why it failed, if it does.
   * @param {() => Promise<unknown>} command
   */
  async attempt(command) {
    this.problems = [];
    this.change();
    try {
      await command();
      return true;
    } catch (error) {
      this.report(messageOf(error));
      return false;
    }
  }

  /** @param {string} problem */
  report(problem) {
    this.problems.push(problem);
    this.change();
  }

  /** @param {File[]} files */
  attach(files) {
    if (this.files.length + files.length > MAX_FILES) {
      this.problems = [`A message can have ${MAX_FILES} files at most.`];
    } else {
      this.problems = [];
      for (const file of files) {
        const upload = new Upload(this, file.name);
        this.files.push(upload);
        upload.start(file);
      }
    }
    this.change();
  }

  /** @param {Upload[]} uploads */
  detach(uploads) {
    this.files = this.files.filter((upload) => !uploads.includes(upload));
    this.change();
  }

  /** Its chat, which is made if it is a new one. */
  async chat() {
    const id = this.chatId || this.content.madeId;
    if (id) return this.#client.chat(id);

    this.#making ??= this.#make().finally(() => {
      this.#making = undefined;
      this.onChange();
    });
    return this.#making;
  }

  async #make() {
    const chat = await this.#client.createChat(this.content.team || undefined);
    markUnstarted(chat.id);
    this.change({ madeId: chat.id });
    return chat;
  }

  /** After a first message: it is now that chat's draft, and the next new chat gets another. */
  adopt() {
    drafts.delete('');
    forget('draft.');
    this.chatId = this.content.madeId;
    drafts.set(this.chatId, this);
    unmarkUnstarted(this.chatId);
    this.change({ madeId: '' });
  }

  /** Deletes the chat that was made for it, if nothing has come of that. */
  async releaseChat() {
    const { madeId, unconfirmed } = this.content;
    if (!madeId || unconfirmed || this.sending || this.files.length) return;

    this.change({ madeId: '' });
    await discardUnstarted(this.#client.chat(madeId));
  }
}
