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
 * @property {Set<string>} waiting Those that wait for the person.
 */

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
   * @param {Element[]} [asides] They go before the closing passage.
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
   * @param {Element[]} asides
   */
  #timeline(calls, asides) {
    const { text, tool_calls, status } = this.#agent;
    /** @type {Element[]} */
    const parts = [];
    /** @type {Map<HTMLElement, Element[]>} */
    const rows = new Map();
    let offset = 0;
    let row = null;

    /** @param {number} end @param {boolean} final */
    const addPassage = (end, final) => {
      if (end <= offset) return;
      const view = viewOf(this.#passages, offset, () => new MarkdownView());
      view.update(text.slice(offset, end), final);
      parts.push(view.node);
      offset = end;
      row = null;
    };

    for (const [index, call] of tool_calls.entries()) {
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
        view.update(calls.waiting.has(call.call_id));
        parts.push(view.node);
        row = null;
      }
    }
    parts.push(...asides);
    addPassage(text.length, status !== 'running');

    for (const [node, cards] of rows) setChildren(node, cards);
    return parts;
  }
}

class MemberView {
  #agent;
  #work;
  #mark = new StatusMark();
  #figures = h('p', 'figures');
  /** @type {Calls} */
  #calls = { members: new Map(), waiting: new Set() };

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
    this.#mark.update(this.#agent.status);
    if (this.node.open) this.#drawBody();
  }

  #drawBody() {
    this.#work.update(this.#calls);
    setText(this.#figures, dotted(this.#agent.model, spending(this.#agent.usage)));
  }
}
