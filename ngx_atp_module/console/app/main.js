// The console's entry: signs in, and keeps the page on the chat that the address names.

import { AtpError } from '../atp.js';
import { Composer } from './composer.js';
import { attempt, confirmDialog, drawPageIcons } from './controls.js';
import { byId, h, setText } from './dom.js';
import { EventPanel } from './events.js';
import { messageOf } from './format.js';
import { isUnauthenticated, signIn, signOut } from './session.js';
import { applyTheme, openSettings } from './settings.js';
import { Sidebar, titleOf } from './sidebar.js';
import { clearTranscript, showTranscript } from './transcript.js';
import { chosenTeam, drawTeams, fixTeam } from './welcome.js';

/** @typedef {import('../atp.js').Chat} Chat */

applyTheme();
drawPageIcons();

const { client, teams, byKey } = await signIn();
const problem = byId('problem');
const sidebar = new Sidebar(client, drawTitle);
const events = new EventPanel();
const scenarios = await client.scenarios().catch(() => []);
const composer = new Composer(scenarios, ensureChat);

/** Unset until the first message or file of a new chat. @type {Promise<Chat> | undefined} */
let current;
let watching = new AbortController();

function drawTitle() {
  setText(byId('title'), titleOf(sidebar.current));
  document.title = `${titleOf(sidebar.current)} · ATP Console`;
  fixTeam(sidebar.current?.team_id);
}

function route() {
  const id = location.hash.slice(1);
  const chat = id ? client.chat(id) : null;

  current = chat ? Promise.resolve(chat) : undefined;
  byId('welcome').hidden = Boolean(chat);
  sidebar.closeDrawer();
  composer.open(id);
  if (matchMedia('(hover: hover)').matches) composer.focus();
  show(chat);
}

/** @param {Chat | null} chat */
function show(chat) {
  watching.abort();
  watching = new AbortController();

  clearTranscript();
  sidebar.select(chat?.id ?? '');
  events.open(chat);
  byId('chat-tools').hidden = !chat;
  if (!chat) return;

  showTranscript(chat, {
    signal: watching.signal,
    onDraw(latest) {
      byId('welcome').hidden = Boolean(latest);
      composer.update(latest);
    },
    onLoad(turns) {
      // the chat may have got its title since the list was read; or else it has been renamed
      const titled = turns
        .flatMap((turn) => turn.notices)
        .findLast(({ type }) => type === 'chat.title.updated');
      if (titled && titled.data.title !== sidebar.current?.title) {
        sidebar.refresh().catch(showProblem);
      }
    },
    onEvent({ type, ts, data }) {
      if (type === 'turn.accepted') changeChat(chat, { updated_at: ts });
      if (type === 'chat.title.updated') changeChat(chat, { title: data.title });
    },
  }).catch(explainLoss);
}

/**
 * @param {Chat} chat
 * @param {Partial<import('../atp.js').ChatInfo>} changes
 */
function changeChat(chat, changes) {
  sidebar.change(chat.id, changes).catch(showProblem);
}

/** @param {unknown} error */
function showProblem(error) {
  problem.textContent = messageOf(error);
}

/** @param {unknown} error Why the open chat can no longer be followed. */
function explainLoss(error) {
  let text = messageOf(error);
  if (isUnauthenticated(error)) text = 'You are signed out. Reload the page to sign in again.';
  if (error instanceof AtpError && error.status === 404) text = 'This chat does not exist.';
  setText(byId('connection'), text);
}

function ensureChat() {
  if (current) return current;

  const creating = client.createChat(chosenTeam()).then(
    async (chat) => {
      await sidebar.refresh().catch(showProblem);
      if (current !== creating) return chat; // another chat was opened meanwhile

      history.pushState(null, '', `#${chat.id}`);
      composer.adopt(chat.id);
      show(chat);
      return chat;
    },
    (error) => {
      if (current === creating) current = undefined;
      throw error;
    },
  );
  current = creating;
  return creating;
}

function newChat() {
  if (location.hash) history.pushState(null, '', location.pathname + location.search);
  route();
}

async function renameChat() {
  const chat = await ensureChat();
  const field = h('input', { value: sidebar.current?.title ?? '', maxLength: 255, required: true });

  confirmDialog('Rename chat', h('label', 'field', 'Title', field), {
    label: 'Rename',
    async run() {
      await chat.rename(field.value);
      await sidebar.refresh();
    },
  });
  field.select();
}

async function deleteChat() {
  const chat = await ensureChat();
  const warning = `“${titleOf(sidebar.current)}” and its files will be gone for good.`;

  confirmDialog('Delete this chat?', h('p', {}, warning), {
    label: 'Delete',
    className: 'danger',
    async run() {
      await chat.delete();
      newChat();
      await sidebar.refresh();
    },
  });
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
byId('rename').onclick = renameChat;
byId('delete').onclick = deleteChat;
byId('open-settings').onclick = () => openSettings(client);
byId('skip').onclick = () => composer.focus();
byId('sign-out').onclick = signOut;
byId('sign-out').hidden = !byKey;
byId('app').hidden = false;

addEventListener('keydown', onKey);
addEventListener('hashchange', route);
addEventListener('storage', applyTheme);
// no event tells of chats that another tab makes; a failure leaves the list as it is
addEventListener('focus', () => sidebar.refresh().catch(() => {}));

drawTeams(teams);
route();
attempt(problem, () => sidebar.refresh());
