/** A key is no secret, and `crypto.randomUUID` is missing over plain HTTP and in Node.js 18. */
export function newKey(): string;
/** @returns {State} */
export function emptyState(): State;
/**
 * Applies an event to a state, in place. Pings and events that it already holds are ignored.
 * @param {State} state
 * @param {AtpEvent} event
 * @returns {Turn | undefined} The turn that has changed.
 */
export function fold(state: State, event: AtpEvent): Turn | undefined;
/** The `BroadcastChannel` on which the last page of a sign-in sends `{source, code}`. */
export const SIGN_IN_CHANNEL: "atp.sign-in";
export class AtpError extends Error {
    /**
     * @param {number} status The HTTP status, or 0 if no whole answer came.
     * @param {{message: string, type?: string, code?: string, details?: object}} error
     * @param {ErrorOptions & {retryAfter?: number}} [options]
     */
    constructor(status: number, error: {
        message: string;
        type?: string;
        code?: string;
        details?: object;
    }, options?: ErrorOptions & {
        retryAfter?: number;
    });
    status: number;
    type: string | null;
    code: string | null;
    details: object | null;
    /** In seconds, or 0. */
    retryAfter: number;
    /** Whether the same request may work later. */
    get transient(): boolean;
}
export class Client {
    /** @param {ClientOptions} options */
    constructor(options: ClientOptions);
    chatsPath: string;
    silenceMs: number;
    /**
     * Sends one request, once. Throws an AtpError unless the status is 2xx.
     * @param {string} method
     * @param {string} path
     * @param {RequestOptions} [options]
     * @returns {Promise<Response>}
     */
    fetch(method: string, path: string, { body, headers, signal, onProgress }?: RequestOptions): Promise<Response>;
    /**
     * Calls any route, and returns its JSON. One that is repeatable gets three tries.
     * @param {string} method
     * @param {string} path
     * @param {RequestOptions} [options]
     * @returns {Promise<any>}
     */
    request(method: string, path: string, options?: RequestOptions): Promise<any>;
    /** @returns {Promise<Team[]>} */
    teams(): Promise<Team[]>;
    /** @returns {Promise<{name: string, text: string}[]>} */
    scenarios(): Promise<{
        name: string;
        text: string;
    }[]>;
    /** @returns {Promise<{id: string}[]>} Those that a message may name. */
    models(): Promise<{
        id: string;
    }[]>;
    /** @returns {Promise<Settings[]>} */
    settings(): Promise<Settings[]>;
    /**
     * @param {string} source
     * @param {Record<string, unknown>} values
     */
    saveSettings(source: string, values: Record<string, unknown>): Promise<void>;
    /** @param {string} source */
    forgetSettings(source: string): Promise<void>;
    /** @returns {Promise<Connection[]>} The sources at which the user can connect an account. */
    connections(): Promise<Connection[]>;
    /**
     * @param {string} source
     * @returns {Promise<{url: string, expires_at: string}>} A link for the user to open.
     */
    beginConnection(source: string): Promise<{
        url: string;
        expires_at: string;
    }>;
    /**
     * @param {string} source
     * @param {string} code From the last page of a sign-in.
     */
    confirmConnection(source: string, code: string): Promise<void>;
    /**
     * Confirms this user's sign-ins that end in this browser, on a page of this origin.
     * @returns {() => void} Stops doing so.
     */
    confirmConnections(): () => void;
    /** @param {string} source */
    disconnect(source: string): Promise<void>;
    /** @returns {Promise<ChatInfo[]>} */
    chats(): Promise<ChatInfo[]>;
    /**
     * One page of the chats, newest first. With `q`, of those that have its words.
     * @param {PageOptions} [options]
     * @returns {Promise<{data: FoundChat[], next: string | null}>} `next` is the next `cursor`.
     */
    chatPage({ q, archive, limit, cursor, signal }?: PageOptions): Promise<{
        data: FoundChat[];
        next: string | null;
    }>;
    /** @param {string} [team] A name or an id. Default: the first that the user may use. */
    createChat(team?: string): Promise<Chat>;
    /** @param {string} id */
    chat(id: string): Chat;
    #private;
}
export class Chat {
    /**
     * @param {Client} client
     * @param {string} id
     */
    constructor(client: Client, id: string);
    id: string;
    get client(): Client;
    /** @returns {Promise<ChatInfo>} */
    info(): Promise<ChatInfo>;
    /** @returns {Promise<number>} Its turn's place among those that wait for a slot, or 0. */
    position(): Promise<number>;
    /**
     * Starts a turn. It is sent again if the answer is lost, and starts only once.
     * @param {string} message
     * @param {MessageOptions} [options]
     * @returns {Promise<string>} The turn's id.
     */
    send(message: string, { idempotencyKey, ...fields }?: MessageOptions): Promise<string>;
    /**
     * Sends a message, and waits for its turn to end in any way. Throws if it is withdrawn from the
     * queue, or if an edit has replaced its turn.
     * @param {string} message
     * @param {MessageOptions & FollowOptions & {onChange?: (turn: Turn) => void}} [options]
     * @returns {Promise<Turn>}
     */
    ask(message: string, { signal, onStatus, onChange, ...options }?: MessageOptions & FollowOptions & {
        onChange?: (turn: Turn) => void;
    }): Promise<Turn>;
    /**
     * Takes a message out of the queue. Fails with `turn_started` if that is too late.
     * @param {string} turnId
     */
    withdraw(turnId: string): Promise<void>;
    /**
     * Replaces a turn, and all those after it, with one that has the same message and files.
     * @param {string} turnId
     * @param {RegenerateOptions} [options]
     * @returns {Promise<string>} The new turn's id.
     */
    regenerate(turnId: string, { idempotencyKey, ...fields }?: RegenerateOptions): Promise<string>;
    /**
     * Copies this chat into an empty one.
     * @param {Chat} destination
     * @param {string} [turnId] The last turn to copy. Default: the latest.
     */
    fork(destination: Chat, turnId?: string): Promise<void>;
    /**
     * @param {string} turnId The latest turn, which has failed.
     * @returns {Promise<string>} The new turn's id.
     */
    retry(turnId: string): Promise<string>;
    cancel(): Promise<void>;
    /**
     * @param {string} text
     * @param {string} [agentId] Default: the lead.
     */
    steer(text: string, agentId?: string): Promise<void>;
    /**
     * @param {string} approvalId
     * @param {boolean} approve
     * @param {string} [reason]
     */
    approve(approvalId: string, approve: boolean, reason?: string): Promise<void>;
    /**
     * Answers an `input.request`.
     * @param {string} requestId
     * @param {'accept' | 'decline'} action
     * @param {Record<string, unknown>} [values]
     */
    answer(requestId: string, action: "accept" | "decline", values?: Record<string, unknown>): Promise<void>;
    /**
     * Answers an `agent.tool.request`.
     * @param {string} callId
     * @param {string} output
     * @param {boolean} [isError]
     */
    toolOutput(callId: string, output: string, isError?: boolean): Promise<void>;
    /**
     * @param {Blob} file
     * @param {string} name
     * @param {Pick<RequestOptions, 'signal' | 'onProgress'>} [options]
     * @returns {Promise<string>} An id for a message's `attachment_ids`, once a document is read.
     *   One that cannot be read is deleted, and the error says why. One that is only too large to
     *   read is kept, since a team with packages takes it.
     */
    upload(file: Blob, name: string, { signal, onProgress }?: Pick<RequestOptions, "signal" | "onProgress">): Promise<string>;
    /** @param {string} id */
    deleteAttachment(id: string): Promise<void>;
    /**
     * @param {string} id
     * @param {'original' | 'derived'} [kind] `derived` is a document's text, as Markdown.
     */
    attachment(id: string, kind?: "original" | "derived"): Promise<Blob>;
    /** @param {string} id */
    artifact(id: string): Promise<Blob>;
    /** @param {'markdown' | 'json'} [format] */
    export(format?: "markdown" | "json"): Promise<Blob>;
    /**
     * Replaces the feedback on a finished turn.
     * @param {string} turnId
     * @param {Feedback['rating']} rating
     * @param {string} [comment]
     */
    feedback(turnId: string, rating: Feedback["rating"], comment?: string): Promise<void>;
    /** @param {string | null} title */
    rename(title: string | null): Promise<void>;
    delete(): Promise<void>;
    /**
     * @param {{cursor?: string, signal?: AbortSignal}} [options]
     * @returns {Promise<State>}
     */
    snapshot({ cursor, signal }?: {
        cursor?: string;
        signal?: AbortSignal;
    }): Promise<State>;
    /**
     * Puts one more page of earlier turns at the start of a state.
     * @param {State} state
     */
    loadEarlier(state: State): Promise<void>;
    /**
     * The chat's state: first from its snapshot, and then after each event.
     * It is one object, changed in place, unless the chat has to be loaded again.
     * Given the state of an earlier watch, it goes on from there.
     * @param {FollowOptions & {state?: State}} [options]
     * @returns {AsyncGenerator<{state: State, event?: AtpEvent, turn?: Turn}, void>}
     */
    watch({ state, signal, onStatus }?: FollowOptions & {
        state?: State;
    }): AsyncGenerator<{
        state: State;
        event?: AtpEvent;
        turn?: Turn;
    }, void>;
    /**
     * Each event after a seq, once and in order, over as many connections as it takes.
     * @param {FollowOptions & {after?: number}} [options]
     * @returns {AsyncGenerator<AtpEvent, void>}
     */
    events({ after, signal, onStatus }?: FollowOptions & {
        after?: number;
    }): AsyncGenerator<AtpEvent, void>;
    #private;
}
export type AtpEvent = {
    /**
     * Dense within a chat; 0 for a ping.
     */
    seq: number;
    id: string;
    ts: string;
    type: string;
    chat_id: string;
    turn_id: string | null;
    agent: AgentName | null;
    data: Record<string, any>;
    ext?: Record<string, any> | undefined;
};
export type AgentName = {
    instance_id: string;
    name: string;
    role: "orchestrator" | "member";
    parent_id: string | null;
};
/**
 * A chat as it stands, in the form of its snapshot.
 */
