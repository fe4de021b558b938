// One tool call: a line that opens to its arguments and result.

import { disclosure } from './controls.js';
import { h, setText } from './dom.js';
import { pretty } from './format.js';

/** @type {Record<string, string>} */
const STATUS = {
  waiting: 'Waiting for you',
  running: 'Working',
  completed: 'Done',
  failed: 'Failed',
  cancelled: 'Stopped',
};

/** A status as a shape, a colour, and a word for screen readers. */
export class StatusMark {
  node = h('span', { className: 'mark', role: 'img' });

  /** @param {string} status */
  update(status) {
    if (this.node.dataset.status === status) return;
    this.node.dataset.status = status;
    this.node.ariaLabel = STATUS[status] ?? status;
    this.node.title = this.node.ariaLabel;
  }
}

export class ToolView {
  #call;
  #mark = new StatusMark();
  #hint = h('span', 'hint');
  #body = h('dl', 'tool-body');
  #drawn = '';

  /** @param {import('../atp.js').ToolCall} call */
  constructor(call) {
    const source = call.source ?? (call.kind === 'client' ? 'client' : 'built-in');
    const summary = [this.#mark.node, h('code', {}, call.tool_name), h('span', 'tag', source)];

    this.#call = call;
    this.node = disclosure('tool', [...summary, this.#hint], this.#body, () => this.#drawBody());
  }

  /** @param {boolean} waiting Whether it is held up by a request to the person. */
  update(waiting) {
    const { progress, args } = this.#call;
    const status = waiting ? 'waiting' : this.#call.status;
    const drawn = `${status} ${progress.length}`;
    if (drawn === this.#drawn) return;
    this.#drawn = drawn;

    const latest = status === 'running' && progress.slice(-200).trim().split('\n').at(-1);
    const subject = Object.values(args).find((value) => typeof value === 'string') ?? '';

    this.#mark.update(status);
    setText(this.#hint, latest || subject.slice(0, 200));
    if (this.node.open) this.#drawBody();
  }

  #drawBody() {
    const { args, progress, status, result } = this.#call;
    const parts = [
      ['Arguments', pretty(args)],
      ['Progress', progress],
      [status === 'failed' ? 'Error' : 'Result', result === null ? '' : pretty(result)],
    ];

    this.#body.replaceChildren(
      ...parts
        .filter(([, text]) => text)
        .flatMap(([label, text]) => [
          h('dt', {}, label),
          h('dd', {}, h('pre', { tabIndex: 0 }, text)),
        ]),
    );
  }
}
