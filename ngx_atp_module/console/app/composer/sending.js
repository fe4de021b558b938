// Sending a draft, as a message or as a steer, so that it arrives whole and once.

import { AtpError, newKey } from '../../atp.js';
import { hasCode } from '../wording.js';

/** @typedef {import('./draft.js').Draft} Draft */

/**
 * Whether the text can go into the running turn. A steer takes no files, and a message that may
 * have arrived must be repeated as that message.
 * @param {Draft} draft
 */
export function canSteer({ files, content: { text, unconfirmed } }) {
  return files.length === 0 && !(unconfirmed?.key && unconfirmed.text === text);
}

/**
 * @param {Draft} draft
 * @param {import('../../atp.js').State | undefined} state Its chat's.
 * @param {boolean} steering
 * @returns {Promise<boolean>} Whether it has arrived. If not, the draft's problems say why.
 */
export async function send(draft, state, steering) {
  const { text } = draft.content;

  draft.sending = true;
  const arrived = await draft.attempt(async () => {
    try {
      if (hasSteered(draft, state)) return;
      if (steering) await steer(draft, text, state?.seq ?? 0);
      else await post(draft, text);
    } catch (error) {
      if (isRefusal(error)) draft.change({ unconfirmed: null });
      if (draft.chatId || !hasCode(error, 'not_found')) throw error;

      // the chat that held a first message's files has been deleted
      draft.detach(draft.files);
      draft.change({ madeId: '' });
      throw new Error('The attached files are no longer kept. Attach them again.');
    }
  });
  draft.sending = false;

  if (arrived) {
    // meanwhile the person may have typed on
    draft.change({ text: draft.content.text.replace(text, ''), unconfirmed: null });
  } else {
    draft.change();
    draft.releaseChat();
  }
  return arrived;
}

/** @param {unknown} error Whether it shows that nothing was carried out. */
function isRefusal(error) {
  return error instanceof AtpError && error.status > 401 && error.status < 500;
}

/**
 * A steer has no idempotency key, but shows in the chat if it has arrived.
 * @param {Draft} draft
 * @param {import('../../atp.js').State | undefined} state
 */
function hasSteered({ content: { text, unconfirmed } }, state) {
  const after = unconfirmed?.text === text ? unconfirmed.after : undefined;
  if (after === undefined || !state) return false;

  return state.turns
    .flatMap((turn) => turn.notices)
    .some(({ type, seq, data }) => type === 'turn.steered' && seq > after && data.text === text);
}

/**
 * @param {Draft} draft
 * @param {string} text
 * @param {number} after
 */
async function steer(draft, text, after) {
  const { target } = draft.content;

  draft.change({ unconfirmed: { text, after } });
  try {
    await (await draft.chat()).steer(text, target?.id);
  } catch (error) {
    if (target || !hasCode(error, 'no_turn_in_progress')) throw error;
    await post(draft, text); // the turn ended a moment ago
  }
}

/**
 * @param {Draft} draft
 * @param {string} text
 */
async function post(draft, text) {
  const files = await storedFiles(draft);
  const chat = await draft.chat();
  const { scenarios, model, unconfirmed } = draft.content;
  // the API takes no message without words
  const message = text.trim() ? text : files.map(({ name }) => name).join(', ');
  const fields = { attachment_ids: files.map(({ id }) => id), scenarios, ...(model && { model }) };
  const request = JSON.stringify([message, fields]);
  const key = (unconfirmed?.request === request && unconfirmed.key) || newKey();

  draft.change({ unconfirmed: { text, request, key } });
  await sendWithZone(chat, message, { ...fields, if_busy: 'queue', idempotencyKey: key });
  draft.detach(files);
  draft.change({ scenarios: [] });
}

/**
 * Waits for the uploads. Throws if one is refused, lest the message go without it.
 * @param {Draft} draft
 */
async function storedFiles(draft) {
  const files = [...draft.files];
  await Promise.all(files.map(({ settled }) => settled));

  const undecoded = files.find((file) => file.undecoded);
  if (undecoded) throw new Error(`Choose the encoding of ${undecoded.name}, or remove it.`);
  if (files.some((file) => !file.id || !draft.files.includes(file))) {
    throw new Error('The message was not sent, since one of its files is missing.');
  }
  return files;
}

/**
 * Tells the server the person's time zone, unless it does not know that one.
 * @param {import('../../atp.js').Chat} chat
 * @param {string} message
 * @param {import('../../atp.js').MessageOptions} options
 */
export async function sendWithZone(chat, message, options) {
  const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  try {
    await chat.send(message, { ...options, timezone });
  } catch (error) {
    if (!hasCode(error, 'unknown_timezone')) throw error;
    await chat.send(message, options);
  }
}
