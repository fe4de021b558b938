
/*
 * A turn as AG-UI's events.  Text is taken back by a snapshot, which must have
 * every message that is to stay, so the turn's messages are kept.
 *
 * A member's message is held until it is whole.  A snapshot in the middle of a
 * member's work makes assistant-ui show the orchestrator's text twice.
 */


#include "api/ag_ui/ngx_atp_ag_ui.h"


/* beyond this nothing more is kept, and text can no longer be taken back */
#define NGX_ATP_AG_UI_MAX_KEPT  (3 * 1024 * 1024)

/* "msg_", the turn's ULID and "_"; the seq of its first event follows */
#define NGX_ATP_AG_UI_ID_PREFIX  (sizeof("msg__") - 1 + NGX_ATP_ULID_LEN)

/* those of ATP's events that reach the client as CUSTOM ones */
#define NGX_ATP_AG_UI_CUSTOM                                                  \
    "agent.plan|agent.artifact|agent.context.omitted|agent.tool.delta|"       \
    "chat.title.updated"


typedef struct ngx_atp_ag_ui_message_s  ngx_atp_ag_ui_message_t;

struct ngx_atp_ag_ui_message_s {
    ngx_atp_ag_ui_message_t   *next;
    ngx_atp_voice_t           *voice;
    int64_t                    seq;
    ngx_atp_speech_e           part;      /* SILENT: "content" is JSON */
    size_t                     offset;    /* in the text of its agent */
    ngx_atp_buf_t              content;
    ngx_flag_t                 held;      /* the client does not have it */
};


typedef struct {
    ngx_atp_thread_t          *thread;
    u_char                     prefix[NGX_ATP_AG_UI_ID_PREFIX + 1];
    ngx_atp_ag_ui_message_t   *first;
    ngx_atp_ag_ui_message_t  **last;
    ngx_int_t                  server_calls;  /* that have no result yet */
    unsigned                   forgetful:1;
    unsigned                   replaced:1;  /* the client's copy of the turn */
} ngx_atp_ag_ui_t;


static void ngx_atp_ag_ui_begin(ngx_atp_narrator_t *n);
static void ngx_atp_ag_ui_resume(ngx_atp_narrator_t *n, ngx_flag_t exact);
static ngx_flag_t ngx_atp_ag_ui_is_ahead(ngx_atp_narrator_t *n,
    const ngx_atp_json_t *message);
static ngx_int_t ngx_atp_ag_ui_snapshot(ngx_atp_narrator_t *n);
static void ngx_atp_ag_ui_write_later(ngx_atp_narrator_t *n,
    const ngx_atp_json_t *message);
static ngx_atp_ag_ui_message_t *ngx_atp_ag_ui_keep(ngx_atp_narrator_t *n,
    ngx_atp_voice_t *voice);
static void ngx_atp_ag_ui_count(ngx_atp_narrator_t *n,
    ngx_atp_ag_ui_message_t *message, size_t added);
static void ngx_atp_ag_ui_write_owner(ngx_atp_narrator_t *n,
    ngx_atp_voice_t *voice);
static void ngx_atp_ag_ui_end_event(ngx_atp_narrator_t *n,
    ngx_atp_voice_t *voice);
static void ngx_atp_ag_ui_part_event(ngx_atp_narrator_t *n,
    ngx_atp_voice_t *voice, const char *type, const char *members);
static void ngx_atp_ag_ui_open(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice);
static void ngx_atp_ag_ui_start_part(ngx_atp_narrator_t *n,
    ngx_atp_voice_t *voice);
static void ngx_atp_ag_ui_delta(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    const ngx_str_t *text);
static void ngx_atp_ag_ui_release(ngx_atp_narrator_t *n,
    ngx_atp_voice_t *voice);
static void ngx_atp_ag_ui_content(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    const ngx_str_t *text);
static void ngx_atp_ag_ui_close(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice);
static ngx_int_t ngx_atp_ag_ui_retract(ngx_atp_narrator_t *n,
    ngx_atp_voice_t *voice, const ngx_str_t *standing);
static void ngx_atp_ag_ui_call(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    ngx_atp_told_call_t *call);
static void ngx_atp_ag_ui_result(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    ngx_atp_told_result_t *result);
static void ngx_atp_ag_ui_ask(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    ngx_atp_told_call_t *call);
static void ngx_atp_ag_ui_event(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    const ngx_str_t *type, ngx_atp_json_t *data);
static void ngx_atp_ag_ui_start_member(ngx_atp_narrator_t *n,
    ngx_atp_voice_t *voice);
