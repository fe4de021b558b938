// The team as a tree: an agent's reasoning, plan, text and calls in their order,
// with each member where it was given its task.

import { disclosure } from './controls.js';
import { followEnd, h, setChildren, setText, viewOf } from './dom.js';
import { dotted, spending } from './format.js';
import { MarkdownView } from './markdown.js';
import { StatusMark, ToolView } from './tool.js';

/** @typedef {import('../atp.js').Agent} Agent */

/**
 * @typedef {object} Calls What the turn knows of tool calls, by their ids.
 * @property {Map<string | null, Agent>} members The member that each has started.
 * @property {Set<string | null>} waiting Those that wait for the person.
 * @property {Map<string | null, string | null>} refusals How the person turned each down, if so.
 */

/** @typedef {{notice: import('../atp.js').Notice, node: Element}} Aside */

export class AgentView {
  #agent;
  #expanded;
  #reasoningLabel = h('span');
  #reasoningText = new MarkdownView();
  #reasoning = disclosure('reasoning', [this.#reasoningLabel], this.#reasoningText.node, () =>
    this.#drawReasoning(),
  );
  #planText = new MarkdownView();
  #plan = h('div', 'plan', h('p', 'label', 'Plan'), this.#planText.node);
  #note = h('p', 'note');
  /** By their offset in the text. @type {Map<number, MarkdownView>} */
  #passages = new Map();
  /** Members side by side, by the index of their first call. @type {Map<number, HTMLElement>} */
  #rows = new Map();
  /** @type {Map<string, ToolView>} */
  #tools = new Map();
  /** @type {Map<Agent, MemberView>} */
  #members = new Map();
  node = h('div', 'agent');

  /**
   * @param {Agent} agent
   * @param {boolean} expanded Whether its members start out open.
   */
  constructor(agent, expanded) {
    this.#agent = agent;
    this.#expanded = expanded;
  }

  /**
   * @param {Calls} calls
   * @param {Aside[]} [asides] Each goes where it came, in order.
   */
  update(calls, asides = []) {
    const { reasoning, thinking, plan, retry, failure, parent_id } = this.#agent;
    /** @type {Element[]} */
    const parts = [];

    if (thinking || reasoning.length) {
      setText(this.#reasoningLabel, thinking ? 'Thinking…' : 'Reasoning');
      if (this.#reasoning.open) this.#drawReasoning();
      parts.push(this.#reasoning);
    }
    if (plan) {
      this.#planText.update(plan);
      parts.push(this.#plan);
    }
    parts.push(...this.#timeline(calls, asides));

    // the lead's failure is the turn's, which shows it
    const note = retry
      ? `No whole answer came. Trying again (${retry.attempt} of ${retry.max_attempts})…`
      : parent_id && failure?.message;
    if (note) {
      setText(this.#note, note);
      parts.push(this.#note);
    }
    setChildren(this.node, parts);
  }

  #drawReasoning() {
    const { reasoning, thinking, status } = this.#agent;
    const text = [...reasoning, thinking].filter(Boolean).join('\n\n');
    this.#reasoningText.update(text, status !== 'running');
  }

  /**
   * @param {Calls} calls
   * @param {Aside[]} asides
   */
  #timeline(calls, asides) {
    const { text, tool_calls, status } = this.#agent;
    const ended = status !== 'running';
    /** @type {Element[]} */
    const parts = [];
    /** @type {Map<HTMLElement, Element[]>} */
    const rows = new Map();
    let offset = 0;
    let row = null;
    let placed = 0;

    /** @param {number} end @param {boolean} final */
    const addPassage = (end, final) => {
      if (end <= offset) return;
      const view = viewOf(this.#passages, offset, () => new MarkdownView());
      view.update(text.slice(offset, end), final);
      parts.push(view.node);
      offset = end;
      row = null;
    };

    /** @param {number} callCount @param {number} end */
    const addAsides = (callCount, end) => {
      for (; asides[placed]?.notice.call_count <= callCount; placed++) {
        const { notice, node } = asides[placed];
        const place = Math.min(this.#stepEnd(notice.text_offset), end);
        addPassage(place, place < text.length || callCount < tool_calls.length || ended);
        parts.push(node);
        row = null;
      }
    };

    for (const [index, call] of tool_calls.entries()) {
      addAsides(index, call.text_offset);
      addPassage(call.text_offset, true);
      const member = calls.members.get(call.call_id);

      if (member) {
        const view = viewOf(this.#members, member, () => new MemberView(member, this.#expanded));
        view.update(calls);
        if (!row) {
          row = viewOf(this.#rows, index, () => h('div', 'team'));
          parts.push(row);
        }
        viewOf(rows, row, () => /** @type {Element[]} */ ([])).push(view.node);
      } else if (call.tool_name !== 'plan' || call.source || call.status === 'failed') {
        const view = viewOf(this.#tools, call.call_id, () => new ToolView(call));
        view.update(calls.waiting.has(call.call_id), calls.refusals.get(call.call_id));
        parts.push(view.node);
        row = null;
      }
    }
    addAsides(tool_calls.length, text.length);
    addPassage(text.length, ended);

    for (const [node, cards] of rows) setChildren(node, cards);
    return parts;
  }

  /**
   * Where the step ends that was being written at an offset. The model reads a steer only then.
   * @param {number} offset
   */
  #stepEnd(offset) {
    const { text, step_ends } = this.#agent;
    // a blank line follows each step, but not one that a retry took back
    const stands = (/** @type {number} */ end) => end === 0 || text.startsWith('\n\n', end);
    return [0, ...step_ends].find((end) => end >= offset && stands(end)) ?? text.length;
  }
}

class MemberView {
  #agent;
  #work;
  #mark = new StatusMark();
  #figures = h('p', 'figures');
  /** @type {Calls} */
  #calls = { members: new Map(), waiting: new Set(), refusals: new Map() };

  /**
   * @param {Agent} agent
   * @param {boolean} expanded
   */
  constructor(agent, expanded) {
    this.#agent = agent;
    this.#work = new AgentView(agent, expanded);

    const summary = [
      this.#mark.node,
      h('strong', {}, agent.name),
      h('span', 'hint', agent.title),
      agent.mode === 'background' && h('span', 'tag', 'background'),
    ];
    const task = h('details', 'task', h('summary', {}, 'Task'), h('p', 'verbatim', agent.task));
    const content = h('div', 'member-content', task, this.#work.node, this.#figures);
    const body = h('div', 'member-body', content);

    this.node = disclosure('member', summary, body, () => this.#drawBody());
    this.node.open = expanded;
    if (agent.status === 'running') followEnd(body, content);
  }

  /** @param {Calls} calls */
  update(calls) {
    this.#calls = calls;
    this.#mark.update(calls.waiting.has(this.#agent.call_id) ? 'waiting' : this.#agent.status);
    if (this.node.open) this.#drawBody();
  }

  #drawBody() {
    this.#work.update(this.#calls);
    setText(this.#figures, dotted(this.#agent.model, spending(this.#agent.usage)));
  }
}
