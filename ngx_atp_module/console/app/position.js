// The line of a turn that waits for a slot. No event tells when it moves up, so this asks.

import { h, setText } from './dom.js';

const POLL_MS = 2000;

/**
 * @param {import('../atp.js').Chat} chat
 * @param {import('../atp.js').Turn} turn
 */
export function positionLine(chat, turn) {
  const node = h('p', 'activity');
  /** @param {number} position */
  const draw = (position) =>
    setText(node, position ? `Queued at position ${position}` : 'Starting');

  const poll = async () => {
    if (turn.status !== 'queued' || !node.isConnected) return;
    // after a failure the last position stands, and the stream says what is wrong
    if (!document.hidden) await chat.position().then(draw, () => {});
    setTimeout(poll, POLL_MS);
  };

  draw(turn.queue_position);
  setTimeout(poll, turn.queue_position ? 0 : POLL_MS);
  return node;
}