static void ngx_atp_ag_ui_suspend_members(ngx_atp_narrator_t *n);
static void ngx_atp_ag_ui_begin_last_event(ngx_atp_narrator_t *n);
static void ngx_atp_ag_ui_finish(ngx_atp_narrator_t *n, ngx_atp_json_t *data);
static void ngx_atp_ag_ui_fail(ngx_atp_narrator_t *n, const ngx_str_t *code,
    const ngx_str_t *message);


static const ngx_atp_style_t  ngx_atp_ag_ui_style = {
    .asks_for_input = 1,
    .begin = ngx_atp_ag_ui_begin,
    .resume = ngx_atp_ag_ui_resume,
    .open = ngx_atp_ag_ui_open,
    .delta = ngx_atp_ag_ui_delta,
    .close = ngx_atp_ag_ui_close,
    .retract = ngx_atp_ag_ui_retract,
    .call = ngx_atp_ag_ui_call,
    .ask = ngx_atp_ag_ui_ask,
    .result = ngx_atp_ag_ui_result,
    .event = ngx_atp_ag_ui_event,
    .finish = ngx_atp_ag_ui_finish,
    .fail = ngx_atp_ag_ui_fail
};


#define ngx_atp_ag_ui_of(n)      ((ngx_atp_ag_ui_t *) (n)->data)
#define ngx_atp_ag_ui_prefix(n)  ((char *) ngx_atp_ag_ui_of(n)->prefix)

#define ngx_atp_ag_ui_holds(voice)                                            \
    ((voice)->data && ((ngx_atp_ag_ui_message_t *) (voice)->data)->held)


ngx_atp_narrator_t *
ngx_atp_ag_ui_narrator(ngx_pool_t *pool, ngx_atp_thread_t *thread)
{
    ngx_atp_ag_ui_t     *ui;
    ngx_atp_narrator_t  *n;

    n = ngx_atp_narrator_create(pool, &ngx_atp_ag_ui_style,
                                sizeof(ngx_atp_ag_ui_t));
    if (n) {
        ui = n->data;
        ui->thread = thread;
        ui->last = &ui->first;
    }

    return n;
}


static void
ngx_atp_ag_ui_begin(ngx_atp_narrator_t *n)
{
    ngx_atp_ag_ui_t  *ui = n->data;

    ngx_sprintf(ui->prefix, "msg_%*s_", (size_t) NGX_ATP_ULID_LEN,
                ngx_atp_id_ulid(&n->turn));

    ngx_atp_json_write(n->out, "data: {'type':'RUN_STARTED','threadId':%Q,"
                       "'runId':%Q,'metadata':{'chat_id':%Q,'turn_id':%Q}}\n\n",
                       &ui->thread->name, &ui->thread->run,
                       ngx_atp_id_str(&n->chat), ngx_atp_id_str(&n->turn));
}


static void
ngx_atp_ag_ui_resume(ngx_atp_narrator_t *n, ngx_flag_t exact)
{
    ngx_uint_t        i;
    ngx_atp_json_t   *message;
    ngx_atp_voice_t  *voice;

    ngx_atp_json_each(message, ngx_atp_ag_ui_of(n)->thread->messages) {
        exact = exact && !ngx_atp_ag_ui_is_ahead(n, message);
    }

    /* a run may have the result only of a call that it has named */

    if ((!exact || ngx_atp_ag_ui_of(n)->server_calls)
        && ngx_atp_ag_ui_snapshot(n) != NGX_OK && !exact)
    {
        ngx_atp_narrator_no_memory(n);
    }

    for (i = 0; i < n->voices.nelts; i++) {
        voice = ngx_atp_narrator_voice(n, i);

        if (voice->parent && voice->running) {
            ngx_atp_ag_ui_start_member(n, voice);
        }

        if (voice->part != NGX_ATP_SILENT && !ngx_atp_ag_ui_holds(voice)) {
            ngx_atp_ag_ui_start_part(n, voice);
        }
    }
}


/* whether a run that broke off gave the client this, which is still to come */

static ngx_flag_t
ngx_atp_ag_ui_is_ahead(ngx_atp_narrator_t *n, const ngx_atp_json_t *message)
{
    ngx_str_t  *id = ngx_atp_json_text(message, "id");

    return id->len > NGX_ATP_AG_UI_ID_PREFIX
           && ngx_memcmp(id->data, ngx_atp_ag_ui_prefix(n),
                         NGX_ATP_AG_UI_ID_PREFIX) == 0
           && ngx_atoof(id->data + NGX_ATP_AG_UI_ID_PREFIX,
                        id->len - NGX_ATP_AG_UI_ID_PREFIX) > n->seq
           && ngx_atp_thread_role(message, "assistant|reasoning");
}


