
#include "api/openai/ngx_atp_response_fold.h"


#define NGX_ATP_MAX_RESPONSE_OUTPUT  (4 * 1024 * 1024)


/* an item that grows by deltas, and has one part */

typedef struct ngx_atp_passage_kind_s {
    const char  *id_prefix;
    const char  *item;          /* its members, up to the list of parts */
    const char  *part;          /* its members, but for the text */
    const char  *index;
    const char  *part_events;
    const char  *text_events;
} ngx_atp_passage_kind_t;


static ngx_atp_buf_t *ngx_atp_response_event(ngx_atp_buf_t *out,
    ngx_atp_response_t *response, const char *family, const char *name);
static void ngx_atp_response_announce(ngx_atp_buf_t *out,
    ngx_atp_response_t *response, const char *name);
static void ngx_atp_response_delta(ngx_atp_buf_t *out,
    ngx_atp_response_t *response, const ngx_atp_entry_t *entry);
static ngx_flag_t ngx_atp_response_part_event(ngx_atp_buf_t *out,
    ngx_atp_response_t *response, const char *family, const char *name);
static void ngx_atp_response_part(ngx_atp_buf_t *out,
    ngx_atp_response_t *response, const char *name);
static void ngx_atp_response_write_part(ngx_atp_buf_t *out,
    ngx_atp_response_t *response);
static void ngx_atp_response_write_passage(ngx_atp_buf_t *out,
    ngx_atp_response_t *response, const char *status, ngx_flag_t with_part);
static void ngx_atp_response_close_passage(ngx_atp_buf_t *out,
    ngx_atp_response_t *response);
static ngx_int_t ngx_atp_response_take(ngx_atp_buf_t *out,
    ngx_atp_response_t *response, const ngx_str_t *type,
    ngx_atp_openai_event_t *event);
static ngx_int_t ngx_atp_response_ask(ngx_atp_buf_t *out,
    ngx_atp_response_t *response, ngx_atp_openai_event_t *event,
    ngx_flag_t approval);
static void ngx_atp_response_send_arguments(ngx_atp_buf_t *out,
    ngx_atp_response_t *response, ngx_str_t *id, ngx_str_t *name,
    ngx_str_t *arguments);
static ngx_int_t ngx_atp_response_end_turn(ngx_atp_buf_t *out,
    ngx_atp_response_t *response, const ngx_str_t *type, ngx_atp_json_t *data);
static void ngx_atp_response_send_error(ngx_atp_buf_t *out,
    ngx_atp_response_t *response, const ngx_str_t *code,
    const ngx_str_t *message);


static const ngx_atp_passage_kind_t  ngx_atp_response_message = {
    "msg", "'type':'message','role':'assistant','content':[",
    "'type':'output_text','annotations':[],'logprobs':[]",
    "content_index", "response.content_part.", "response.output_text."
};

static const ngx_atp_passage_kind_t  ngx_atp_response_reasoning = {
    "rs", "'type':'reasoning','summary':[",
    "'type':'summary_text'", "summary_index",
    "response.reasoning_summary_part.", "response.reasoning_summary_text."
};


ngx_int_t
ngx_atp_response_begin(ngx_atp_response_t *response)
{
    ngx_str_t  ulid;

    ulid.len = NGX_ATP_ULID_LEN;
    ulid.data = ngx_atp_id_ulid(&response->chat);

    response->key = ngx_atp_json_format(response->pool, "%V_%L", &ulid,
                                        response->unstored ? 0
                                                           : response->start);
    response->status = "in_progress";

    ngx_atp_buf_init(&response->output, response->pool,
                     NGX_ATP_MAX_RESPONSE_OUTPUT);
    ngx_atp_buf_init(&response->text, response->pool,
                     NGX_ATP_MAX_RESPONSE_OUTPUT);

    if (response->key == NULL) {
        return NGX_ERROR;
    }

    return ngx_array_init(&response->questions, response->pool, 1,
                          sizeof(ngx_str_t));
}


