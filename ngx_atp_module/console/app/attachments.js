// The files that wait in the composer for the next message.

import { icon, iconButton } from './controls.js';
import { byId, h } from './dom.js';
import { messageOf } from './format.js';

const MAX_FILES = 10;

export class PendingFiles {
  /** Each file's chip, and its id once it is stored. @type {Map<Element, Promise<string | null>>} */
  #uploads = new Map();
  #list = byId('pending-files');
  #problem = byId('problem');
  #ensureChat;

  /** @param {() => Promise<import('../atp.js').Chat>} ensureChat */
  constructor(ensureChat) {
    const picker = byId('file', HTMLInputElement);
    const main = byId('main');

    this.#ensureChat = ensureChat;
    byId('attach').onclick = () => picker.click();
    picker.onchange = () => {
      this.#add(picker.files);
      picker.value = '';
    };
    main.ondragover = (event) => !event.dataTransfer?.types.includes('Files');
    main.ondrop = (event) => !this.#add(event.dataTransfer?.files);
    // a spreadsheet puts a picture of the cells on the clipboard beside their text
    byId('message').onpaste = ({ clipboardData }) =>
      clipboardData?.types.includes('text/plain') || !this.#add(clipboardData?.files);
  }

  /** Waits for the uploads. Throws if one fails, lest the message go without it. */
  async ids() {
    const ids = await Promise.all(this.#uploads.values());
    if (ids.includes(null)) throw new Error(this.#problem.textContent);
    return /** @type {string[]} */ (ids);
  }

  clear() {
    this.#uploads.clear();
    this.#list.replaceChildren();
  }

  /** @param {FileList | null} [files] */
  #add(files) {
    if (!files?.length) return false;

    if (this.#uploads.size + files.length > MAX_FILES) {
      this.#problem.textContent = `A message can have ${MAX_FILES} files at most.`;
    } else {
      this.#problem.textContent = '';
      for (const file of files) this.#upload(file);
    }
    return true;
  }

  /** @param {File} file */
  #upload(file) {
    const chat = this.#ensureChat();
    const chip = h('li', { className: 'chip', ariaBusy: 'true' }, icon('file'));
    const forget = () => {
      this.#uploads.delete(chip);
      chip.remove();
    };
    const stored = chat
      .then((target) => target.upload(file, file.name))
      .catch((error) => {
        this.#problem.textContent = `${file.name}: ${messageOf(error)}`;
        forget();
        return null;
      })
      .finally(() => chip.removeAttribute('aria-busy'));

    const remove = async () => {
      forget();
      const id = await stored;
      // an unsent file expires by itself, so a failure here needs no word
      if (id) await (await chat).deleteAttachment(id).catch(() => {});
    };

    chip.append(h('span', 'file-name', file.name));
    chip.append(iconButton('cross', `Remove ${file.name}`, remove));
    this.#uploads.set(chip, stored);
    this.#list.append(chip);
  }
}
