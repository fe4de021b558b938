// One file of a draft, from its choice until it is sent or removed.

import { hasCode, messageOf } from '../wording.js';

export class Upload {
  #draft;
  #cancel = new AbortController();
  /** Settles once nothing is on its way. */
  settled = Promise.resolve();
  /** How much has been sent, from 0 to 1, while it is on its way. @type {number | null} */
  progress = null;
  /** Its bytes, while it waits for the person to name their encoding. @type {Blob | null} */
  undecoded = null;

  /**
   * @param {import('./draft.js').Draft} draft
   * @param {string} name
   * @param {string} [id] Empty until it is stored.
   */
  constructor(draft, name, id = '') {
    this.#draft = draft;
    this.name = name;
    this.id = id;
  }

  /** @param {Blob} bytes */
  start(bytes) {
    this.progress = 0;
    this.undecoded = null;
    this.settled = this.#store(bytes);
    this.#draft.change();
  }

  async remove() {
    this.#cancel.abort();
    this.#draft.detach([this]);
    await this.settled;

    if (this.id) {
      // it goes with its chat at the latest, so a failure here needs no word
      await (await this.#draft.chat()).deleteAttachment(this.id).catch(() => {});
    }
    await this.#draft.releaseChat();
  }

  /** @param {Blob} bytes */
  async #store(bytes) {
    const draft = this.#draft;
    const { signal } = this.#cancel;
    /** @param {number} part */
    const onProgress = (part) => {
      this.progress = part;
      draft.onChange();
    };

    try {
      this.id = await (await draft.chat()).upload(bytes, this.name, { signal, onProgress });
    } catch (error) {
      if (signal.aborted) return;

      if (hasCode(error, 'unreadable_text')) {
        this.undecoded = bytes;
        draft.report(`${this.name}: Its text cannot be read yet. Choose its encoding.`);
      } else {
        draft.detach([this]);
        draft.report(`${this.name}: ${messageOf(error)}`);
        draft.releaseChat();
      }
    }
    this.progress = null;
    draft.change();
  }
}