ngx_int_t
ngx_atp_response_frame(ngx_atp_buf_t *out, const ngx_atp_id_t *chat,
    int64_t seq, const ngx_atp_entry_t *entry, void *reader)
{
    ngx_int_t                rc;
    ngx_atp_response_t      *response;
    ngx_atp_openai_event_t   event;

    response = reader;

    if (response->end) {
        return NGX_DONE;
    }

    if (response->sequence == 0) {
        ngx_atp_response_announce(out, response, "created");
        ngx_atp_response_announce(out, response, "in_progress");
    }

    rc = NGX_OK;

    if (ngx_atp_entry_is_delta(entry)) {
        ngx_atp_response_delta(out, response, entry);

    } else if (ngx_atp_entry_terminal(entry)
               || ngx_atp_text_among(&entry->type, "agent.usage|"
                                     "agent.tool.request|approval.request"))
    {
        if (ngx_atp_openai_event_parse(&event, entry) != NGX_OK) {
            return NGX_ERROR;
        }

        rc = ngx_atp_response_take(out, response, &entry->type, &event);

        ngx_destroy_pool(event.pool);
    }

    if (rc == NGX_DONE) {
        response->end = seq;
    }

    return response->output.failed || response->text.failed ? NGX_ERROR : rc;
}


/* counts an event, and opens it unless it is not to be sent: then NULL */

static ngx_atp_buf_t *
ngx_atp_response_event(ngx_atp_buf_t *out, ngx_atp_response_t *response,
    const char *family, const char *name)
{
    int64_t  number;

    number = response->sequence++;

    if (!response->streamed || number < response->skipped) {
        return NULL;
    }

    ngx_atp_json_write(out, "event: %s%s\ndata: {'type':'%s%s',"
                       "'sequence_number':%L", family, name, family, name,
                       number);

    return out;
}


static void
ngx_atp_response_announce(ngx_atp_buf_t *out, ngx_atp_response_t *response,
    const char *name)
{
    if (ngx_atp_response_event(out, response, "response.", name)) {
        ngx_atp_json_write(out, ",'response':");
        ngx_atp_response_write(out, response);
        ngx_atp_json_write(out, "}\n\n");
    }
}


static void
ngx_atp_response_delta(ngx_atp_buf_t *out, ngx_atp_response_t *response,
    const ngx_atp_entry_t *entry)
{
    const ngx_atp_passage_kind_t  *kind;

    kind = entry->type.data[0] == NGX_ATP_TEXT_DELTA[0]
           ? &ngx_atp_response_message : &ngx_atp_response_reasoning;

    /* the text has a limit of its own, but reasoning starts anew each step */

    if (entry->agent != 0
        || (kind == &ngx_atp_response_reasoning
            && response->output.str.len + response->text.str.len
               > NGX_ATP_MAX_TEXT))
    {
        return;
    }

    if (response->open != kind) {
        ngx_atp_response_close_passage(out, response);

        response->open = kind;

        if (ngx_atp_response_event(out, response, "response.output_item.",
                                   "added"))
        {
            ngx_atp_json_write(out, ",'output_index':%i,'item':",
                               response->nitems);
            ngx_atp_response_write_passage(out, response, "in_progress", 0);
            ngx_atp_json_write(out, "}\n\n");
        }

        ngx_atp_response_part(out, response, "added");
    }

    ngx_atp_buf_add(&response->text, &entry->data);

    if (ngx_atp_response_part_event(out, response, kind->text_events, "delta"))
    {
        ngx_atp_json_write(out, ",'delta':'%V','logprobs':[]}\n\n",
                           &entry->data);
    }
}


/* returns whether it has opened an event about the open item's part */

static ngx_flag_t
ngx_atp_response_part_event(ngx_atp_buf_t *out, ngx_atp_response_t *response,
    const char *family, const char *name)
{
    if (ngx_atp_response_event(out, response, family, name) == NULL) {
        return 0;
    }

    ngx_atp_json_write(out, ",'item_id':'%s_%V_%i','output_index':%i,'%s':0",
                       response->open->id_prefix, response->key,
                       response->nitems, response->nitems,
                       response->open->index);

    return 1;
}


