// The message box. It shows the open chat's draft, and keeps nothing of its own.

import { byId, h, setChildren, setText, viewOf } from '../dom.js';
import { titleOf } from '../sidebar/chats.js';
import { showLatest } from '../transcript.js';
import { Attachments } from './attachments.js';
import { Choices } from './choices.js';
import { draftOf } from './draft.js';
import { drawQueue } from './queue.js';
import { canSteer, send } from './sending.js';

/** @typedef {import('./draft.js').Draft} Draft */

export class Composer {
  #box = byId('message', HTMLTextAreaElement);
  #target = byId('target', HTMLSelectElement);
  #attachments = new Attachments((files) => this.#closed || this.#draft.attach(files));
  /** By the agent's id. @type {Map<string, HTMLOptionElement>} */
  #targets = new Map();
  #choices;
  #chats;
  #onFirstMessage;
  #draft;
  /** @type {import('../../atp.js').State | undefined} */
  #state;
  #closed = false;

  /**
   * @param {import('../session.js').Session} session
   * @param {import('../sidebar/chats.js').ChatList} chats
   * @param {(chat: import('../../atp.js').Chat, inView: boolean) => void} onFirstMessage
   */
  constructor(session, chats, onFirstMessage) {
    this.#chats = chats;
    this.#onFirstMessage = onFirstMessage;
    this.#draft = draftOf(session, '');
    this.#choices = new Choices(session, (choice) => this.#draft.change(choice));
    this.#choices.loaded.then(() => this.#draw());
    chats.addEventListener('change', () => this.#draw());

    byId('composer').onsubmit = (event) => {
      event.preventDefault();
      this.#submit(this.#steers);
    };
    this.#box.oninput = () => {
      this.#draft.change({ text: this.#box.value });
      this.#fitBox();
    };
    this.#box.onkeydown = (event) => {
      // an on-screen keyboard has no Shift+Enter
      const sends = !event.shiftKey && !event.isComposing && matchMedia('(hover: hover)').matches;
      if (event.key !== 'Enter' || !sends) return;
      event.preventDefault();
      this.#submit(this.#steers && !event.altKey);
    };
    this.#target.onchange = () => {
      const member = this.#agents.find((one) => one.instance_id === this.#target.value);
      const target = member?.parent_id ? { id: member.instance_id, name: member.name } : null;
      this.#draft.change({ target });
    };
    byId('enqueue').onclick = () => this.#submit(false);
    byId('stop').onclick = () => this.stop();
    byId('force-stop').onclick = () => this.#cancel();
  }

  /** @param {Draft} draft */
  open(draft) {
    this.#draft.onChange = () => {};
    this.#draft = draft;
    this.#state = undefined;
    this.#closed = false;
    this.#targets.clear();
    draft.onChange = () => this.#draw();
    this.#draw();
  }

  /** For a chat that takes no more. Unsent text stays in sight, to be copied. */
  close() {
    this.#state = undefined;
    this.#closed = true;
    this.#draw();
  }

  /** @param {import('../../atp.js').State} state */
  update(state) {
    this.#state = state;
    const { target, text } = this.#draft.content;

    if (target && !this.#turn && !text) this.#draft.change({ target: null });
    else this.#draw();
  }

  focus() {
    this.#box.focus();
  }

  stop() {
    if (!this.#stopping) this.#cancel();
  }

  /** The one that is running. */
  get #turn() {
    const latest = this.#state?.turns.at(-1);
    return latest?.outcome ? undefined : latest;
  }

  /** Those that are running, the lead first. */
  get #agents() {
    return this.#turn?.agents.filter((agent) => agent.status === 'running') ?? [];
  }

  get #stopping() {
    const { chatId, content } = this.#draft;
    const byOthers = this.#chats.get(chatId)?.activity === 'stopping';
    return this.#turn !== undefined && (content.stopped === this.#turn.turn_id || byOthers);
  }

  /** A turn that is stopping would never answer a steer. */
  get #steers() {
    return this.#turn !== undefined && !this.#stopping && canSteer(this.#draft);
  }

  /** The member that the draft is for, if that has finished. */
  get #lostTarget() {
    const { target } = this.#draft.content;
    const running = this.#agents.some((agent) => agent.instance_id === target?.id);
    return this.#state && !running ? target : null;
  }

  /** The first cancel lets a tool finish, and the second does not. */
  async #cancel() {
    const draft = this.#draft;
    const { stopped } = draft.content;
    if (!this.#turn) return;

    this.focus();
    draft.change({ stopped: this.#turn.turn_id, target: null });
    if (!(await draft.attempt(async () => (await draft.chat()).cancel()))) {
      draft.change({ stopped });
    }
  }

  /** @param {boolean} steering */
  async #submit(steering) {
    const draft = this.#draft;
    const lost = this.#lostTarget;
    if (this.#closed || draft.sending || !(draft.content.text.trim() || draft.files.length)) return;

    if (lost) {
      draft.problems = [`Not sent: ${lost.name} has finished. Send it again to tell the lead.`];
      draft.change({ target: null });
      return;
    }

    const arrived = await send(draft, this.#state, steering);
    const inView = draft === this.#draft;

    if (arrived && !draft.chatId) {
      draft.adopt();
      this.#onFirstMessage(await draft.chat(), inView);
    }
    if (arrived && inView) showLatest();
    if (!arrived && !inView) {
      const title = titleOf(this.#chats.get(draft.chatId));
      this.#draft.report(`Your message in “${title}” was not sent. It is still there.`);
    }
  }

  #draw() {
    const draft = this.#draft;
    const steers = this.#steers;
    const stopping = this.#stopping;
    const working = this.#turn !== undefined && !stopping;
    const lost = this.#lostTarget;
    const warning = lost ? [`${lost.name} has finished, and can no longer be steered.`] : [];

    byId('composer').hidden = this.#closed && !draft.content.text;
    byId('composer-row').hidden = this.#closed;
    byId('stop').hidden = !working;
    byId('stopping').hidden = !stopping;
    byId('enqueue').hidden = !steers;
    byId('send').ariaDisabled = String(draft.sending);
    setText(byId('send'), steers ? 'Steer' : working ? 'Queue' : 'Send');
    setText(byId('problem'), [...draft.problems, ...warning].join('\n'));

    this.#box.readOnly = this.#closed;
    this.#box.placeholder = steers ? 'Steer the work, or queue a message' : 'Write a message';
    if (this.#box.value !== draft.content.text) {
      this.#box.value = draft.content.text;
      this.#fitBox();
    }

    this.#drawTargets(steers);
    this.#choices.draw(draft, this.#chats.get(draft.chatId)?.team_id, steers);
    this.#attachments.draw(draft);
    drawQueue(draft, this.#state?.queue ?? []);
  }

  /** @param {boolean} steers */
  #drawTargets(steers) {
    const lost = this.#lostTarget;
    /** @param {string} id @param {string} label */
    const option = (id, label) => {
      const node = viewOf(this.#targets, id, () => h('option', { value: id }));
      setText(node, label);
      return node;
    };
    const options = this.#agents.map(({ instance_id, name, title }) =>
      option(instance_id, title ? `To ${name}: ${title}` : `To ${name}`),
    );
    const chosen = this.#draft.content.target?.id ?? options[0]?.value ?? '';

    if (lost) options.push(option(lost.id, `To ${lost.name} (finished)`));
    setChildren(this.#target, options);
    if (this.#target.value !== chosen) this.#target.value = chosen;
    this.#target.hidden = !steers || options.length < 2;
  }

  #fitBox() {
    this.#box.style.height = 'auto';
    this.#box.style.height = `${this.#box.scrollHeight}px`;
  }
}