/*
 * The client's own messages up to the user's last, and then the turn's.  One
 * that is taken back is emptied, since assistant-ui keeps one that is left out.
 */

static ngx_int_t
ngx_atp_ag_ui_snapshot(ngx_atp_narrator_t *n)
{
    ngx_atp_json_t           *own, *rest;
    ngx_atp_ag_ui_t          *ui;
    ngx_atp_ag_ui_message_t  *message;

    ui = n->data;

    if (ui->forgetful) {
        return NGX_DECLINED;
    }

    ui->replaced |= n->aloud;
    rest = ngx_atp_thread_user_message(ui->thread, 0)->next;

    ngx_atp_json_write(n->out,
                       "data: {'type':'MESSAGES_SNAPSHOT','messages':[");

    for (own = ui->thread->messages->first; own != rest; own = own->next) {
        ngx_atp_json_write(n->out, "%,%J", own);
    }

    for (message = ui->first; message; message = message->next) {

        if (message->held) {
            continue;
        }

        ngx_atp_json_write(n->out, ",{'id':'%s%L',", ngx_atp_ag_ui_prefix(n),
                           message->seq);

        if (message->part == NGX_ATP_SILENT) {
            ngx_atp_buf_add(n->out, &message->content.str);

        } else {
            ngx_atp_json_write(n->out, "'role':%q,'content':'%V'",
                               message->part == NGX_ATP_SAYS_TEXT
                               ? "assistant" : "reasoning",
                               &message->content.str);
        }

        ngx_atp_ag_ui_write_owner(n, message->voice);
        ngx_atp_json_write(n->out, "}");
    }

    for (own = rest; own; own = own->next) {
        ngx_atp_ag_ui_write_later(n, own);
    }

    ngx_atp_json_write(n->out, "]}\n\n");

    return NGX_OK;
}


static void
ngx_atp_ag_ui_write_later(ngx_atp_narrator_t *n, const ngx_atp_json_t *message)
{
    ngx_str_t  *member;

    if (ngx_atp_thread_role(message, "system|developer")) {
        ngx_atp_json_write(n->out, ",%J", message);
        return;
    }

    if (!ngx_atp_ag_ui_is_ahead(n, message)) {
        return;
    }

    ngx_atp_json_write(n->out, ",{'id':%Q,'role':%Q,'content':''",
                       ngx_atp_json_text(message, "id"),
                       ngx_atp_json_text(message, "role"));

    member = ngx_atp_json_string(message, "subagentRunId");

    if (member) {
        ngx_atp_json_write(n->out, ",'subagentRunId':%Q", member);
    }

    ngx_atp_json_write(n->out, "}");
}


/* NULL once no more is kept */

static ngx_atp_ag_ui_message_t *
ngx_atp_ag_ui_keep(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice)
{
    ngx_atp_ag_ui_t          *ui;
    ngx_atp_ag_ui_message_t  *message;

    ui = n->data;

    message = ui->forgetful
              ? NULL : ngx_pcalloc(n->pool, sizeof(ngx_atp_ag_ui_message_t));

    if (message == NULL) {
        ui->forgetful = 1;
        return NULL;
    }

    message->voice = voice;
    message->seq = n->seq;
    message->part = voice->part;
    message->offset = voice->said;

    ngx_atp_buf_init(&message->content, n->pool, NGX_ATP_AG_UI_MAX_KEPT);

    *ui->last = message;
    ui->last = &message->next;

    n->kept += sizeof(ngx_atp_ag_ui_message_t);

    return message;
}


static void
ngx_atp_ag_ui_count(ngx_atp_narrator_t *n, ngx_atp_ag_ui_message_t *message,
    size_t added)
{
    n->kept += added;

    if (message->content.failed || n->kept > NGX_ATP_AG_UI_MAX_KEPT) {
        ngx_atp_ag_ui_of(n)->forgetful = 1;
    }
}


static void
ngx_atp_ag_ui_write_owner(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice)
{
    if (voice && voice->parent) {
        ngx_atp_json_write(n->out, ",'subagentRunId':'%V'",
                           ngx_atp_id_str(&voice->id));
    }
}


