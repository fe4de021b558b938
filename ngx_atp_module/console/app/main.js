// The console's entry: signs in, and keeps the page on the chat that the address names.

import { Composer } from './composer/composer.js';
import { draftOf } from './composer/draft.js';
import { discardAbandoned } from './composer/unstarted.js';
import { drawPageIcons, ignoreStrayClicks } from './controls.js';
import { byId, setText } from './dom.js';
import { EventPanel } from './events.js';
import { Header } from './header.js';
import { signIn } from './session.js';
import { openSettings } from './settings/pages.js';
import { applyTheme } from './settings/theme.js';
import { ChatList } from './sidebar/chats.js';
import { Sidebar } from './sidebar/sidebar.js';
import { clearTranscript, showTranscript } from './transcript.js';
import { hasCode, messageOf } from './wording.js';

/** @typedef {import('../atp.js').Chat} Chat */

applyTheme();
drawPageIcons();
ignoreStrayClicks();

const session = await signIn();
const chats = new ChatList(session);
const sidebar = new Sidebar(session, chats);
const header = new Header(chats, onDelete);
const events = new EventPanel();
const composer = new Composer(session, chats, onFirstMessage);

let watching = new AbortController();

function route() {
  const [id, turnId] = location.hash.slice(1).split('/');

  // after a refresh, the person expects the end of the chat
  if (turnId) history.replaceState(null, '', `#${id}`);
  sidebar.closeDrawer();
  byId('welcome').hidden = id !== '';
  composer.open(draftOf(session, id));
  if (matchMedia('(hover: hover)').matches) composer.focus();
  show(id ? session.chat(id) : null, turnId);
}

/**
 * @param {Chat | null} chat
 * @param {string} [turnId] Where to open it, if not at its end.
 */
function show(chat, turnId) {
  watching.abort();
  watching = new AbortController();

  clearTranscript();
  sidebar.select(chat?.id ?? '');
  header.open(chat);
  events.open(chat);
  if (chat) watch(chat, watching.signal, turnId);
}

/**
 * @param {Chat} chat
 * @param {AbortSignal} signal
 * @param {string} [turnId]
 */
function watch(chat, signal, turnId) {
  let drawn = '';

  showTranscript(chat, {
    signal,
    turnId,
    onDraw(state) {
      const latest = state.turns.at(-1);
      const activity = activityOf(latest);

      byId('welcome').hidden = Boolean(latest);
      composer.update(state);

      // only a change is news: the list may know more, namely that the turn is being stopped
      if (drawn !== `${latest?.turn_id} ${activity}`) chats.change(chat.id, { activity });
      drawn = `${latest?.turn_id} ${activity}`;
    },
    onLoad(turns) {
      // the chat may have got its title since the list was read; or else it has been renamed
      const titled = turns
        .flatMap((turn) => turn.notices)
        .findLast(({ type }) => type === 'chat.title.updated');
      if (titled && titled.data.title !== chats.get(chat.id)?.title) chats.refresh();
    },
    onEvent({ type, ts, data }) {
      if (type === 'turn.accepted') chats.change(chat.id, { updated_at: ts, activity: 'working' });
      if (type === 'chat.title.updated') chats.change(chat.id, { title: data.title });
    },
  }).catch((error) => signal.aborted || explainLoss(chat, error));
}

/** @param {import('../atp.js').Turn | undefined} turn */
function activityOf(turn) {
  if (!turn || turn.outcome) return 'idle';
  return turn.requests.length ? 'waiting' : 'working';
}

/**
 * @param {Chat} chat
 * @param {unknown} error Why it can no longer be followed.
 */
function explainLoss(chat, error) {
  const gone = hasCode(error, 'not_found');

  if (gone) {
    show(null);
    header.open(null, 'No such chat');
    chats.remove(chat.id);
    byId('welcome').hidden = true;
  }
  composer.close();
  setText(byId('connection'), gone ? 'This chat does not exist.' : messageOf(error));
}

/**
 * @param {Chat} chat
 * @param {boolean} inView Whether the person is still on the page of the new chat.
 */
function onFirstMessage(chat, inView) {
  chats.refresh();
  if (!inView) return;
  history.pushState(null, '', `#${chat.id}`);
  show(chat);
}

/** @param {Chat} chat */
function onDelete(chat) {
  chats.remove(chat.id);
  newChat();
}

function newChat() {
  if (location.hash) history.pushState(null, '', location.pathname + location.search);
  route();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (document.querySelector('dialog')) return;

  if (event.key === 'Escape') {
    sidebar.closeDrawer();
    events.close();
  } else if (event.ctrlKey || event.metaKey) {
    const name = (event.shiftKey ? 'shift+' : '') + event.key.toLowerCase();
    const action = { k: () => sidebar.search(), '.': () => composer.stop(), 'shift+o': newChat }[
      name
    ];
    if (action) event.preventDefault();
    action?.();
  }
}

byId('new-chat').onclick = newChat;
session.confirmConnections();
byId('open-settings').onclick = () => openSettings(session);
byId('skip').onclick = () => composer.focus();
byId('sign-out').onclick = () => session.signOut();
byId('sign-out').hidden = !session.byKey;
byId('app').hidden = false;

addEventListener('keydown', onKey, { signal: session.ended });
addEventListener('hashchange', route, { signal: session.ended });
addEventListener('storage', applyTheme);
session.ended.addEventListener('abort', () => show(null));

route();
chats.follow(session.ended);
chats.addEventListener('change', () => discardAbandoned(session, chats), { once: true });
