// The header's figures: how full the lead's context is, and what the chat has cost.

import { byId, setText } from './dom.js';
import { cost, tokens } from './format.js';

const context = byId('context');
const gauge = byId('gauge', HTMLMeterElement);

/** @param {import('../atp.js').Turn[]} turns */
export function drawMeter(turns) {
  const lead = turns.findLast((turn) => turn.agents[0]?.context_tokens)?.agents[0];
  const used = lead?.context_tokens ?? 0;
  const room = lead?.window_tokens;

  context.hidden = !used;
  context.title = room ? `Context: ${tokens(used)} of ${tokens(room)}` : 'Context';
  gauge.hidden = !room;
  gauge.value = room ? used / room : 0;
  setText(byId('context-text'), room ? `${Math.ceil(gauge.value * 100)}% context` : tokens(used));

  // a terminal event counts the whole chat, with the turns that are not loaded
  const ended = turns.findLast((turn) => turn.outcome);
  const running = turns.at(-1) === ended ? 0 : turns.at(-1)?.usage.cost_usd;
  const before = ended ? ended.outcome?.data.chat_cost : 0;
  setText(byId('cost'), before === null || running === null ? '' : cost(before + running));
}
