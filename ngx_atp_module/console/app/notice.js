// What happened in a turn beside the team's own work: steers, decisions and the like.

import { h } from './dom.js';
import { dotted } from './format.js';
import { subjectOf } from './tool.js';

/** @typedef {import('../atp.js').Notice} Notice */

/** @type {Record<string, (data: Notice['data'], call: string) => string | false>} */
const NOTES = {
  'agent.context.compacted': () => 'Earlier messages were summarised to make room.',
  'agent.context.omitted': (data) => dotted(data.message, data.names.join(', ')),
  'agent.escalate': (data) => `A member asked its lead for ${data.tool_name}: ${data.reason}`,
  'agent.escalation.result': (data) =>
    dotted(data.approve ? 'The member was allowed' : 'The member was refused', data.reason),
  'approval.response': (data, call) =>
    dotted(`You ${data.approve ? 'approved' : 'denied'} ${call}`, data.reason),
  'approval.expire': (_, call) => `The request to allow ${call} ended unanswered.`,
  'chat.cron.wakeup': (data) => `From a schedule: ${data.prompt}`,
  'input.resolved': ({ action }, call) =>
    action !== 'accept' &&
    (action === 'decline'
      ? `You declined a request from ${call}.`
      : `A request from ${call} ended unanswered.`),
};

/**
 * @param {import('../atp.js').Turn} turn
 * @param {Notice} notice
 */
export function drawNotice({ agents }, { type, data, ext, call_id }) {
  if (type === 'turn.steered') {
    const target = agents.find((agent) => agent.instance_id === data.target_agent_id) ?? agents[0];
    return bubble(`You steered ${target?.name ?? 'the team'}`, data.text, 'label');
  }
  if (type === 'turn.steer.forwarded') {
    const [from, to] = [data.from_agent_id, data.to_agent_id].map(
      (id) => agents.find((agent) => agent.instance_id === id)?.name ?? 'an agent',
    );
    return h('p', 'note', `Your steer went to ${to}, since ${from} had ended.`);
  }
  const call = agents.flatMap((agent) => agent.tool_calls).find((one) => one.call_id === call_id);
  const name = call ? nameOf(call) : 'a call';
  const text = ext.unattended
    ? `Nobody could be asked about ${name} in this turn.`
    : NOTES[type]?.(data, name);
  return text ? h('p', 'note', text) : null;
}

/**
 * The status that a notice gives its call, if that then fails.
 * @param {Notice} notice
 */
export function refusalIn({ type, data, ext }) {
  if (ext.unattended || type === 'approval.expire' || data.action === 'expire') return 'unanswered';
  if (data.action === 'decline') return 'declined';
  return type === 'approval.response' && !data.approve ? 'denied' : null;
}

/** @param {import('../atp.js').ToolCall} call */
function nameOf(call) {
  const subject = subjectOf(call, 60);
  return subject ? `${call.tool_name} (${subject})` : call.tool_name;
}

/**
 * @param {string} speaker
 * @param {string} text
 * @param {string} [speakerClass]
 */
export function bubble(speaker, text, speakerClass = 'unseen') {
  return h('div', 'bubble', h('p', speakerClass, speaker), h('p', 'verbatim', text));
}
