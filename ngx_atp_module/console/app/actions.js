// What the person can do to a turn: edit its message, ask again, and rate the answer.

import { newKey } from '../atp.js';
import { draftOf } from './composer/draft.js';
import { sendWithZone } from './composer/sending.js';
import { confirmDialog, iconButton } from './controls.js';
import { byId, h, setText } from './dom.js';
import { forget, keepFields } from './storage.js';

/** @typedef {import('../atp.js').Chat} Chat */
/** @typedef {import('../atp.js').Turn} Turn */

/**
 * @param {Chat} chat
 * @param {Turn} turn
 */
export function messageActions(chat, turn) {
  const edit = iconButton('pencil', 'Edit message', () => editMessage(chat, turn));
  return h('div', 'message-actions', edit);
}

/**
 * @param {Chat} chat
 * @param {Turn} turn One that has ended.
 */
export function answerActions(chat, turn) {
  const draft = draftOf(chat.client, chat.id);
  // one key for each model, so that a second press starts nothing more
  const key = newKey();
  const regenerate = iconButton('retry', 'Regenerate', () => {
    const options = { ...chosenModel(chat), idempotencyKey: `${key}-${draft.content.model}` };
    draft.attempt(() => chat.regenerate(turn.turn_id, options).then(returnToBox));
  });

  regenerate.classList.add('regenerate');
  return h('span', 'answer-actions', regenerate, ...feedbackButtons(chat, turn));
}

/** @param {Chat} chat */
function chosenModel(chat) {
  const { model } = draftOf(chat.client, chat.id).content;
  return model ? { model } : {};
}

/** The turn has gone, and with it the control that had the keyboard. */
function returnToBox() {
  if (matchMedia('(hover: hover)').matches) byId('message').focus();
}

/**
 * @param {Chat} chat
 * @param {Turn} turn
 */
function editMessage(chat, { turn_id, input, attachments, scenarios = [] }) {
  const box = h('textarea', { value: input, required: true, rows: 6, dir: 'auto' });
  const warning = 'Its answer and all that follows are replaced. What tools did is not undone.';
  const ticks = scenarios.map((value) => h('input', { type: 'checkbox', value, checked: true }));
  const content = h(
    'div',
    'fields',
    h('label', 'field', 'Text', box),
    ...ticks.map((tick) => h('label', 'check', tick, `With the scenario “${tick.value}”`)),
    h('p', 'note', warning),
  );
  let idempotencyKey = newKey();

  keepFields(`edit.${turn_id}`, content);
  content.oninput = () => {
    idempotencyKey = newKey();
  };

  const dialog = confirmDialog('Edit message', content, {
    label: 'Send',
    async run() {
      if (!box.value.trim()) throw new Error('A message cannot be blank.');
      await sendWithZone(chat, box.value, {
        ...chosenModel(chat),
        replaces: turn_id,
        attachment_ids: attachments.map(({ attachment_id }) => attachment_id),
        scenarios: ticks.filter((tick) => tick.checked).map((tick) => tick.value),
        if_busy: 'interrupt',
        idempotencyKey,
      });
      forget(`edit.${turn_id}`);
      dialog.addEventListener('close', returnToBox);
    },
  });
  dialog.classList.add('wide');
}

/**
 * @param {Chat} chat
 * @param {Turn} turn
 */
function feedbackButtons(chat, turn) {
  /**
   * @param {import('../atp.js').Feedback['rating']} rating
   * @param {string} [comment]
   */
  const give = async (rating, comment) => {
    await chat.feedback(turn.turn_id, rating, comment || undefined);
    turn.feedback = { rating, comment: comment || null };
    draw();
  };
  /** @param {'up' | 'down'} rating */
  const toggle = (rating) =>
    draftOf(chat.client, chat.id).attempt(() =>
      turn.feedback?.rating === rating ? give(null) : give(rating, turn.feedback?.comment ?? ''),
    );
  const writeComment = () => {
    const box = h('textarea', { value: turn.feedback?.comment ?? '', maxLength: 2000, rows: 4 });
    confirmDialog('Comment on this answer', h('label', 'field', 'Comment', box), {
      label: 'Save',
      run: () => give(turn.feedback?.rating ?? null, box.value.trim()),
    });
  };

  const up = iconButton('thumbUp', 'Good answer', () => toggle('up'));
  const down = iconButton('thumbDown', 'Bad answer', () => toggle('down'));
  const comment = h('button', { type: 'button', className: 'link', onclick: writeComment });

  const draw = () => {
    up.ariaPressed = String(turn.feedback?.rating === 'up');
    down.ariaPressed = String(turn.feedback?.rating === 'down');
    comment.hidden = !turn.feedback?.rating && !turn.feedback?.comment;
    setText(comment, turn.feedback?.comment ? 'Edit comment' : 'Add comment');
  };
  draw();
  return [up, down, comment];
}
