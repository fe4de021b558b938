// Errors in a person's words. The API's own are for programmers, and name its fields and routes.

import { AtpError } from '../atp.js';

/** @type {Record<string, string>} */
const BY_CODE = {
  attachment_not_ready: 'A document is still being read. Try again in a moment.',
  attachment_unreadable: 'A document could not be read. Remove it, or attach it as a PDF or text.',
  chat_queue_full: 'Too many messages are queued. Withdraw one, or wait for the answer.',
  idempotency_conflict: 'This message has already been sent.',
  no_turn_in_progress: 'The work has already ended.',
  not_found: 'That no longer exists.',
  request_too_large: 'That is larger than this server accepts.',
  turn_in_progress: 'This chat is still at work. Stop it, or wait for the answer.',
  turn_not_retryable: 'The chat has gone on since, so this cannot be tried again.',
  turn_not_rewindable: 'This message is too old to change. Send a new one.',
  turn_replaced: 'This message has been changed in the meantime.',
  turn_started: 'Work on that message has already begun.',
  unauthenticated: 'You are signed out.',
  unknown_attachment: 'An attached file is gone. Remove it, and attach it again.',
  unknown_model: 'That model is no longer offered. Choose another.',
  unknown_turn: 'This message came from another chat, and can only be changed there.',
};

/** For what the person chose or typed, by the field that took it. @type {Record<string, string>} */
const BY_FIELD = {
  comment: 'The comment is too long.',
  message: 'The message is too long. Attach it as a file.',
  q: 'That cannot be searched for. Try fewer words.',
  scenarios: 'A ticked scenario is no longer offered.',
  team_id: 'This team cannot be used. Choose another in a new chat.',
  text: 'That is too long to steer with. Queue it as a message.',
  title: 'The title is too long.',
};

/** A form's refusal goes on to say which of its fields is wrong. */
const FORM_REFUSAL = /^The field "values" does not fit the form\. /;

/** @param {unknown} error */
export function messageOf(error) {
  if (!(error instanceof AtpError)) return error instanceof Error ? error.message : String(error);

  const { status, code, details, message } = error;
  const [field] = Object.keys(details ?? {});

  if (code === null && status === 413) return BY_CODE.request_too_large;
  if (code === null && status >= 500) return 'The server is not answering. Try again shortly.';
  if (FORM_REFUSAL.test(message)) return message.replace(FORM_REFUSAL, '');

  const fallback = message.startsWith('The field "') ? 'The server did not accept that.' : message;
  return BY_CODE[code ?? ''] ?? BY_FIELD[field] ?? fallback;
}

/**
 * @param {unknown} error
 * @param {string} code
 */
export function hasCode(error, code) {
  return error instanceof AtpError && error.code === code;
}
