// A client for ngx_atp_module, for browsers and Node.js 18 or later. It sends
// commands, follows a chat's stream, and folds events into the state that a
// page draws. See docs/frontend.md.

/**
 * @typedef {object} AtpEvent
 * @property {number} seq Dense within a chat; 0 for a ping.
 * @property {string} id
 * @property {string} ts
 * @property {string} type
 * @property {string} chat_id
 * @property {string | null} turn_id
 * @property {AgentName | null} agent
 * @property {Record<string, any>} data
 * @property {Record<string, any>} [ext]
 */

/**
 * @typedef {object} AgentName
 * @property {string} instance_id
 * @property {string} name
 * @property {'orchestrator' | 'member'} role
 * @property {string | null} parent_id
 */

/**
 * @typedef {object} State A chat as it stands, in the form of its snapshot.
 * @property {number} seq The last event that it holds.
 * @property {Turn[]} turns Oldest first.
 * @property {QueuedMessage[]} queue The messages that wait, in the order in which they will run.
 * @property {string | null} next The cursor of earlier turns, if there are any.
 */

/**
 * @typedef {object} QueuedMessage
 * @property {string} turn_id Of the turn that it will start.
 * @property {string} ts
 * @property {string} input
 * @property {string | null} replaces
 * @property {boolean} interrupts
 * @property {{attachment_id: string, original_name: string}[]} attachments
 * @property {string[]} [scenarios]
 */

/**
 * @typedef {object} Turn
 * @property {string} turn_id
 * @property {string} input
 * @property {string[]} [scenarios] Their names, if its message had any.
 * @property {number} queue_position When it was accepted; 0 if a slot was free.
 * @property {number} seq
 * @property {string} ts
 * @property {string | null} retry_of
 * @property {'queued' | 'running' | 'completed' | 'failed' | 'cancelled'} status
 * @property {Kept | null} outcome The terminal event.
 * @property {Record<string, any>[]} attachments
 * @property {Agent[]} agents The lead first, and each parent before its members.
 * @property {Kept | null} delegation An `agent.delegated` whose member is yet to start.
 * @property {Usage} usage
 * @property {Kept[]} requests The approvals, forms and client tool calls that are open.
 * @property {Kept[]} artifacts
 * @property {Notice[]} notices Every other event, such as a steer or a new title.
 * @property {Feedback} [feedback] As of the snapshot, since no event tells of it.
 */

/**
 * @typedef {object} AgentWork
 * @property {string} model
 * @property {string | null} mode This and the next three are null for the lead.
 * @property {string | null} title
 * @property {string | null} task
 * @property {string | null} call_id The parent's call that started it.
 * @property {string} status `running`, or that of its `agent.done`.
 * @property {string} text All of its text that stands.
 * @property {number[]} step_ends The length of its text after each request to its model.
 * @property {string[]} reasoning The finished passages.
 * @property {string} thinking The passage that is being written.
 * @property {string | null} plan
 * @property {{attempt: number, max_attempts: number, delay_ms: number, code: string} | null} retry
 *   Set from an `agent.retry` until the agent's next event.
 * @property {{code: string, message: string} | null} failure
 * @property {Usage} usage
 * @property {number | null} context_tokens
 * @property {number | null} window_tokens
 * @property {ToolCall[]} tool_calls
 */

/** @typedef {AgentName & AgentWork} Agent */

/**
 * @typedef {object} ToolCall
 * @property {string} call_id
 * @property {string} tool_name
 * @property {string} kind
 * @property {Record<string, any>} args
 * @property {string | null} source
 * @property {string} progress
 * @property {'running' | 'completed' | 'failed'} status
 * @property {'stopped' | 'refused'} [cause] Of a failure that is not the tool's own.
 * @property {unknown} result
 * @property {number} text_offset The length of the agent's text when it made the call.
 */

/**
 * @typedef {object} Kept An event that is part of the state.
 * @property {number} seq
 * @property {string} ts
 * @property {string} type
 * @property {string | null} agent_id
 * @property {Record<string, any>} data
 * @property {Record<string, any>} ext
 */

/**
 * @typedef {object} NoticePlace
 * @property {string | null} call_id The call whose request it closed, if any.
 * @property {number} text_offset The length of the lead's text when it came.
 * @property {number} call_count How many calls the lead had made by then.
 */

/** @typedef {Kept & NoticePlace} Notice */
/**
 * @typedef {object} ChatInfo
 * @property {string} id
 * @property {string} team_id
 * @property {string | null} title
 * @property {'idle' | 'working' | 'waiting' | 'stopping'} activity `waiting` is for its user.
 * @property {string} updated_at
 */

/** @typedef {{input_tokens: number, output_tokens: number, cost_usd: number | null}} Usage */
/** @typedef {ChatInfo & {snippet?: string, turn_id?: string | null}} FoundChat */
/** @typedef {{rating: 'up' | 'down' | null, comment: string | null}} Feedback */
/** @typedef {{id: string, name: string, description: string | null, members: {name: string}[]}} Team */
/** @typedef {{source: string, settings: {name: string, label: string, stored: boolean}[]}} Settings */
/** @typedef {{source: string, connected: boolean, connected_at: string | null, scope: string | null}} Connection */