static void
ngx_atp_response_part(ngx_atp_buf_t *out, ngx_atp_response_t *response,
    const char *name)
{
    if (ngx_atp_response_part_event(out, response, response->open->part_events,
                                    name))
    {
        ngx_atp_json_write(out, ",'part':");
        ngx_atp_response_write_part(out, response);
        ngx_atp_json_write(out, "}\n\n");
    }
}


static void
ngx_atp_response_write_part(ngx_atp_buf_t *out, ngx_atp_response_t *response)
{
    ngx_atp_json_write(out, "{");
    ngx_atp_json_write(out, response->open->part);
    ngx_atp_json_write(out, ",'text':'%V'}", &response->text.str);
}


static void
ngx_atp_response_write_passage(ngx_atp_buf_t *out, ngx_atp_response_t *response,
    const char *status, ngx_flag_t with_part)
{
    ngx_atp_json_write(out, "{'id':'%s_%V_%i','status':%q,",
                       response->open->id_prefix, response->key,
                       response->nitems, status);
    ngx_atp_json_write(out, response->open->item);

    if (with_part) {
        ngx_atp_response_write_part(out, response);
    }

    ngx_atp_json_write(out, "]}");
}


static void
ngx_atp_response_close_passage(ngx_atp_buf_t *out, ngx_atp_response_t *response)
{
    const char  *status;

    if (response->open == NULL) {
        return;
    }

    status = ngx_strcmp(response->status, "in_progress") == 0
             || ngx_strcmp(response->status, "completed") == 0
             ? "completed" : "incomplete";

    if (ngx_atp_response_part_event(out, response, response->open->text_events,
                                    "done"))
    {
        ngx_atp_json_write(out, ",'text':'%V','logprobs':[]}\n\n",
                           &response->text.str);
    }

    ngx_atp_response_part(out, response, "done");

    if (ngx_atp_response_event(out, response, "response.output_item.", "done"))
    {
        ngx_atp_json_write(out, ",'output_index':%i,'item':", response->nitems);
        ngx_atp_response_write_passage(out, response, status, 1);
        ngx_atp_json_write(out, "}\n\n");
    }

    ngx_atp_json_write(&response->output, "%,");
    ngx_atp_response_write_passage(&response->output, response, status, 1);

    response->nitems++;
    response->open = NULL;
    response->text.str.len = 0;
}


static ngx_int_t
ngx_atp_response_take(ngx_atp_buf_t *out, ngx_atp_response_t *response,
    const ngx_str_t *type, ngx_atp_openai_event_t *event)
{
    ngx_flag_t  approval;

    if (ngx_atp_text_is(type, "agent.usage")) {
        response->input_tokens += ngx_atp_json_integer(event->data,
                                                       "input_tokens", 0);
        response->output_tokens += ngx_atp_json_integer(event->data,
                                                        "output_tokens", 0);
        return NGX_OK;
    }

    approval = ngx_atp_text_is(type, "approval.request");

    if (!approval && !ngx_atp_text_is(type, "agent.tool.request")) {
        return ngx_atp_response_end_turn(out, response, type, event->data);
    }

    /* nothing could answer it, so the turn has declined it */

    if (approval && response->unstored) {
        return NGX_OK;
    }

    if (ngx_atp_response_ask(out, response, event, approval) != NGX_OK) {
        return NGX_ERROR;
    }

    if (ngx_atp_json_integer(event->ext, "remaining", 0)) {
        return NGX_OK;
    }

    response->status = "completed";
    ngx_atp_response_announce(out, response, "completed");

    return NGX_DONE;
}


/* a question's id ends with the response's start, so its answer leads here */

