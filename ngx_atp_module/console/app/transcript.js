// The open chat's turns, drawn from the state that atp.js keeps.

import { attempt } from './controls.js';
import {
  byId,
  followEnd,
  oncePerFrame,
  setChildren,
  setText,
  viewOf,
  whileVisible,
} from './dom.js';
import { drawMeter } from './meter.js';
import { requestTitle } from './request.js';
import { TurnView } from './turn.js';

/** @typedef {import('../atp.js').Chat} Chat */
/** @typedef {import('../atp.js').Turn} Turn */

const scroller = byId('scroller');
const connection = byId('connection');
const earlier = byId('earlier');
const latest = byId('latest');

export const showLatest = followEnd(scroller, byId('page'), (following) => {
  latest.hidden = following;
});
latest.onclick = showLatest;

/**
 * Draws a chat until the signal ends it. Throws if the chat cannot be read.
 * @param {Chat} chat
 * @param {object} options
 * @param {AbortSignal} options.signal
 * @param {string} [options.turnId] The turn to open it at, if not at its end.
 * @param {(state: import('../atp.js').State) => void} options.onDraw
 * @param {(turns: Turn[]) => void} options.onLoad Gets what came before the next event.
 * @param {(event: import('../atp.js').AtpEvent) => void} options.onEvent
 */
export async function showTranscript(chat, { signal, turnId, onDraw, onLoad, onEvent }) {
  /** @type {Map<Turn, TurnView>} */
  const views = new Map();
  /** @type {Set<Turn | undefined>} */
  const changed = new Set();
  /** @type {import('../atp.js').State | undefined} */
  let state;

  const draw = () => {
    if (signal.aborted || !state) return;
    const { turns } = state;
    const answering = document.activeElement?.closest('.request, .failure button');
    const nodes = turns.map((turn) => {
      const stale = changed.has(turn) || !views.has(turn);
      const view = viewOf(views, turn, () => new TurnView(chat, turn));
      if (stale) view.update(turn === turns.at(-1));
      return view.node;
    });

    changed.clear();
    setChildren(byId('turns'), nodes);
    earlier.hidden = !state.next;
    drawMeter(turns);
    onDraw(state);

    // the keyboard must not be left on a control that has gone
    if (answering?.checkVisibility() === false && matchMedia('(hover: hover)').matches) {
      byId('message').focus();
    }
  };
  const drawSoon = oncePerFrame(draw);

  earlier.onclick = () =>
    attempt(byId('problem'), async () => {
      if (state) await chat.loadEarlier(state);
      const fromEnd = scroller.scrollHeight - scroller.scrollTop;
      draw();
      scroller.scrollTop = scroller.scrollHeight - fromEnd;
    });

  /** @param {import('../atp.js').State} loaded */
  const openAtTurn = async (loaded) => {
    const find = () => loaded.turns.find((turn) => turn.turn_id === turnId);

    while (!find() && loaded.next && !signal.aborted) await chat.loadEarlier(loaded);
    draw();

    const turn = find();
    if (turn && !signal.aborted) showFrom(views.get(turn)?.node);
  };

  /** @param {string} status */
  const onStatus = (status) => setText(connection, status === 'live' ? '' : 'Reconnecting…');

  // over HTTP/1.1 a browser has six connections to a host, which hidden tabs would use up
  for await (const visible of whileVisible(signal)) {
    for await (const update of chat.watch({ state, signal: visible, onStatus })) {
      const first = !state;
      state = update.state;
      // if earlier turns cannot be read, the chat opens at its end
      if (first && turnId) await openAtTurn(state).catch(() => {});
      changed.add(update.turn);

      if (update.event) {
        // the turn before loses its Retry button
        if (update.event.type === 'turn.accepted') changed.add(state.turns.at(-2));
        announce(update.event, update.turn);
        onEvent(update.event);
      } else {
        onLoad(state.turns);
      }
      drawSoon();
    }
  }
}

/** @param {HTMLElement} [node] */
function showFrom(node) {
  // only a move up from the end stops the page from following it
  showLatest();
  node?.scrollIntoView({ block: 'start' });
  scroller.dispatchEvent(new Event('scroll'));
}

export function clearTranscript() {
  byId('turns').replaceChildren();
  earlier.hidden = true;
  setText(connection, '');
  drawMeter([]);
  showLatest();
}

/**
 * A screen reader hears an answer once it is whole, not word by word.
 * @param {import('../atp.js').AtpEvent} event
 * @param {Turn} [turn]
 */
function announce({ type, seq, data, ext }, turn) {
  const request = turn?.requests.find((one) => one.seq === seq);
  const text = request
    ? requestTitle(request)
    : {
        'turn.started': 'Working.',
        'turn.completed': `Finished. ${ext?.answer?.slice(0, 2000) ?? ''}`,
        'turn.cancelled': 'Stopped.',
        'turn.failed': data.message,
      }[type];

  if (text) byId('announcer').textContent = text;
}