/**
 * @typedef {object} ClientOptions
 * @property {string} url The location's prefix, such as `/api/v1`.
 * @property {string} [key] A bearer key. Without one, cookies are sent.
 * @property {string} [workspace] Default: `default`.
 * @property {Record<string, string>} [headers] Sent with every request.
 * @property {number} [silenceMs] How long a connection may say nothing. Default: 45000.
 * @property {'follow' | 'manual'} [redirect] With `manual`, a redirect is taken for one to a sign-in
 *   page, and fails as a 401. For browsers.
 */

/**
 * @typedef {object} RequestOptions
 * @property {unknown} [body] `FormData`, or else a value to send as JSON.
 * @property {Record<string, string>} [headers]
 * @property {AbortSignal} [signal]
 * @property {boolean} [repeatable] Whether it may be sent again. Default: only a GET.
 * @property {(part: number) => void} [onProgress] How much of a `FormData` a browser has sent, to 1.
 */

/**
 * @typedef {object} MessageOptions
 * @property {string[]} [attachment_ids]
 * @property {string[]} [scenarios]
 * @property {string} [model]
 * @property {string} [timezone] An IANA zone, for the date that the model is told.
 * @property {boolean} [stream]
 * @property {boolean} [interactive]
 * @property {boolean} [retract] If false, text that was shown stands after a break.
 * @property {'reject' | 'queue' | 'interrupt'} [if_busy] While a turn runs. Default: `reject`.
 * @property {string} [replaces] For an edit: the turn that goes, with all those after it.
 * @property {string} [idempotencyKey] Default: a new one.
 */

/** @typedef {Omit<MessageOptions, 'attachment_ids' | 'scenarios' | 'replaces'>} RegenerateOptions */

/**
 * @typedef {object} PageOptions
 * @property {string} [q]
 * @property {boolean} [archive] Searches all the text of archived chats, which is slower.
 * @property {number} [limit] Default: 20.
 * @property {string | null} [cursor]
 * @property {AbortSignal} [signal]
 */

/**
 * @typedef {object} FollowOptions
 * @property {AbortSignal} [signal] Ends it quietly.
 * @property {(status: 'live' | 'reconnecting', error?: AtpError) => void} [onStatus]
 */

const TRIES = 3;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 15000;
const EVENT_STREAM = 'text/event-stream';

/** The `BroadcastChannel` on which the last page of a sign-in sends `{source, code}`. */
export const SIGN_IN_CHANNEL = 'atp.sign-in';

export class AtpError extends Error {
  /**
   * @param {number} status The HTTP status, or 0 if no whole answer came.
   * @param {{message: string, type?: string, code?: string, details?: object}} error
   * @param {ErrorOptions & {retryAfter?: number}} [options]
   */
  constructor(status, error, options = {}) {
    super(error.message, options);
    this.name = 'AtpError';
    this.status = status;
    this.type = error.type ?? null;
    this.code = error.code ?? null;
    this.details = error.details ?? null;
    /** In seconds, or 0. */
    this.retryAfter = options.retryAfter ?? 0;
  }

  /** Whether the same request may work later. */
  get transient() {
    return [0, 408, 429, 502, 503, 504].includes(this.status);
  }
}

export class Client {
  #options;

  /** @param {ClientOptions} options */
  constructor(options) {
    this.#options = options;
    this.chatsPath = `/workspaces/${encodeURIComponent(options.workspace ?? 'default')}/chats`;
    this.silenceMs = options.silenceMs ?? 45000;
  }

  /**
   * Sends one request, once. Throws an AtpError unless the status is 2xx.
   * @param {string} method
   * @param {string} path
   * @param {RequestOptions} [options]
   * @returns {Promise<Response>}
   */
  async fetch(method, path, { body, headers, signal, onProgress } = {}) {
    const { url, key, redirect } = this.#options;
    const json = body !== undefined && !(body instanceof FormData);

    // built apart, so that a bad URL or header does not pass for a network error
    const request = new Request(url.replace(/\/+$/, '') + path, {
      method,
      redirect,
      credentials: key ? 'same-origin' : 'include',
      body: json ? JSON.stringify(body) : /** @type {FormData | undefined} */ (body),
      headers: {
        'X-Envai-Contract-Version': '3',
        ...(key && { Authorization: `Bearer ${key}` }),
        ...(json && { 'Content-Type': 'application/json' }),
        ...this.#options.headers,
        ...headers,
      },
    });

    const sending =
      onProgress && body instanceof FormData && 'XMLHttpRequest' in globalThis
        ? fetchWithProgress(request, body, onProgress, signal)
        : fetch(request, { signal });
    const response = await sending.catch(unreachable);
    if (response.ok) return response;

    if (response.type === 'opaqueredirect') {
      throw new AtpError(401, { code: 'unauthenticated', message: 'The server asks to sign in.' });
    }

    const { status } = response;
    const reply = await response.json().catch(() => null);
    const error = reply?.error?.message ? reply.error : { message: `The server said ${status}.` };
    const retryAfter = Number(response.headers.get('Retry-After')) || 0;
    throw new AtpError(status, error, { retryAfter });
  }