static void
ngx_atp_ag_ui_end_event(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice)
{
    ngx_atp_ag_ui_write_owner(n, voice);
    ngx_atp_buf_append(n->out, "}\n\n", 3);
}


/* "members" is JSON, with a comma before each */

static void
ngx_atp_ag_ui_part_event(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    const char *type, const char *members)
{
    ngx_atp_json_write(n->out, "data: {'type':'%s','messageId':'%s%L'%s", type,
                       ngx_atp_ag_ui_prefix(n), voice->part_seq, members);

    ngx_atp_ag_ui_end_event(n, voice);
}


static void
ngx_atp_ag_ui_open(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice)
{
    ngx_atp_ag_ui_message_t  *message;

    message = ngx_atp_ag_ui_keep(n, voice);
    voice->data = message;

    if (message && voice->parent) {
        message->held = 1;

    } else {
        ngx_atp_ag_ui_start_part(n, voice);
    }
}


static void
ngx_atp_ag_ui_start_part(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice)
{
    if (voice->part == NGX_ATP_SAYS_TEXT) {
        ngx_atp_ag_ui_part_event(n, voice, "TEXT_MESSAGE_START",
                                 ",\"role\":\"assistant\"");
        return;
    }

    ngx_atp_ag_ui_part_event(n, voice, "REASONING_START", "");
    ngx_atp_ag_ui_part_event(n, voice, "REASONING_MESSAGE_START",
                             ",\"role\":\"reasoning\"");
}


static void
ngx_atp_ag_ui_delta(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    const ngx_str_t *text)
{
    ngx_atp_ag_ui_message_t  *message = voice->data;

    if (!ngx_atp_ag_ui_of(n)->forgetful) {
        ngx_atp_buf_add(&message->content, text);
        ngx_atp_ag_ui_count(n, message, text->len);

        if (message->held && !message->content.failed) {
            return;
        }
    }

    ngx_atp_ag_ui_release(n, voice);
    ngx_atp_ag_ui_content(n, voice, text);
}


static void
ngx_atp_ag_ui_release(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice)
{
    ngx_atp_ag_ui_message_t  *message = voice->data;

    if (ngx_atp_ag_ui_holds(voice)) {
        message->held = 0;

        ngx_atp_ag_ui_start_part(n, voice);
        ngx_atp_ag_ui_content(n, voice, &message->content.str);
    }
}


static void
ngx_atp_ag_ui_content(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    const ngx_str_t *text)
{
    if (text->len == 0) {
        return;
    }

    ngx_atp_json_write(n->out, "data: {'type':'%s_MESSAGE_CONTENT',"
                       "'messageId':'%s%L','delta':'%V'",
                       voice->part == NGX_ATP_SAYS_TEXT ? "TEXT" : "REASONING",
                       ngx_atp_ag_ui_prefix(n), voice->part_seq, text);

    ngx_atp_ag_ui_end_event(n, voice);
}


static void
ngx_atp_ag_ui_close(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice)
{
    ngx_atp_ag_ui_message_t  *message = voice->data;

    if (ngx_atp_ag_ui_holds(voice) && message->content.str.len == 0) {
        return;
    }

    ngx_atp_ag_ui_release(n, voice);

    if (voice->part == NGX_ATP_SAYS_TEXT) {
        ngx_atp_ag_ui_part_event(n, voice, "TEXT_MESSAGE_END", "");
        return;
    }

    ngx_atp_ag_ui_part_event(n, voice, "REASONING_MESSAGE_END", "");
    ngx_atp_ag_ui_part_event(n, voice, "REASONING_END", "");
}


static ngx_int_t
ngx_atp_ag_ui_retract(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    const ngx_str_t *standing)
{
    size_t                    room;
    ngx_flag_t                shown;
    ngx_atp_ag_ui_message_t  *message;

    shown = ngx_atp_ag_ui_of(n)->forgetful;

    for (message = ngx_atp_ag_ui_of(n)->first; message; message = message->next)
    {
        if (message->voice == voice && message->part == NGX_ATP_SAYS_TEXT) {
            room = standing->len - ngx_min(message->offset, standing->len);

        } else if (message == voice->data && voice->part != NGX_ATP_SILENT) {
            room = 0;

        } else {
            continue;
        }

        if (message->content.str.len > room) {
            message->content.str.len = room;
            shown |= !message->held;
        }
    }

    ngx_atp_narrator_close(n, voice);

    return shown ? ngx_atp_ag_ui_snapshot(n) : NGX_OK;
}