static ngx_int_t
ngx_atp_response_ask(ngx_atp_buf_t *out, ngx_atp_response_t *response,
    ngx_atp_openai_event_t *event, ngx_flag_t approval)
{
    ngx_str_t  *id, *name, *source, *arguments, *head, *item, *listed;

    ngx_atp_response_close_passage(out, response);

    id = ngx_atp_json_format(response->pool, "%V_%L",
                             ngx_atp_json_text(event->data,
                                               approval ? "approval_id"
                                                        : "call_id"),
                             response->start);
    arguments = ngx_atp_json_format(event->pool, "%J",
                                    ngx_atp_json_get(event->data, "args"));
    listed = ngx_array_push(&response->questions);

    if (id == NULL || arguments == NULL || listed == NULL) {
        return NGX_ERROR;
    }

    *listed = *id;

    name = ngx_atp_json_text(event->data, "tool_name");
    source = ngx_atp_json_text(event->ext, "source");

    head = approval
           ? ngx_atp_json_format(event->pool, "{'type':'mcp_approval_request',"
                                 "'id':%Q,'name':%Q,'server_label':'%E%s'", id,
                                 name, source, source->len ? "" : "atp")
           : ngx_atp_json_format(event->pool, "{'type':'function_call',"
                                 "'id':'fc_%V','call_id':%Q,'name':%Q", id, id,
                                 name);

    item = head ? ngx_atp_json_format(event->pool, "%V,'arguments':%Q%s}", head,
                                      arguments, approval
                                      ? "" : ",\"status\":\"completed\"")
                : NULL;
    if (item == NULL) {
        return NGX_ERROR;
    }

    if (ngx_atp_response_event(out, response, "response.output_item.", "added"))
    {
        ngx_atp_json_write(out, ",'output_index':%i,'item':", response->nitems);
        ngx_atp_json_write(out, approval ? "%V}\n\n"
                                         : "%V,'arguments':'',"
                                           "'status':'in_progress'}}\n\n",
                           approval ? item : head);
    }

    if (!approval) {
        ngx_atp_response_send_arguments(out, response, id, name, arguments);
    }

    if (ngx_atp_response_event(out, response, "response.output_item.", "done"))
    {
        ngx_atp_json_write(out, ",'output_index':%i,'item':%V}\n\n",
                           response->nitems, item);
    }

    ngx_atp_json_write(&response->output, "%,%V", item);
    response->nitems++;

    return NGX_OK;
}


static void
ngx_atp_response_send_arguments(ngx_atp_buf_t *out,
    ngx_atp_response_t *response, ngx_str_t *id, ngx_str_t *name,
    ngx_str_t *arguments)
{
    static const char  family[] = "response.function_call_arguments.";

    if (ngx_atp_response_event(out, response, family, "delta")) {
        ngx_atp_json_write(out, ",'item_id':'fc_%V','output_index':%i,"
                           "'delta':%Q}\n\n", id, response->nitems, arguments);
    }

    if (ngx_atp_response_event(out, response, family, "done")) {
        ngx_atp_json_write(out, ",'item_id':'fc_%V','output_index':%i,"
                           "'name':%Q,'arguments':%Q}\n\n", id,
                           response->nitems, name, arguments);
    }
}


static ngx_int_t
ngx_atp_response_end_turn(ngx_atp_buf_t *out, ngx_atp_response_t *response,
    const ngx_str_t *type, ngx_atp_json_t *data)
{
    ngx_str_t   *reason;
    const char  *name;

    reason = ngx_atp_json_text(data, "finish_reason");

    response->cancels = 0;
    response->questions.nelts = 0;

    if (ngx_atp_text_is(type, "turn.failed")) {
        name = response->status = "failed";

        if (ngx_atp_text_copy(response->pool, &response->code,
                              ngx_atp_json_text(data, "code"))
            != NGX_OK
            || ngx_atp_text_copy(response->pool, &response->message,
                                 ngx_atp_json_text(data, "message"))
               != NGX_OK)
        {
            return NGX_ERROR;
        }

    } else if (ngx_atp_text_is(type, "turn.cancelled")) {

        /* the protocol has no event for this status */

        response->status = "cancelled";
        name = "incomplete";

    } else if (ngx_atp_text_among(reason, "length|content_filter")) {
        name = response->status = "incomplete";
        response->shortfall = ngx_atp_text_is(reason, "length")
                              ? "max_output_tokens" : "content_filter";

    } else {
        name = response->status = "completed";
    }

    ngx_atp_response_close_passage(out, response);
    ngx_atp_response_announce(out, response, name);

    /* the SDKs raise nothing for "response.failed" */

    if (response->code.len) {
        ngx_atp_response_send_error(out, response, &response->code,
                                    &response->message);
    }

    return NGX_DONE;
}