  /**
   * Calls any route, and returns its JSON. One that is repeatable gets three tries.
   * @param {string} method
   * @param {string} path
   * @param {RequestOptions} [options]
   * @returns {Promise<any>}
   */
  async request(method, path, options = {}) {
    const { repeatable = method === 'GET', signal } = options;

    for (let tries = 1; ; tries++) {
      // an upload takes as long as it takes
      const watchdog = new Watchdog(options.body instanceof FormData ? 0 : this.silenceMs, signal);
      try {
        const response = await this.fetch(method, path, { ...options, signal: watchdog.signal });
        if (response.status === 204) return undefined;
        expectType(response, 'application/json');
        return await response.json().catch(unreachable);
      } catch (error) {
        signal?.throwIfAborted();
        // a full queue is for the person to know, not to wait out unseen
        if (!repeatable || tries === TRIES || !isTransient(error) || error.status === 429) {
          throw error;
        }
        await pause(tries, error, signal);
      } finally {
        watchdog.stop();
      }
    }
  }

  /** @returns {Promise<Team[]>} */
  async teams() {
    return (await this.request('GET', '/teams')).data;
  }

  /** @returns {Promise<{name: string, text: string}[]>} */
  async scenarios() {
    return (await this.request('GET', '/scenarios')).data;
  }

  /** @returns {Promise<{id: string}[]>} Those that a message may name. */
  async models() {
    return (await this.request('GET', '/models')).data;
  }

  /** @returns {Promise<Settings[]>} */
  async settings() {
    return (await this.request('GET', '/settings')).data;
  }

  /**
   * @param {string} source
   * @param {Record<string, unknown>} values
   */
  async saveSettings(source, values) {
    await this.request('PUT', `/settings/${encodeURIComponent(source)}`, { body: { values } });
  }

  /** @param {string} source */
  async forgetSettings(source) {
    await this.request('DELETE', `/settings/${encodeURIComponent(source)}`);
  }

  /** @returns {Promise<Connection[]>} The sources at which the user can connect an account. */
  async connections() {
    return (await this.request('GET', '/connections')).data;
  }

  /**
   * @param {string} source
   * @returns {Promise<{url: string, expires_at: string}>} A link for the user to open.
   */
  beginConnection(source) {
    return this.request('POST', `/connections/${encodeURIComponent(source)}`, { body: {} });
  }

  /**
   * @param {string} source
   * @param {string} code From the last page of a sign-in.
   */
  async confirmConnection(source, code) {
    await this.request('PUT', `/connections/${encodeURIComponent(source)}`, { body: { code } });
  }

  /**
   * Confirms this user's sign-ins that end in this browser, on a page of this origin.
   * @returns {() => void} Stops doing so.
   */
  confirmConnections() {
    const channel = new BroadcastChannel(SIGN_IN_CHANNEL);

    channel.onmessage = async ({ data: { source, code } }) => {
      if (!code) return;
      // After a failure, that page goes on showing its code.
      await this.confirmConnection(source, code)
        .then(() => channel.postMessage({ confirmed: code }))
        .catch(() => {});
    };
    return () => channel.close();
  }

  /** @param {string} source */
  async disconnect(source) {
    await this.request('DELETE', `/connections/${encodeURIComponent(source)}`);
  }

  /** @returns {Promise<ChatInfo[]>} */
  async chats() {
    return (await this.request('GET', this.chatsPath)).data;
  }

  /**
   * One page of the chats, newest first. With `q`, of those that have its words.
   * @param {PageOptions} [options]
   * @returns {Promise<{data: FoundChat[], next: string | null}>} `next` is the next `cursor`.
   */
  chatPage({ q, archive, limit = 20, cursor, signal } = {}) {
    const query = new URLSearchParams({
      limit: `${limit}`,
      ...(q && { q }),
      ...(archive && { archive: 'true' }),
      ...(cursor && { cursor }),
    });
    return this.request('GET', `${this.chatsPath}?${query}`, { signal });
  }

  /** @param {string} [team] A name or an id. Default: the first that the user may use. */
  async createChat(team) {
    const { data } = await this.request('POST', this.chatsPath, { body: { team_id: team } });
    return this.chat(data.id);
  }

  /** @param {string} id */
  chat(id) {
    return new Chat(this, id);
  }
}

export class Chat {
  #client;
  #commands;
  #resource;

  /**
   * @param {Client} client
   * @param {string} id
   */
  constructor(client, id) {
    this.id = id;
    this.#client = client;
    this.#commands = `/atp/v3/chats/${encodeURIComponent(id)}`;
    this.#resource = `${client.chatsPath}/${encodeURIComponent(id)}`;
  }

  get client() {
    return this.#client;
  }