static void
ngx_atp_ag_ui_call(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    ngx_atp_told_call_t *call)
{
    ngx_str_t                *name;
    ngx_atp_buf_t             args;
    ngx_atp_ag_ui_message_t  *message;

    name = ngx_atp_json_text(call->data, "tool_name");

    ngx_atp_ag_ui_of(n)->server_calls += (call->question == NULL);

    ngx_atp_buf_init(&args, call->pool, NGX_ATP_AG_UI_MAX_KEPT);
    ngx_atp_json_write(&args, "{%M}", ngx_atp_json_get(call->data, "args"));

    if (args.failed) {
        ngx_atp_narrator_no_memory(n);
        return;
    }

    message = ngx_atp_ag_ui_keep(n, voice);

    if (message) {
        ngx_atp_json_write(&message->content, "'role':'assistant','toolCalls':"
                           "[{'id':%Q,'type':'function','function':{'name':%Q,"
                           "'arguments':%Q}}]", call->call, name, &args.str);

        ngx_atp_ag_ui_count(n, message, message->content.str.len);
    }

    ngx_atp_json_write(n->out, "data: {'type':'TOOL_CALL_START',"
                       "'toolCallId':%Q,'toolCallName':%Q,"
                       "'parentMessageId':'%s%L'", call->call, name,
                       ngx_atp_ag_ui_prefix(n), n->seq);
    ngx_atp_ag_ui_end_event(n, voice);

    ngx_atp_json_write(n->out, "data: {'type':'TOOL_CALL_ARGS','toolCallId':%Q,"
                       "'delta':%Q", call->call, &args.str);
    ngx_atp_ag_ui_end_event(n, voice);

    ngx_atp_json_write(n->out, "data: {'type':'TOOL_CALL_END','toolCallId':%Q",
                       call->call);
    ngx_atp_ag_ui_end_event(n, voice);
}


static void
ngx_atp_ag_ui_result(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    ngx_atp_told_result_t *result)
{
    ngx_atp_ag_ui_message_t  *message;

    ngx_atp_ag_ui_of(n)->server_calls -= !result->clients;

    message = ngx_atp_ag_ui_keep(n, voice);

    if (message) {
        message->part = NGX_ATP_SILENT;

        ngx_atp_json_write(&message->content, "'role':'tool','toolCallId':%Q,"
                           "'content':%Q", result->call, result->text);

        ngx_atp_ag_ui_count(n, message, message->content.str.len);
    }

    if (result->clients && !ngx_atp_ag_ui_of(n)->replaced) {
        return;
    }

    ngx_atp_json_write(n->out, "data: {'type':'TOOL_CALL_RESULT','role':'tool',"
                       "'messageId':'%s%L','toolCallId':%Q,'content':%Q,"
                       "'metadata':{'is_error':%b}", ngx_atp_ag_ui_prefix(n),
                       n->seq, result->call, result->text,
                       (ngx_flag_t) result->error);

    ngx_atp_ag_ui_end_event(n, voice);
}


static void
ngx_atp_ag_ui_ask(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    ngx_atp_told_call_t *call)
{
    ngx_atp_json_t  *schema;

    if (!call->open) {
        return;
    }

    ngx_atp_ag_ui_begin_last_event(n);

    if (call->wants == NGX_ATP_ANSWER_OUTPUT) {
        ngx_atp_json_write(n->out, "{'type':'success',"
                           "'pendingToolCallIds':[%Q]}}\n\n", call->call);
        return;
    }

    ngx_atp_json_write(n->out, "{'type':'interrupt','interrupts':[{'id':%Q,"
                       "'toolCallId':%Q,'expiresAt':%Q,'metadata':%J",
                       call->question, call->call,
                       ngx_atp_json_text(call->data, "deadline"), call->data);

    ngx_atp_ag_ui_write_owner(n, voice);

    if (call->wants == NGX_ATP_ANSWER_APPROVAL) {
        ngx_atp_json_write(n->out, ",'reason':'tool_call','message':%Q,"
                           "'responseSchema':{'type':'object','properties':{"
                           "'approved':{'type':'boolean'},"
                           "'reason':{'type':'string'}},"
                           "'required':['approved']}}]}}\n\n",
                           ngx_atp_json_text(call->data, "reason"));
        return;
    }

    ngx_atp_json_write(n->out, ",'reason':'input_required','message':%Q",
                       ngx_atp_json_text(call->data, "message"));

    schema = ngx_atp_json_get(call->data, "schema");

    if (ngx_atp_json_is(schema, NGX_ATP_JSON_OBJECT)) {
        ngx_atp_json_write(n->out, ",'responseSchema':%J", schema);
    }

    ngx_atp_json_write(n->out, "}]}}\n\n");
}