static void
ngx_atp_response_send_error(ngx_atp_buf_t *out, ngx_atp_response_t *response,
    const ngx_str_t *code, const ngx_str_t *message)
{
    if (ngx_atp_response_event(out, response, "", "error")) {
        ngx_atp_json_write(out, ",'code':%Q,'message':%Q,'param':null,'error':{"
                           "'type':'server_error','code':%Q,'message':%Q,"
                           "'param':null}}\n\n", code, message, code, message);
    }
}


/* it has no number, since the client may resume after the last that it saw */

void
ngx_atp_response_broken(ngx_atp_buf_t *out, void *reader)
{
    ngx_atp_response_t  *response = reader;

    if (!response->streamed) {
        response->cancels = 0;
        return;
    }

    ngx_atp_json_write(out, "event: error\ndata: {'type':'error','error':{"
                       "'type':'server_error','code':'unavailable',"
                       "'message':%q,'param':null}}\n\n",
                       NGX_ATP_OPENAI_BROKEN);
}


void
ngx_atp_response_write(ngx_atp_buf_t *out, ngx_atp_response_t *response)
{
    const ngx_atp_json_t  *request, *tools;

    request = response->request;
    tools = ngx_atp_json_get(request, "tools");

    ngx_atp_json_write(out, "{'id':'resp_%V','object':'response',"
                       "'created_at':%L,'status':%q,'model':%Q,'output':[%V",
                       response->key,
                       ngx_atp_id_time(ngx_atp_id_ulid(&response->turn)) / 1000,
                       response->status, &response->team,
                       &response->output.str);

    if (response->open) {
        ngx_atp_json_write(out, "%,");
        ngx_atp_response_write_passage(out, response, "in_progress", 1);
    }

    ngx_atp_json_write(out, "],'instructions':%J,'previous_response_id':%J,"
                       "'metadata':{%M},'background':%b,'store':%b,"
                       "'parallel_tool_calls':true,'tool_choice':'auto',"
                       "'temperature':null,'top_p':null,",
                       ngx_atp_json_get(request, "instructions"),
                       ngx_atp_json_get(request, "previous_response_id"),
                       ngx_atp_json_get(request, "metadata"),
                       ngx_atp_json_flag(request, "background", 0),
                       (ngx_flag_t) !response->unstored);

    ngx_atp_json_write(out, ngx_atp_json_first(tools) ? "'tools':%J"
                                                      : "'tools':[]", tools);

    ngx_atp_json_write(out, response->shortfall
                            ? ",'incomplete_details':{'reason':%q}"
                            : ",'incomplete_details':null",
                       response->shortfall);

    ngx_atp_json_write(out, response->code.len
                            ? ",'error':{'code':%Q,'message':%Q}"
                            : ",'error':null",
                       &response->code, &response->message);

    ngx_atp_json_write(out, ",'usage':{'input_tokens':%L,'output_tokens':%L,"
                       "'total_tokens':%L,"
                       "'input_tokens_details':{'cached_tokens':0},"
                       "'output_tokens_details':{'reasoning_tokens':0}}}",
                       response->input_tokens, response->output_tokens,
                       response->input_tokens + response->output_tokens);
}