  /** @returns {Promise<ChatInfo>} */
  async info() {
    return (await this.#client.request('GET', this.#resource)).data;
  }

  /** @returns {Promise<number>} Its turn's place among those that wait for a slot, or 0. */
  async position() {
    return (await this.#client.request('GET', `${this.#commands}/position`)).queue_position;
  }

  /**
   * Starts a turn. It is sent again if the answer is lost, and starts only once.
   * @param {string} message
   * @param {MessageOptions} [options]
   * @returns {Promise<string>} The turn's id.
   */
  async send(message, { idempotencyKey = newKey(), ...fields } = {}) {
    const options = { headers: { 'Idempotency-Key': idempotencyKey }, repeatable: true };
    return (await this.#post('messages', { message, ...fields }, options)).turn_id;
  }

  /**
   * Sends a message, and waits for its turn to end in any way. Throws if it is withdrawn from the
   * queue, or if an edit has replaced its turn.
   * @param {string} message
   * @param {MessageOptions & FollowOptions & {onChange?: (turn: Turn) => void}} [options]
   * @returns {Promise<Turn>}
   */
  async ask(message, { signal, onStatus, onChange, ...options } = {}) {
    const id = await this.send(message, options);

    for await (const { state, event } of this.watch({ signal, onStatus })) {
      // a repeated key may name a turn from long ago
      while (!findTurn(state, id) && state.next && options.idempotencyKey) {
        await this.loadEarlier(state);
      }
      const turn = findTurn(state, id);
      if (turn) onChange?.(turn);
      if (turn?.outcome) return turn;

      if (!turn && (await this.#isGone(id, state, event))) {
        const message = 'The message was withdrawn, or an edit has replaced it.';
        throw new AtpError(409, { message, type: 'conflict', code: 'message_gone' });
      }
    }
    throw signal?.reason;
  }

  /**
   * Whether a turn that the state lacks will never come.
   * @param {string} id
   * @param {State} state
   * @param {AtpEvent} [event] None if the state has just been loaded.
   */
  async #isGone(id, state, event) {
    if (event) return event.type === 'chat.queue.withdrawn' && event.data.queued.turn_id === id;
    if (state.seq === 0 || state.queue.some((queued) => queued.turn_id === id)) return false;

    // a snapshot also lacks a turn that has just started, until Redis's replicas have it
    return this.#client.request('GET', `${this.#resource}/completions/${id}`).then(
      ({ data }) => data.status !== 'running',
      (error) => error.status === 404,
    );
  }

  /**
   * Takes a message out of the queue. Fails with `turn_started` if that is too late.
   * @param {string} turnId
   */
  async withdraw(turnId) {
    const path = `${this.#commands}/queue/${encodeURIComponent(turnId)}`;
    await this.#client.request('DELETE', path, { repeatable: true });
  }

  /**
   * Replaces a turn, and all those after it, with one that has the same message and files.
   * @param {string} turnId
   * @param {RegenerateOptions} [options]
   * @returns {Promise<string>} The new turn's id.
   */
  async regenerate(turnId, { idempotencyKey = newKey(), ...fields } = {}) {
    const options = { headers: { 'Idempotency-Key': idempotencyKey }, repeatable: true };
    return (await this.#post('regenerate', { turn_id: turnId, ...fields }, options)).turn_id;
  }

  /**
   * Copies this chat into an empty one.
   * @param {Chat} destination
   * @param {string} [turnId] The last turn to copy. Default: the latest.
   */
  async fork(destination, turnId) {
    await this.#post('fork', { destination_chat_id: destination.id, turn_id: turnId });
  }

  /**
   * @param {string} turnId The latest turn, which has failed.
   * @returns {Promise<string>} The new turn's id.
   */
  async retry(turnId) {
    return (await this.#post('retry', { turn_id: turnId }, { repeatable: true })).turn_id;
  }

  async cancel() {
    await this.#post('cancel');
  }

  /**
   * @param {string} text
   * @param {string} [agentId] Default: the lead.
   */
  async steer(text, agentId) {
    await this.#post('steer', { text, target_agent_id: agentId });
  }

  /**
   * @param {string} approvalId
   * @param {boolean} approve
   * @param {string} [reason]
   */
  async approve(approvalId, approve, reason) {
    await this.#post('approval', { approval_id: approvalId, approve, reason });
  }

  /**
   * Answers an `input.request`.
   * @param {string} requestId
   * @param {'accept' | 'decline'} action
   * @param {Record<string, unknown>} [values]
   */
  async answer(requestId, action, values) {
    await this.#post('input', { request_id: requestId, action, values });
  }

  /**
   * Answers an `agent.tool.request`.
   * @param {string} callId
   * @param {string} output
   * @param {boolean} [isError]
   */
  async toolOutput(callId, output, isError = false) {
    await this.#post('tool-output', { call_id: callId, output, is_error: isError });
  }

  /**
   * @param {Blob} file
   * @param {string} name
   * @param {Pick<RequestOptions, 'signal' | 'onProgress'>} [options]
   * @returns {Promise<string>} An id for a message's `attachment_ids`, once a document is read.
   *   One that cannot be read is deleted, and the error says why. One that is only too large to
   *   read is kept, since a team with packages takes it.
   */
  async upload(file, name, { signal, onProgress } = {}) {
    const body = new FormData();
    body.append('file', file, name);
    const headers = { 'Idempotency-Key': newKey() };
    const options = { body, headers, signal, onProgress, repeatable: true };
    const { data } = await this.#client.request('POST', `${this.#resource}/attachments`, options);
    const id = data.attachment_id;
    const path = `${this.#resource}/attachments/${id}`;

    let { conversion } = data;
    for (let wait = 100; ['queued', 'running'].includes(conversion.status); wait *= 1.5) {
      await new Promise((resolve) => setTimeout(resolve, Math.min(wait, 2000)));
      ({ conversion } = (await this.#client.request('GET', path, { signal })).data);
    }

    if (conversion.status !== 'failed' || conversion.error_code === 'document_too_complex') {
      return id;
    }

    await this.deleteAttachment(id).catch(() => {});
    throw new AtpError(422, { code: conversion.error_code, message: conversion.error_message });
  }

  /** @param {string} id */
  async deleteAttachment(id) {
    await this.#client.request('DELETE', `${this.#resource}/attachments/${encodeURIComponent(id)}`);
  }

  /**
   * @param {string} id
   * @param {'original' | 'derived'} [kind] `derived` is a document's text, as Markdown.
   */
  attachment(id, kind = 'original') {
    return this.#blob(
      `${this.#resource}/attachments/${encodeURIComponent(id)}/download?kind=${kind}`,
    );
  }

  /** @param {string} id */
  artifact(id) {
    return this.#blob(`${this.#commands}/artifacts/${encodeURIComponent(id)}`);
  }

  /** @param {'markdown' | 'json'} [format] */
  export(format = 'markdown') {
    return this.#blob(`${this.#commands}/export?format=${encodeURIComponent(format)}`);
  }

  /**
   * Replaces the feedback on a finished turn.
   * @param {string} turnId
   * @param {Feedback['rating']} rating
   * @param {string} [comment]
   */
  async feedback(turnId, rating, comment) {
    await this.#post('feedback', { turn_id: turnId, rating, comment }, { repeatable: true });
  }

  /** @param {string | null} title */
  async rename(title) {
    await this.#client.request('PUT', this.#resource, { body: { title }, repeatable: true });
  }

  async delete() {
    await this.#client.request('DELETE', this.#resource);
  }

  /**
   * @param {{cursor?: string, signal?: AbortSignal}} [options]
   * @returns {Promise<State>}
   */
  snapshot({ cursor, signal } = {}) {
    const query = cursor ? `?cursor=${encodeURIComponent(cursor)}` : '';
    return this.#client.request('GET', `${this.#commands}/snapshot${query}`, { signal });
  }

  /**
   * Puts one more page of earlier turns at the start of a state.
   * @param {State} state
   */
  async loadEarlier(state) {
    const cursor = state.next;
    if (!cursor) return;

    const oldest = state.turns[0];
    const page = await this.snapshot({ cursor });
    if (state.next !== cursor) return; // a call at the same time was quicker
    if (state.turns[0] !== oldest) return; // an edit may have replaced turns of this page
    state.turns.unshift(...page.turns);
    state.next = page.next;
  }

  /**
   * The chat's state: first from its snapshot, and then after each event.
   * It is one object, changed in place, unless the chat has to be loaded again.
   * Given the state of an earlier watch, it goes on from there.
   * @param {FollowOptions & {state?: State}} [options]
   * @returns {AsyncGenerator<{state: State, event?: AtpEvent, turn?: Turn}, void>}
   */
  async *watch({ state, signal, onStatus } = {}) {
    for (let failures = 1; !signal?.aborted; failures++) {
      try {
        state ??= await this.snapshot({ signal }).catch((error) => {
          // a turn that is too large for a snapshot can still be replayed
          if (error.status === 500) return emptyState();
          throw error;
        });
        yield { state };

        for await (const event of this.events({ after: state.seq, signal, onStatus })) {
          yield { state, event, turn: fold(state, event) };
        }
      } catch (error) {
        if (signal?.aborted) return;
        if (!(error instanceof AtpError && (error.transient || error.code === 'cursor_ahead'))) {
          throw error;
        }
        state = undefined;
        onStatus?.('reconnecting', error);
        await pause(failures, error, signal);
      }
    }
  }

  /**
   * Each event after a seq, once and in order, over as many connections as it takes.
   * @param {FollowOptions & {after?: number}} [options]
   * @returns {AsyncGenerator<AtpEvent, void>}
   */
  async *events({ after = 0, signal, onStatus } = {}) {
    let failures = 0;
    let live = false;

    while (!signal?.aborted) {
      let trouble;
      try {
        for await (const event of this.#connect(after, signal)) {
          if (signal?.aborted) return;
          if (event.type === 'ping') {
            if (!live) onStatus?.('live');
            live = true;
            failures = 0;
          } else if (event.seq === after + 1) {
            after = event.seq;
            yield event;
          } else if (event.seq > after) {
            break;
          }
        }
      } catch (error) {
        if (signal?.aborted) return;
        if (!isTransient(error)) throw error;
        trouble = error;
      }

      // one clean close is routine: atp_stream_time, or a reload
      if (trouble || failures > 0) {
        live = false;
        onStatus?.('reconnecting', trouble);
      }
      await pause(++failures, trouble, signal);
    }
  }

  /**
   * @param {number} after
   * @param {AbortSignal} [signal]
   * @returns {AsyncGenerator<AtpEvent, void>}
   */
  async *#connect(after, signal) {
    const watchdog = new Watchdog(this.#client.silenceMs, signal);
    try {
      const options = { headers: { Accept: EVENT_STREAM }, signal: watchdog.signal };
      const path = `${this.#commands}/events?after=${after}`;
      const response = await this.#client.fetch('GET', path, options);
      expectType(response, EVENT_STREAM);

      // the module puts each event on one line, so a frame's other lines add nothing
      for await (const line of readLines(response, watchdog)) {
        if (line.startsWith('data:')) yield JSON.parse(line.slice('data:'.length));
      }
    } finally {
      watchdog.stop();
    }
  }

  /**
   * @param {string} command
   * @param {object} [body]
   * @param {RequestOptions} [options]
   */
  #post(command, body, options) {
    return this.#client.request('POST', `${this.#commands}/${command}`, { body, ...options });
  }

  /**
   * @param {string} path
   * @returns {Promise<Blob>}
   */
  async #blob(path) {
    return (await this.#client.fetch('GET', path)).blob().catch(unreachable);
  }
}

/** Aborts a request that has gone silent, or that its caller has done with. */
class Watchdog {
  #controller = new AbortController();
  #abort = () => this.#controller.abort();
  #limit;
  #caller;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  signal = this.#controller.signal;

  /**
   * @param {number} limit In milliseconds; 0 for none.
   * @param {AbortSignal} [caller]
   */
  constructor(limit, caller) {
    this.#limit = limit;
    this.#caller = caller;
    caller?.addEventListener('abort', this.#abort);
    if (caller?.aborted) this.#abort();
    this.arm();
  }

  arm() {
    this.disarm();
    if (this.#limit) this.#timer = setTimeout(this.#abort, this.#limit);
  }

  disarm() {
    clearTimeout(this.#timer);
  }

  stop() {
    this.disarm();
    this.#caller?.removeEventListener('abort', this.#abort);
    this.#abort();
  }
}

/**
 * As `fetch`, which tells nothing of an upload's progress.
 * @param {Request} request
 * @param {FormData} body
 * @param {(part: number) => void} onProgress
 * @param {AbortSignal} [signal]
 * @returns {Promise<Response>}
 */
function fetchWithProgress({ method, url, headers, credentials }, body, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const xhr = new XMLHttpRequest();

    signal?.throwIfAborted();
    signal?.addEventListener('abort', () => xhr.abort());
    xhr.open(method, url);
    xhr.withCredentials = credentials === 'include';
    headers.forEach((value, name) => {
      // the type names the boundary, which is chosen anew
      if (name !== 'content-type') xhr.setRequestHeader(name, value);
    });

    xhr.upload.onprogress = ({ loaded, total }) => total && onProgress(loaded / total);
    xhr.onerror = reject;
    xhr.onabort = reject;
    xhr.onload = () => {
      const names = ['Content-Type', 'Retry-After'];
      const kept = Object.fromEntries(names.map((one) => [one, xhr.getResponseHeader(one) ?? '']));
      resolve(new Response(xhr.responseText || null, { status: xhr.status, headers: kept }));
    };
    xhr.send(body);
  });
}

/**
 * @param {Response} response
 * @param {Watchdog} watchdog
 */
async function* readLines(response, watchdog) {
  const reader = /** @type {ReadableStream<Uint8Array>} */ (response.body).getReader();
  const decoder = new TextDecoder();
  let unfinished = '';

  for (;;) {
    watchdog.arm();
    const { done, value } = await reader.read().catch(unreachable);
    watchdog.disarm(); // the time that the consumer takes is not silence
    if (done) return;

    const lines = decoder.decode(value, { stream: true }).split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    yield* lines;
  }
}

/**
 * @param {unknown} cause
 * @returns {never}
 */
function unreachable(cause) {
  throw new AtpError(0, { message: 'The server cannot be reached.' }, { cause });
}

/**
 * A wrong prefix, or a proxy that redirects to its sign-in page, answers 200 too.
 * @param {Response} response
 * @param {string} type
 */
function expectType(response, type) {
  if (!response.headers.get('Content-Type')?.startsWith(type)) {
    const message = `${response.url} did not answer with ${type}. Is it an atp location?`;
    throw new AtpError(response.status, { message });
  }
}

/**
 * @param {unknown} error
 * @returns {error is AtpError}
 */
function isTransient(error) {
  return error instanceof AtpError && error.transient;
}

/**
 * Waits longer after each failure, and by chance, so that clients do not return in step.
 * @param {number} failures
 * @param {AtpError} [error]
 * @param {AbortSignal} [signal]
 * @returns {Promise<void>}
 */
function pause(failures, error, signal) {
  const backoff = Math.min(FIRST_PAUSE_MS * 2 ** (failures - 1), LONGEST_PAUSE_MS);
  const asked = Math.min((error?.retryAfter ?? 0) * 1000, LONGEST_PAUSE_MS);

  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', wake);
      resolve();
    };
    const timer = setTimeout(wake, Math.max(asked, backoff / 2) + (Math.random() * backoff) / 2);
    signal?.addEventListener('abort', wake);
    if (signal?.aborted) wake();
  });
}

/** A key is no secret, and `crypto.randomUUID` is missing over plain HTTP and in Node.js 18. */
export function newKey() {
  return [Date.now(), Math.random(), Math.random()].map((n) => n.toString(36)).join('-');
}

// The fold. api/ngx_atp_fold.c makes the same state for a snapshot: change the two together.

/** @returns {State} */
export function emptyState() {
  return { seq: 0, queue: [], turns: [], next: null };
}

/**
 * Applies an event to a state, in place. Pings and events that it already holds are ignored.
 * @param {State} state
 * @param {AtpEvent} event
 * @returns {Turn | undefined} The turn that has changed.
 */
export function fold(state, event) {
  if (event.seq <= state.seq) return undefined;
  if (event.seq > state.seq + 1) {
    throw new RangeError(`Event ${event.seq} cannot follow event ${state.seq}.`);
  }
  state.seq = event.seq;

  if (event.type.startsWith('chat.queue.')) {
    foldQueueEvent(state, event);
    return undefined;
  }

  if (event.type === 'turn.accepted') acceptTurn(state, event);

  const turn = findTurn(state, event.turn_id);
  if (!turn || turn.outcome) return undefined;

  const agent = turn.agents.find((one) => one.instance_id === event.agent?.instance_id);
  if (agent) {
    foldAgentEvent(turn, agent, event);
  } else {
    foldTurnEvent(turn, event);
  }
  return turn;
}

/**
 * A snapshot's queue may be ahead of its `seq`, so a change may have been made already.
 * @param {State} state
 * @param {AtpEvent} event
 */
function foldQueueEvent(state, { type, data: { queued } }) {
  state.queue = state.queue.filter((one) => one.turn_id !== queued.turn_id);
  if (type !== 'chat.queue.added') return;

  const firstWaiting = state.queue.findIndex((one) => !one.interrupts);
  const jumps = queued.interrupts && firstWaiting >= 0;
  state.queue.splice(jumps ? firstWaiting : state.queue.length, 0, queued);
}

/**
 * @param {State} state
 * @param {AtpEvent} event
 */
function acceptTurn(state, event) {
  const replaced = event.ext?.replaces;
  if (replaced) {
    // one that is not loaded is older than all that are, and the server moves the cursor past it
    const position = state.turns.findLastIndex((turn) => turn.turn_id === replaced);
    state.turns.splice(Math.max(position, 0));
  }
  state.queue = state.queue.filter((queued) => queued.turn_id !== event.turn_id);
  state.turns.push(newTurn(event));
}

/**
 * @param {State} state
 * @param {string | null} id
 */
function findTurn(state, id) {
  return state.turns.findLast((turn) => turn.turn_id === id);
}

/**
 * @param {Turn} turn
 * @param {AtpEvent} event
 */
function foldTurnEvent(turn, event) {
  const { type, data } = event;

  switch (type) {
    case 'turn.accepted':
    case 'turn.scheduled':
      break;
    case 'turn.started':
      turn.status = 'running';
      turn.attachments = data.attachments ?? [];
      break;
    case 'turn.completed':
    case 'turn.failed':
    case 'turn.cancelled':
      turn.status = /** @type {Turn['status']} */ (type.slice('turn.'.length));
      turn.outcome = keep(event);
      break;
    case 'agent.started':
      turn.agents.push(newAgent(event, turn.delegation));
      turn.delegation = null;
      break;
    case 'approval.request':
    case 'input.request':
      turn.requests.push(keep(event));
      break;
    case 'agent.artifact':
      turn.artifacts.push(keep(event));
      break;
    default:
      addNotice(turn, event);
  }
}

/**
 * @param {Turn} turn
 * @param {AtpEvent} event
 */
function addNotice(turn, event) {
  const request =
    closeRequest(turn, event, 'approval_id') ?? closeRequest(turn, event, 'request_id');

  turn.notices.push({
    ...keep(event),
    call_id: request?.ext.call_id ?? null,
    text_offset: turn.agents[0]?.text.length ?? 0,
    call_count: turn.agents[0]?.tool_calls.length ?? 0,
  });
}

/**
 * @param {Turn} turn
 * @param {Agent} agent
 * @param {AtpEvent} event
 */
function foldAgentEvent(turn, agent, event) {
  const { type, data } = event;
  agent.retry = null;

  switch (type) {
    case 'agent.text.delta':
      agent.text += data.delta;
      break;
    case 'agent.text.done':
      break;
    case 'agent.reasoning.delta':
      agent.thinking += data.delta;
      break;
    case 'agent.reasoning.done':
      agent.thinking = '';
      agent.reasoning.push(data.text);
      break;
    case 'agent.retry': {
      const { text, attempt, max_attempts, delay_ms, code } = data;
      Object.assign(agent, {
        text,
        thinking: '',
        retry: { attempt, max_attempts, delay_ms, code },
      });
      break;
    }
    case 'agent.usage':
      agent.step_ends.push(agent.text.length);
      addUsage(agent.usage, data);
      addUsage(turn.usage, data);
      agent.context_tokens = data.context_tokens ?? null;
      agent.window_tokens = data.window_tokens ?? null;
      break;
    case 'agent.delegated':
      turn.delegation = keep(event);
      break;
    case 'agent.plan':
      agent.plan = data.plan;
      break;
    case 'agent.failed':
      agent.failure = { code: data.code, message: data.message };
      break;
    case 'agent.done':
      agent.status = data.status;
      agent.model = event.ext?.model ?? agent.model;
      break;
    default:
      if ('call_id' in data) {
        foldToolEvent(turn, agent, event);
      } else {
        foldTurnEvent(turn, event);
      }
  }
}

/**
 * @param {Turn} turn
 * @param {Agent} agent
 * @param {AtpEvent} event
 */
function foldToolEvent(turn, agent, event) {
  const { type, data } = event;

  if ('tool_name' in data) {
    agent.tool_calls.push({
      call_id: data.call_id,
      tool_name: data.tool_name,
      kind: data.kind,
      args: data.args,
      source: event.ext?.source ?? null,
      progress: '',
      status: 'running',
      result: null,
      text_offset: agent.text.length,
    });
    if (type === 'agent.tool.request') turn.requests.push(keep(event));
    return;
  }

  const call = agent.tool_calls.findLast((one) => one.call_id === data.call_id);
  if (!call) return;

  if (type === 'agent.tool.delta') {
    call.progress += data.delta;
  } else {
    call.status = data.is_error ? 'failed' : 'completed';
    if (event.ext?.cause) call.cause = event.ext.cause;
    call.result = data.result ?? data.output ?? null;
    closeRequest(turn, event, 'call_id');
  }
}

/**
 * @param {AtpEvent} event
 * @returns {Turn}
 */
function newTurn({ seq, ts, data, ext }) {
  return {
    turn_id: data.turn_id,
    input: data.input,
    ...(ext?.scenarios && { scenarios: ext.scenarios }),
    queue_position: data.queue_position,
    seq,
    ts,
    retry_of: ext?.retry_of ?? null,
    status: 'queued',
    outcome: null,
    attachments: [],
    agents: [],
    delegation: null,
    usage: noUsage(),
    requests: [],
    artifacts: [],
    notices: [],
  };
}

/**
 * @param {AtpEvent} event
 * @param {Kept | null} delegation
 * @returns {Agent}
 */
function newAgent({ agent, data }, delegation) {
  const { instance_id, name, role, parent_id } = /** @type {AgentName} */ (agent);
  return {
    instance_id,
    name,
    role,
    parent_id,
    model: data.model,
    mode: delegation?.data.mode ?? null,
    title: delegation?.data.title ?? null,
    task: delegation?.data.task ?? null,
    call_id: delegation?.ext.call_id ?? null,
    status: 'running',
    text: '',
    step_ends: [],
    reasoning: [],
    thinking: '',
    plan: null,
    retry: null,
    failure: null,
    usage: noUsage(),
    context_tokens: null,
    window_tokens: null,
    tool_calls: [],
  };
}

/** @returns {Usage} */
function noUsage() {
  return { input_tokens: 0, output_tokens: 0, cost_usd: 0 };
}

/**
 * Costs add up in billionths of a dollar, as on the server, so that the sums are equal.
 * @param {Usage} total
 * @param {Record<string, any>} call
 */
function addUsage(total, call) {
  total.input_tokens += call.input_tokens;
  total.output_tokens += call.output_tokens;
  total.cost_usd =
    total.cost_usd === null || call.cost_usd === null
      ? null
      : Math.round((total.cost_usd + call.cost_usd) * 1e9) / 1e9;
}

/**
 * @param {AtpEvent} event
 * @returns {Kept}
 */
function keep({ seq, ts, type, agent, data, ext = {} }) {
  return { seq, ts, type, agent_id: agent?.instance_id ?? null, data, ext };
}

/**
 * @param {Turn} turn
 * @param {AtpEvent} event
 * @param {string} key
 */
function closeRequest(turn, { data }, key) {
  const request = turn.requests.find((open) => key in data && open.data[key] === data[key]);
  if (request) turn.requests = turn.requests.filter((open) => open !== request);
  return request;
}