static void
ngx_atp_ag_ui_event(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice,
    const ngx_str_t *type, ngx_atp_json_t *data)
{
    if (ngx_atp_text_among(type, NGX_ATP_AG_UI_CUSTOM)) {
        ngx_atp_json_write(n->out, "data: {'type':'CUSTOM','name':'atp.%V',"
                           "'value':%J", type, data);
        ngx_atp_ag_ui_end_event(n, voice);
        return;
    }

    if (voice == NULL || voice->parent == NULL || !voice->running) {
        return;
    }

    if (ngx_atp_text_is(type, "agent.started")) {
        ngx_atp_ag_ui_start_member(n, voice);

    } else if (ngx_atp_text_is(type, "agent.failed")) {
        ngx_atp_narrator_close(n, voice);
        voice->running = 0;

        ngx_atp_json_write(n->out, "data: {'type':'SUBAGENT_ERROR','code':%Q,"
                           "'message':%Q", ngx_atp_json_text(data, "code"),
                           ngx_atp_json_text(data, "message"));
        ngx_atp_ag_ui_end_event(n, voice);

    } else if (ngx_atp_text_is(type, "agent.done")) {
        voice->running = 0;

        ngx_atp_json_write(n->out, "data: {'type':'SUBAGENT_FINISHED'");
        ngx_atp_ag_ui_end_event(n, voice);
    }
}


static void
ngx_atp_ag_ui_start_member(ngx_atp_narrator_t *n, ngx_atp_voice_t *voice)
{
    ngx_atp_json_write(n->out, "data: {'type':'SUBAGENT_STARTED','name':'%V',"
                       "'description':%Q,'parentToolCallId':%Q", &voice->name,
                       &voice->task, ngx_atp_id_str(&voice->delegation));

    if (voice->parent->parent && voice->parent->running) {
        ngx_atp_json_write(n->out, ",'parentSubagentRunId':%Q",
                           ngx_atp_id_str(&voice->parent->id));
    }

    ngx_atp_ag_ui_end_event(n, voice);
}


/* the members that still work are started again by the next run */

static void
ngx_atp_ag_ui_suspend_members(ngx_atp_narrator_t *n)
{
    ngx_uint_t        i;
    ngx_atp_voice_t  *voice;

    for (i = n->voices.nelts; i > 0; i--) {
        voice = ngx_atp_narrator_voice(n, i - 1);

        if (voice->parent && voice->running) {
            ngx_atp_json_write(n->out, "data: {'type':'SUBAGENT_FINISHED',"
                               "'outcome':{'type':'suspended'}");
            ngx_atp_ag_ui_end_event(n, voice);
        }
    }
}


/* up to the value of its "outcome" */

static void
ngx_atp_ag_ui_begin_last_event(ngx_atp_narrator_t *n)
{
    ngx_atp_thread_t  *thread = ngx_atp_ag_ui_of(n)->thread;

    ngx_atp_ag_ui_suspend_members(n);

    ngx_atp_json_write(n->out, "data: {'type':'RUN_FINISHED','threadId':%Q,"
                       "'runId':%Q,'outcome':", &thread->name, &thread->run);
}


static void
ngx_atp_ag_ui_finish(ngx_atp_narrator_t *n, ngx_atp_json_t *data)
{
    ngx_atp_json_t  *usage;

    ngx_atp_ag_ui_begin_last_event(n);

    if (data == NULL) {
        ngx_atp_json_write(n->out, "{'type':'cancelled'}}\n\n");
        return;
    }

    usage = ngx_atp_json_get(data, "usage");

    ngx_atp_json_write(n->out, "{'type':'success'},'usage':[{'inputTokens':%L,"
                       "'outputTokens':%L}],'metadata':{'finish_reason':%Q}}"
                       "\n\n", ngx_atp_json_integer(usage, "input_tokens", 0),
                       ngx_atp_json_integer(usage, "output_tokens", 0),
                       ngx_atp_json_text(data, "finish_reason"));
}


static void
ngx_atp_ag_ui_fail(ngx_atp_narrator_t *n, const ngx_str_t *code,
    const ngx_str_t *message)
{
    ngx_atp_ag_ui_suspend_members(n);

    ngx_atp_json_write(n->out, "data: {'type':'RUN_ERROR','code':%Q,"
                       "'message':%Q}\n\n", code, message);
}