export type State = {
    /**
     * The last event that it holds.
     */
    seq: number;
    /**
     * Oldest first.
     */
    turns: Turn[];
    /**
     * The messages that wait, in the order in which they will run.
     */
    queue: QueuedMessage[];
    /**
     * The cursor of earlier turns, if there are any.
     */
    next: string | null;
};
export type QueuedMessage = {
    /**
     * Of the turn that it will start.
     */
    turn_id: string;
    ts: string;
    input: string;
    replaces: string | null;
    interrupts: boolean;
    attachments: {
        attachment_id: string;
        original_name: string;
    }[];
    scenarios?: string[] | undefined;
};
export type Turn = {
    turn_id: string;
    input: string;
    /**
     * Their names, if its message had any.
     */
    scenarios?: string[] | undefined;
    /**
     * When it was accepted; 0 if a slot was free.
     */
    queue_position: number;
    seq: number;
    ts: string;
    retry_of: string | null;
    status: "queued" | "running" | "completed" | "failed" | "cancelled";
    /**
     * The terminal event.
     */
    outcome: Kept | null;
    attachments: Record<string, any>[];
    /**
     * The lead first, and each parent before its members.
     */
    agents: Agent[];
    /**
     * An `agent.delegated` whose member is yet to start.
     */
    delegation: Kept | null;
    usage: Usage;
    /**
     * The approvals, forms and client tool calls that are open.
     */
    requests: Kept[];
    artifacts: Kept[];
    /**
     * Every other event, such as a steer or a new title.
     */
    notices: Notice[];
    /**
     * As of the snapshot, since no event tells of it.
     */
    feedback?: Feedback | undefined;
};
export type AgentWork = {
    model: string;
    /**
     * This and the next three are null for the lead.
     */
    mode: string | null;
    title: string | null;
    task: string | null;
    /**
     * The parent's call that started it.
     */
    call_id: string | null;
    /**
     * `running`, or that of its `agent.done`.
     */
    status: string;
    /**
     * All of its text that stands.
     */
    text: string;
    /**
     * The length of its text after each request to its model.
     */
    step_ends: number[];
    /**
     * The finished passages.
     */
    reasoning: string[];
    /**
     * The passage that is being written.
     */
    thinking: string;
    plan: string | null;
    /**
     *   Set from an `agent.retry` until the agent's next event.
     */
    retry: {
        attempt: number;
        max_attempts: number;
        delay_ms: number;
        code: string;
    } | null;
    failure: {
        code: string;
        message: string;
    } | null;
    usage: Usage;
    context_tokens: number | null;
    window_tokens: number | null;
    tool_calls: ToolCall[];
};
export type Agent = AgentName & AgentWork;
export type ToolCall = {
    call_id: string;
    tool_name: string;
    kind: string;
    args: Record<string, any>;
    source: string | null;
    progress: string;
    status: "running" | "completed" | "failed";
    /**
     * Of a failure that is not the tool's own.
     */
    cause?: "stopped" | "refused" | undefined;
    result: unknown;
    /**
     * The length of the agent's text when it made the call.
     */
    text_offset: number;
};
/**
 * An event that is part of the state.
 */
