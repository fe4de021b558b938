// One turn: the message, the team's work, what it asks, and how it ended.

import { answerActions, messageActions } from './actions.js';
import { AgentView } from './agent.js';
import { attempt, copyButton, icon } from './controls.js';
import { h, setChildren, setText, viewOf } from './dom.js';
import { fileCard } from './files.js';
import { dotted, duration, spending } from './format.js';
import { bubble, drawNotice, refusalIn } from './notice.js';
import { positionLine } from './position.js';
import { requestCard } from './request.js';

/** @typedef {import('../atp.js').Kept} Kept */

/** Why an answer is not whole, by its finish reason. @type {Record<string, string>} */
const CUT_SHORT = {
  length: 'This answer was cut off at the length limit. You can ask for the rest.',
  content_filter: 'This answer was cut off by a content filter.',
  max_steps: 'The work reached its limit of steps, and may be unfinished. You can ask to go on.',
};

export class TurnView {
  #chat;
  #turn;
  #message;
  #messageActions;
  /** @type {HTMLElement | undefined} */
  #position;
  /** @type {AgentView | undefined} */
  #lead;
  /** What is drawn once, by the event or file that it shows. @type {Map<object, Element | null>} */
  #fixed = new Map();
  #attachments = h('div', 'files attachments');
  #artifacts = h('div', 'files');
  #activity = h('p', 'activity');
  #retry = h('button', { type: 'button', className: 'button' }, icon('retry'), 'Retry');
  node = h('article', 'turn');

  /**
   * @param {import('../atp.js').Chat} chat
   * @param {import('../atp.js').Turn} turn
   */
  constructor(chat, turn) {
    this.#chat = chat;
    this.#turn = turn;
    this.#message = turn.retry_of ? h('p', 'note', 'Retried') : bubble('You', turn.input);
    this.#messageActions = turn.retry_of ? [] : [messageActions(chat, turn)];
  }

  /** @param {boolean} latest */
  update(latest) {
    const { agents, attachments, artifacts, notices, requests, outcome } = this.#turn;
    const chat = this.#chat;

    const asides = notices.flatMap((notice) =>
      this.#once([notice], () => drawNotice(this.#turn, notice)).map((node) => ({ notice, node })),
    );

    if (agents.length) {
      this.#lead ??= new AgentView(agents[0], latest);
      this.#lead.update(this.#calls(), asides);
    }
    setChildren(
      this.#attachments,
      this.#once(attachments, ({ attachment_id, original_name, bytes }) =>
        fileCard({ name: original_name, size: bytes }, () => chat.attachment(attachment_id)),
      ),
    );
    setChildren(
      this.#artifacts,
      this.#once(artifacts, ({ data: { artifact_id, name, size, media_type } }) =>
        fileCard({ name, size, media_type }, () => chat.artifact(artifact_id)),
      ),
    );
    this.#retry.hidden = !latest;

    setChildren(this.node, [
      this.#message,
      this.#attachments,
      // an edit keeps the files, which are not known until the turn has started
      ...(this.#lead ? this.#messageActions : []),
      ...(this.#lead ? [this.#lead.node] : asides.map(({ node }) => node)),
      this.#artifacts,
      ...this.#once(requests, (request) =>
        requestCard(chat, request, this.#asker(request)?.name ?? ''),
      ),
      ...(outcome ? this.#once([outcome], () => this.#ending(outcome)) : [this.#drawActivity()]),
    ]);
  }

  /**
   * @template {object} Item
   * @param {Item[]} items
   * @param {(item: Item) => Element | null} draw
   */
  #once(items, draw) {
    return items.flatMap((item) => viewOf(this.#fixed, item, () => draw(item)) ?? []);
  }

  /** @param {string | null} id */
  #agent(id) {
    return this.#turn.agents.find((agent) => agent.instance_id === id);
  }

  /** @param {Kept} request */
  #asker({ data, agent_id }) {
    return this.#agent(data.origin_agent_id ?? agent_id);
  }

  /** @returns {import('./agent.js').Calls} */
  #calls() {
    const { agents, requests, notices } = this.#turn;
    const waiting = new Set(requests.map(({ data, ext }) => ext.call_id ?? data.call_id));

    // whoever gave the asker its task waits too
    for (const request of requests) {
      for (let one = this.#asker(request); one; one = this.#agent(one.parent_id)) {
        waiting.add(one.call_id);
      }
    }
    return {
      members: new Map(agents.map((agent) => [agent.call_id, agent])),
      refusals: new Map(notices.map((notice) => [notice.call_id, refusalIn(notice)])),
      waiting,
    };
  }

  #drawActivity() {
    if (this.#turn.status === 'queued') {
      this.#position ??= positionLine(this.#chat, this.#turn);
      return this.#position;
    }
    setText(this.#activity, this.#describeActivity());
    return this.#activity;
  }

  #describeActivity() {
    const { requests, notices, agents } = this.#turn;

    if (requests.length) return 'Waiting for you';
    if (notices.at(-1)?.type === 'agent.context.compacting') return 'Summarising earlier messages';

    const members = agents.filter((agent) => agent.parent_id && agent.status === 'running');
    if (members.length > 1) return `${members.length} members are working`;
    return `${(members[0] ?? agents[0])?.name ?? 'The team'} is working`;
  }

  /** @param {Kept} outcome */
  #ending({ data, ext }) {
    const { status, agents, usage, turn_id } = this.#turn;
    const answer = ext.answer || agents[0]?.text;
    const figures = dotted(
      status === 'cancelled' && 'Stopped',
      agents[0]?.model,
      spending(usage),
      duration(data.usage.duration_ms),
    );
    const copy = answer && copyButton('Copy answer', () => answer);
    const foot = h('footer', 'figures', copy, answerActions(this.#chat, this.#turn), figures);
    const cut = CUT_SHORT[data.finish_reason];
    if (cut) return h('div', 'agent', h('p', 'cut-short', cut), foot);
    if (status !== 'failed') return foot;

    const problem = h('p', { className: 'error', role: 'alert' });
    this.#retry.onclick = () => attempt(problem, () => this.#chat.retry(turn_id));

    const cause = h('div', {}, h('p', {}, data.message), h('p', 'figures', data.code), problem);
    return h('div', 'agent', h('div', 'failure', cause, this.#retry), foot);
  }
}
