// One turn: the message, the team's work, what it asks, and how it ended.

import { AgentView } from './agent.js';
import { attempt, copyButton, icon } from './controls.js';
import { h, setChildren, setText, viewOf } from './dom.js';
import { fileCard } from './files.js';
import { dotted, duration, spending } from './format.js';
import { requestCard } from './request.js';

/** @typedef {import('../atp.js').Kept} Kept */

/** @type {Record<string, (data: Kept['data']) => string | false>} */
const NOTICES = {
  'agent.context.compacted': () => 'Earlier messages were summarised to make room.',
  'agent.context.omitted': (data) => dotted(data.message, data.names.join(', ')),
  'agent.escalate': (data) => `A member asked its lead for ${data.tool_name}: ${data.reason}`,
  'agent.escalation.result': (data) => dotted(data.approve ? 'Allowed' : 'Refused', data.reason),
  'approval.response': (data) => dotted(data.approve ? 'You approved' : 'You denied', data.reason),
  'approval.expire': () => 'A request for approval ended unanswered.',
  'chat.cron.wakeup': (data) => `From a schedule: ${data.prompt}`,
  'input.resolved': (data) =>
    data.action !== 'accept' &&
    (data.action === 'decline' ? 'You declined a request.' : 'A request ended unanswered.'),
};

export class TurnView {
  #chat;
  #turn;
  #message;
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
  }

  /** @param {boolean} latest */
  update(latest) {
    const { agents, attachments, artifacts, notices, requests, outcome } = this.#turn;
    const chat = this.#chat;

    // notes stay in sight at the end while the team works, and then leave the answer the last word
    const notes = this.#once(notices, (notice) => this.#notice(notice));
    const asides = outcome && agents.length ? notes.splice(0) : [];

    if (agents.length) {
      const members = new Map(agents.map((agent) => [agent.call_id, agent]));
      const waiting = new Set(requests.map(({ data, ext }) => ext.call_id ?? data.call_id));

      this.#lead ??= new AgentView(agents[0], latest);
      this.#lead.update({ members, waiting }, asides);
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
    setText(this.#activity, this.#describeActivity());
    this.#retry.hidden = !latest;

    setChildren(this.node, [
      this.#message,
      this.#attachments,
      ...(this.#lead ? [this.#lead.node] : []),
      this.#artifacts,
      ...notes,
      ...this.#once(requests, (request) =>
        requestCard(chat, request, this.#nameOf(request.data.origin_agent_id ?? request.agent_id)),
      ),
      ...(outcome ? this.#once([outcome], () => this.#ending(outcome)) : [this.#activity]),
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
  #nameOf(id) {
    return this.#turn.agents.find((agent) => agent.instance_id === id)?.name ?? '';
  }

  #describeActivity() {
    const { status, queue_position, requests, notices, agents } = this.#turn;

    if (status === 'queued') {
      return queue_position ? `Queued at position ${queue_position}` : 'Starting';
    }
    if (requests.length) return 'Waiting for you';
    if (notices.at(-1)?.type === 'agent.context.compacting') return 'Summarising earlier messages';

    const members = agents.filter((agent) => agent.parent_id && agent.status === 'running');
    if (members.length > 1) return `${members.length} members are working`;
    return `${(members[0] ?? agents[0])?.name ?? 'The team'} is working`;
  }

  /** @param {Kept} notice */
  #notice({ type, data }) {
    if (type === 'turn.steered') {
      const target = this.#nameOf(data.target_agent_id ?? this.#turn.agents[0]?.instance_id);
      return bubble(`You steered ${target}`, data.text, 'label');
    }
    const text = NOTICES[type]?.(data);
    return text ? h('p', 'note', text) : null;
  }

  /** @param {Kept} outcome */
  #ending({ data, ext }) {
    const { status, agents, usage, turn_id } = this.#turn;
    const answer = ext.answer || agents[0]?.text;
    const figures = dotted(
      status === 'cancelled' && 'Stopped',
      data.finish_reason === 'length' && 'Cut off at the length limit',
      data.finish_reason === 'content_filter' && 'Cut off by a content filter',
      agents[0]?.model,
      spending(usage),
      duration(data.usage.duration_ms),
    );
    const foot = h('footer', 'figures', answer && copyButton('Copy answer', () => answer), figures);
    if (status !== 'failed') return foot;

    const problem = h('p', { className: 'error', role: 'alert' });
    this.#retry.onclick = () => attempt(problem, () => this.#chat.retry(turn_id));

    const cause = h('div', {}, h('p', {}, data.message), h('p', 'figures', data.code), problem);
    return h('div', 'agent', h('div', 'failure', cause, this.#retry), foot);
  }
}

/**
 * @param {string} speaker
 * @param {string} text
 * @param {string} [speakerClass]
 */
function bubble(speaker, text, speakerClass = 'unseen') {
  return h('div', 'bubble', h('p', speakerClass, speaker), h('p', 'verbatim', text));
}