export type Kept = {
    seq: number;
    ts: string;
    type: string;
    agent_id: string | null;
    data: Record<string, any>;
    ext: Record<string, any>;
};
export type NoticePlace = {
    /**
     * The call whose request it closed, if any.
     */
    call_id: string | null;
    /**
     * The length of the lead's text when it came.
     */
    text_offset: number;
    /**
     * How many calls the lead had made by then.
     */
    call_count: number;
};
export type Notice = Kept & NoticePlace;
export type ChatInfo = {
    id: string;
    team_id: string;
    title: string | null;
    /**
     * `waiting` is for its user.
     */
    activity: "idle" | "working" | "waiting" | "stopping";
    updated_at: string;
};
export type Usage = {
    input_tokens: number;
    output_tokens: number;
    cost_usd: number | null;
};
export type FoundChat = ChatInfo & {
    snippet?: string;
    turn_id?: string | null;
};
export type Feedback = {
    rating: "up" | "down" | null;
    comment: string | null;
};
export type Team = {
    id: string;
    name: string;
    description: string | null;
    members: {
        name: string;
    }[];
};
export type Settings = {
    source: string;
    settings: {
        name: string;
        label: string;
        stored: boolean;
    }[];
};
export type Connection = {
    source: string;
    connected: boolean;
    connected_at: string | null;
    scope: string | null;
};
export type ClientOptions = {
    /**
     * The location's prefix, such as `/api/v1`.
     */
    url: string;
    /**
     * A bearer key. Without one, cookies are sent.
     */
    key?: string | undefined;
    /**
     * Default: `default`.
     */
    workspace?: string | undefined;
    /**
     * Sent with every request.
     */
    headers?: Record<string, string> | undefined;
    /**
     * How long a connection may say nothing. Default: 45000.
     */
    silenceMs?: number | undefined;
    /**
     * With `manual`, a redirect is taken for one to a sign-in
     * page, and fails as a 401. For browsers.
     */
    redirect?: "follow" | "manual" | undefined;
};
export type RequestOptions = {
    /**
     * `FormData`, or else a value to send as JSON.
     */
    body?: unknown;
    headers?: Record<string, string> | undefined;
    signal?: AbortSignal | undefined;
    /**
     * Whether it may be sent again. Default: only a GET.
     */
    repeatable?: boolean | undefined;
    /**
     * How much of a `FormData` a browser has sent, to 1.
     */
    onProgress?: ((part: number) => void) | undefined;
};
export type MessageOptions = {
    attachment_ids?: string[] | undefined;
    scenarios?: string[] | undefined;
    model?: string | undefined;
    /**
     * An IANA zone, for the date that the model is told.
     */
    timezone?: string | undefined;
    stream?: boolean | undefined;
    interactive?: boolean | undefined;
    /**
     * If false, text that was shown stands after a break.
     */
    retract?: boolean | undefined;
    /**
     * While a turn runs. Default: `reject`.
     */
    if_busy?: "reject" | "queue" | "interrupt" | undefined;
    /**
     * For an edit: the turn that goes, with all those after it.
     */
    replaces?: string | undefined;
    /**
     * Default: a new one.
     */
    idempotencyKey?: string | undefined;
};
export type RegenerateOptions = Omit<MessageOptions, "attachment_ids" | "scenarios" | "replaces">;
export type PageOptions = {
    q?: string | undefined;
    /**
     * Searches all the text of archived chats, which is slower.
     */
    archive?: boolean | undefined;
    /**
     * Default: 20.
     */
    limit?: number | undefined;
    cursor?: string | null | undefined;
    signal?: AbortSignal | undefined;
};
export type FollowOptions = {
    /**
     * Ends it quietly.
     */
    signal?: AbortSignal | undefined;
    onStatus?: ((status: "live" | "reconnecting", error?: AtpError) => void) | undefined;
};
