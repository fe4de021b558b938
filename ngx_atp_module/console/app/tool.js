// One tool call: a line that opens to its arguments and result.

import { disclosure } from './controls.js';
import { followEnd, h, setChildren, setText, viewOf } from './dom.js';
import { dotted, pretty } from './format.js';

/** @type {Record<string, string>} */
const STATUS = {
  waiting: 'Waiting for you',
  running: 'Working',
  completed: 'Done',
  failed: 'Failed',
  cancelled: 'Stopped',
  refused: 'Not run',
  denied: 'Denied',
  declined: 'Declined',
  unanswered: 'Not answered',
};

/**
 * What tells a call from others of its tool: its first text, or else all its arguments.
 * @param {import('../atp.js').ToolCall} call
 * @param {number} length The most characters to give.
 */
export function subjectOf({ args }, length) {
  const subject =
    Object.values(args).find((value) => typeof value === 'string') ??
    Object.entries(args)
      .map(([name, value]) => `${name}: ${JSON.stringify(value)}`)
      .join(', ');
  return subject.length > length ? `${subject.slice(0, length)}…` : subject;
}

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
  /** The body's label and text for each part, by label. @type {Map<string, ToolPart>} */
  #parts = new Map();
  #drawn = '';

  /** @param {import('../atp.js').ToolCall} call */
  constructor(call) {
    const source = call.source ?? (call.kind === 'client' ? 'client' : 'built-in');
    const summary = [this.#mark.node, h('code', {}, call.tool_name), h('span', 'tag', source)];

    this.#call = call;
    this.node = disclosure('tool', [...summary, this.#hint], this.#body, () => this.#drawBody());
  }

  /**
   * @param {boolean} waiting Whether it is held up by a request to the person.
   * @param {string | null} [refusal] The status to show if it failed because of the person.
   */
  update(waiting, refusal) {
    const { progress } = this.#call;
    const reason = this.#call.cause === 'stopped' ? 'cancelled' : (refusal ?? this.#call.cause);
    const cause = this.#call.status === 'failed' && reason;
    const status = waiting ? 'waiting' : cause || this.#call.status;
    const drawn = `${status} ${progress.length}`;
    if (drawn === this.#drawn) return;
    this.#drawn = drawn;

    const latest = status === 'running' && progress.slice(-200).trim().split('\n').at(-1);

    this.#mark.update(status);
    setText(this.#hint, latest || dotted(cause && STATUS[cause], subjectOf(this.#call, 200)));
    if (this.node.open) this.#drawBody();
  }

  #drawBody() {
    const { args, progress, result } = this.#call;
    const failed = this.#mark.node.dataset.status === 'failed';
    const texts = [
      ['Arguments', pretty(args)],
      ['Progress', progress],
      [failed ? 'Error' : 'Result', result === null ? '' : pretty(result)],
    ];

    const nodes = texts.flatMap(([label, text]) => {
      if (!text) return [];
      const part = viewOf(this.#parts, label, () => toolPart(label));
      setText(part.content, text);
      return part.nodes;
    });
    setChildren(this.#body, nodes);
  }
}

/** @typedef {{nodes: Element[], content: Element}} ToolPart */

/**
 * @param {string} label
 * @returns {ToolPart}
 */
function toolPart(label) {
  const content = h('code');
  const box = h('pre', { tabIndex: 0 }, content);

  if (label === 'Progress') followEnd(box, content);
  return { nodes: [h('dt', {}, label), h('dd', {}, box)], content };
}
