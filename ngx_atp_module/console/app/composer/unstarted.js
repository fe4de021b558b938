// The chats that were made only to hold the files of a first message. A tab cannot tell its
// closing from a refresh, so the browser remembers them, and a later visit clears them away.

const PREFIX = 'atp.unstarted.';
const KEPT_MS = 86400000;

/** @param {string} chatId */
export function isUnstarted(chatId) {
  return localStorage.getItem(PREFIX + chatId) !== null;
}

/** @param {string} chatId It is kept for a day from now. */
export function markUnstarted(chatId) {
  localStorage.setItem(PREFIX + chatId, String(Date.now()));
}

/** @param {string} chatId */
export function unmarkUnstarted(chatId) {
  localStorage.removeItem(PREFIX + chatId);
}

/**
 * Deletes it, unless another tab has sent it a message.
 * @param {import('../../atp.js').Chat} chat
 */
export async function discardUnstarted(chat) {
  try {
    if ((await chat.snapshot()).seq === 0) await chat.delete();
    unmarkUnstarted(chat.id);
  } catch {
    // it is still marked, so a later visit tries again
  }
}

/**
 * @param {import('../../atp.js').Client} client
 * @param {import('../sidebar/chats.js').ChatList} chats
 */
export async function discardAbandoned(client, chats) {
  for (const { id } of chats.all) {
    const marked = Number(localStorage.getItem(PREFIX + id) ?? Number.POSITIVE_INFINITY);
    if (Date.now() - marked > KEPT_MS) {
      await discardUnstarted(client.chat(id));
      chats.refresh();
    }
  }
}
