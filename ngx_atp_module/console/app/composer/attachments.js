// Picking, dropping and pasting files, and the chips of those that wait in the open draft.

import { icon, iconButton } from '../controls.js';
import { byId, h, setChildren } from '../dom.js';
import { chooseEncoding } from './encoding.js';

/** @typedef {import('./upload.js').Upload} Upload */

export class Attachments {
  /** @type {WeakMap<Upload, Chip>} */
  #chips = new WeakMap();

  /** @param {(files: File[]) => void} onFiles */
  constructor(onFiles) {
    const picker = byId('file', HTMLInputElement);
    /** @param {FileList | null} [files] */
    const take = (files) => {
      if (files?.length) onFiles([...files]);
      return Boolean(files?.length);
    };

    byId('attach').onclick = () => picker.click();
    picker.onchange = () => {
      take(picker.files);
      picker.value = '';
    };
    // anywhere, since the browser would leave the console to show the file
    byId('app').ondragover = (event) => !event.dataTransfer?.types.includes('Files');
    byId('app').ondrop = (event) => !take(event.dataTransfer?.files);
    // a spreadsheet puts a picture of the cells on the clipboard beside their text
    byId('message').onpaste = ({ clipboardData }) =>
      clipboardData?.types.includes('text/plain') || !take(clipboardData?.files);
  }

  /** @param {import('./draft.js').Draft} draft */
  draw(draft) {
    const nodes = draft.files.map((upload) => {
      const chip = this.#chips.get(upload) ?? new Chip(draft, upload);
      this.#chips.set(upload, chip);
      chip.update();
      return chip.node;
    });
    setChildren(byId('pending-files'), nodes);
  }
}

class Chip {
  #upload;
  #progress = h('progress');
  #encoding = h('button', { type: 'button', className: 'link' }, 'Choose encoding');

  /**
   * @param {import('./draft.js').Draft} draft
   * @param {Upload} upload
   */
  constructor(draft, upload) {
    const { name } = upload;
    const forgetProblems = () => {
      draft.problems = draft.problems.filter((problem) => !problem.includes(name));
    };
    const remove = iconButton('cross', `Remove ${name}`, () => {
      forgetProblems();
      upload.remove();
      byId('attach').focus();
    });
    /** @param {Blob} labelled */
    const onChoice = (labelled) => {
      forgetProblems();
      upload.start(labelled);
    };

    this.#upload = upload;
    this.#progress.ariaLabel = `Uploading ${name}`;
    this.#encoding.onclick = async () => {
      if (upload.undecoded) await chooseEncoding(name, upload.undecoded, onChoice);
    };
    this.node = h('li', 'chip', icon('file'), h('span', 'file-name', name));
    this.node.append(this.#progress, this.#encoding, remove);
  }

  update() {
    const { progress, undecoded } = this.#upload;

    this.#encoding.hidden = !undecoded;
    this.#progress.hidden = progress === null;
    // once all is sent the server reads it, and nobody knows for how long
    if (progress === 1) this.#progress.removeAttribute('value');
    else this.#progress.value = progress ?? 0;
  }
}
