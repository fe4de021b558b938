
/* fold() in console/atp.js goes on from this state: change the two together */


#include "api/atp/ngx_atp_fold.h"
#include "api/atp/ngx_atp_envelope.h"
#include "turn/ngx_atp_meter.h"

#include <math.h>


#define NGX_ATP_MAX_FOLDED  (48 * 1024 * 1024)


typedef struct {
    int64_t             seq;
    int64_t             time;
    ngx_str_t           type;
    ngx_int_t           agent;
    ngx_atp_json_t     *data;
    ngx_atp_json_t     *ext;

    unsigned            notice:1;     /* only a notice has the rest */
    ngx_str_t          *call_id;
    int64_t             text_offset;
    int64_t             call_count;
} ngx_atp_folded_t;


typedef struct {
    ngx_atp_folded_t    start;
    ngx_atp_json_t     *end;
    ngx_str_t          *cause;
    ngx_atp_buf_t       progress;     /* escaped */
    int64_t             text_offset;
} ngx_atp_fold_call_t;


typedef struct {
    ngx_atp_buf_t       head;         /* the members known at its start */
    ngx_atp_buf_t       text;         /* these two are escaped */
    ngx_atp_buf_t       thinking;
    ngx_atp_buf_t       reasoning;    /* the items of an array */
    ngx_atp_buf_t       step_ends;    /* likewise */
    int64_t             text_units;   /* the text's length in UTF-16 */
    ngx_array_t         calls;
    ngx_atp_usage_t     usage;
    ngx_str_t          *model;
    ngx_atp_json_t     *context;
    ngx_atp_json_t     *plan;
    ngx_atp_json_t     *retry;        /* until the agent's next event */
    ngx_atp_json_t     *failure;
    ngx_atp_json_t     *done;
} ngx_atp_fold_agent_t;


struct ngx_atp_fold_s {
    ngx_pool_t         *pool;
    size_t              size;
    u_char              turn[NGX_ATP_ULID_LEN];

    ngx_atp_folded_t    accepted;
    ngx_atp_folded_t    ended;
    ngx_atp_json_t     *started;
    ngx_atp_folded_t    delegated;    /* until its child starts */

    ngx_array_t         agents;
    ngx_array_t         requests;     /* these three are of ngx_atp_folded_t */
    ngx_array_t         artifacts;
    ngx_array_t         notices;
};


static int64_t ngx_atp_fold_count_units(const ngx_str_t *escaped);
static ngx_int_t ngx_atp_fold_turn_event(ngx_atp_fold_t *fold,
    ngx_atp_folded_t *event);
static ngx_int_t ngx_atp_fold_add_agent(ngx_atp_fold_t *fold,
    const ngx_atp_entry_t *entry, ngx_atp_folded_t *event);
static ngx_int_t ngx_atp_fold_agent_event(ngx_atp_fold_t *fold,
    ngx_atp_fold_agent_t *agent, ngx_atp_folded_t *event);
static ngx_int_t ngx_atp_fold_tool_event(ngx_atp_fold_t *fold,
    ngx_atp_fold_agent_t *agent, ngx_atp_folded_t *event);
static ngx_int_t ngx_atp_fold_keep(ngx_array_t *list, ngx_atp_folded_t *event);
static ngx_int_t ngx_atp_fold_notice(ngx_atp_fold_t *fold,
    ngx_atp_folded_t *event);
static void ngx_atp_fold_close_request(ngx_atp_fold_t *fold,
    ngx_atp_folded_t *event, const char *key);
static void ngx_atp_fold_write_agent(ngx_atp_fold_agent_t *agent,
    ngx_atp_buf_t *out);
static const char *ngx_atp_fold_call_status(ngx_atp_fold_call_t *call);
static void ngx_atp_fold_write_list(ngx_atp_fold_t *fold, const char *name,
    ngx_array_t *list, ngx_atp_buf_t *out);
static void ngx_atp_fold_write_event(ngx_atp_fold_t *fold,
    ngx_atp_folded_t *event, ngx_atp_buf_t *out);


#define ngx_atp_event_is(event, name)  ngx_atp_text_is(&(event)->type, name)


ngx_atp_fold_t *
ngx_atp_fold_create(ngx_pool_t *pool)
{
    ngx_atp_fold_t  *fold;

    fold = ngx_pcalloc(pool, sizeof(ngx_atp_fold_t));

    if (fold == NULL
        || ngx_array_init(&fold->agents, pool, 1, sizeof(ngx_atp_fold_agent_t))
           != NGX_OK
        || ngx_array_init(&fold->requests, pool, 1, sizeof(ngx_atp_folded_t))
           != NGX_OK
        || ngx_array_init(&fold->artifacts, pool, 1, sizeof(ngx_atp_folded_t))
           != NGX_OK
        || ngx_array_init(&fold->notices, pool, 1, sizeof(ngx_atp_folded_t))
           != NGX_OK)
    {
        return NULL;
    }

    fold->pool = pool;

    return fold;
}


ngx_int_t
ngx_atp_fold_add(ngx_atp_fold_t *fold, int64_t seq,
    const ngx_atp_entry_t *entry)
{
    ngx_atp_folded_t       event;
    ngx_atp_fold_agent_t  *agent;

    fold->size += entry->data.len;

    if (fold->size > NGX_ATP_MAX_FOLDED) {
        return NGX_ERROR;
    }

    agent = NULL;

    if (entry->agent >= 0 && entry->agent < (ngx_int_t) fold->agents.nelts) {
        agent = (ngx_atp_fold_agent_t *) fold->agents.elts + entry->agent;
        agent->retry = NULL;

        if (ngx_atp_text_is(&entry->type, NGX_ATP_TEXT_DELTA)) {
            ngx_atp_buf_add(&agent->text, &entry->data);
            agent->text_units += ngx_atp_fold_count_units(&entry->data);
            return NGX_OK;
        }

        if (ngx_atp_entry_is_delta(entry)) {
            ngx_atp_buf_add(&agent->thinking, &entry->data);
            return NGX_OK;
        }
    }

    ngx_memcpy(fold->turn, entry->turn, NGX_ATP_ULID_LEN);

    ngx_memzero(&event, sizeof(ngx_atp_folded_t));

    event.seq = seq;
    event.time = entry->time;
    event.agent = entry->agent;
    event.data = ngx_atp_json_parse(fold->pool, &entry->data,
                                    NGX_ATP_JSON_STORED, NULL);
    event.ext = ngx_atp_json_parse(fold->pool, &entry->ext, NGX_ATP_JSON_STORED,
                                   NULL);

    if (event.data == NULL || (entry->ext.len && event.ext == NULL)
        || ngx_atp_text_copy(fold->pool, &event.type, &entry->type) != NGX_OK)
    {
        return NGX_ERROR;
    }

    if (ngx_atp_entry_terminal(entry)) {
        fold->ended = event;
        return NGX_DONE;
    }

    if (ngx_atp_event_is(&event, "agent.started")) {
        return ngx_atp_fold_add_agent(fold, entry, &event);
    }

    return agent ? ngx_atp_fold_agent_event(fold, agent, &event)
                 : ngx_atp_fold_turn_event(fold, &event);
}


/* offsets are in UTF-16 units, as JavaScript counts */

static int64_t
ngx_atp_fold_count_units(const ngx_str_t *escaped)
{
    size_t   i;
    u_char   c;
    int64_t  units;

    units = 0;

    for (i = 0; i < escaped->len; i++) {
        c = escaped->data[i];

        if (c == '\\' && i + 1 < escaped->len) {
            i += escaped->data[i + 1] == 'u' ? 5 : 1;
            units++;

        } else if (c >= 0xf0) {

            /* four bytes of UTF-8 are a surrogate pair */
            units += 2;

        } else if ((c & 0xc0) != 0x80) {
            units++;
        }
    }

    return units;
}


static ngx_int_t
ngx_atp_fold_turn_event(ngx_atp_fold_t *fold, ngx_atp_folded_t *event)
{
    if (ngx_atp_event_is(event, "turn.accepted")) {
        fold->accepted = *event;

    } else if (ngx_atp_event_is(event, "turn.started")) {
        fold->started = event->data;

    } else if (ngx_atp_event_is(event, "approval.request")
               || ngx_atp_event_is(event, "input.request"))
    {
        return ngx_atp_fold_keep(&fold->requests, event);

    } else if (ngx_atp_event_is(event, "agent.artifact")) {
        return ngx_atp_fold_keep(&fold->artifacts, event);

    } else if (!ngx_atp_event_is(event, "turn.scheduled")
               && !ngx_atp_event_is(event, NGX_ATP_QUEUE_ADDED)
               && !ngx_atp_event_is(event, NGX_ATP_QUEUE_WITHDRAWN))
    {
        return ngx_atp_fold_notice(fold, event);
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_fold_add_agent(ngx_atp_fold_t *fold, const ngx_atp_entry_t *entry,
    ngx_atp_folded_t *event)
{
    ngx_atp_fold_agent_t  *agent;

    agent = ngx_array_push(&fold->agents);
    if (agent == NULL) {
        return NGX_ERROR;
    }

    ngx_memzero(agent, sizeof(ngx_atp_fold_agent_t));

    ngx_atp_buf_init(&agent->head, fold->pool, NGX_ATP_MAX_FOLDED);

    agent->text = agent->head;
    agent->thinking = agent->head;
    agent->reasoning = agent->head;
    agent->step_ends = agent->head;

    ngx_atp_envelope_agent(&agent->head, entry);

    if (agent->head.failed) {
        return NGX_ERROR;
    }

    /* drops the closing brace, since more members follow */
    agent->head.str.len--;

    ngx_atp_json_write(&agent->head, ",'mode':%Q,'title':%Q,'task':%Q,"
                       "'call_id':%Q",
                       ngx_atp_json_string(fold->delegated.data, "mode"),
                       ngx_atp_json_string(fold->delegated.data, "title"),
                       ngx_atp_json_string(fold->delegated.data, "task"),
                       ngx_atp_json_string(fold->delegated.ext, "call_id"));

    agent->model = ngx_atp_json_text(event->data, "model");

    fold->delegated.data = NULL;
    fold->delegated.ext = NULL;

    return ngx_array_init(&agent->calls, fold->pool, 1,
                          sizeof(ngx_atp_fold_call_t));
}


static ngx_int_t
ngx_atp_fold_agent_event(ngx_atp_fold_t *fold, ngx_atp_fold_agent_t *agent,
    ngx_atp_folded_t *event)
{
    double           cost;
    ngx_atp_json_t  *data;

    data = event->data;

    if (ngx_atp_event_is(event, "agent.retry")) {
        ngx_atp_buf_reset(&agent->thinking);
        ngx_atp_buf_reset(&agent->text);
        ngx_atp_json_write(&agent->text, "%E", ngx_atp_json_text(data, "text"));

        agent->text_units = ngx_atp_fold_count_units(&agent->text.str);
        agent->retry = data;

    } else if (ngx_atp_event_is(event, "agent.reasoning.done")) {
        ngx_atp_buf_reset(&agent->thinking);
        ngx_atp_json_write(&agent->reasoning, "%,%Q",
                           ngx_atp_json_text(data, "text"));

    } else if (ngx_atp_event_is(event, "agent.usage")) {
        cost = ngx_atp_json_number(data, "cost_usd", -1);

        ngx_atp_json_write(&agent->step_ends, "%,%L", agent->text_units);

        agent->context = data;
        agent->usage.input_tokens += ngx_atp_json_integer(data, "input_tokens",
                                                          0);
        agent->usage.output_tokens += ngx_atp_json_integer(data,
                                                           "output_tokens", 0);

        if (cost < 0) {
            agent->usage.unpriced++;

        } else {
            agent->usage.cost += llround(cost * 1e9);
        }

    } else if (ngx_atp_event_is(event, "agent.delegated")) {
        fold->delegated = *event;

    } else if (ngx_atp_event_is(event, "agent.plan")) {
        agent->plan = ngx_atp_json_get(data, "plan");

    } else if (ngx_atp_event_is(event, "agent.failed")) {
        agent->failure = data;

    } else if (ngx_atp_event_is(event, "agent.done")) {
        agent->done = data;

        if (ngx_atp_json_string(event->ext, "model")) {
            agent->model = ngx_atp_json_string(event->ext, "model");
        }

    } else if (ngx_atp_json_get(data, "call_id")) {
        return ngx_atp_fold_tool_event(fold, agent, event);

    } else if (!ngx_atp_event_is(event, "agent.text.done")) {
        return ngx_atp_fold_turn_event(fold, event);
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_fold_tool_event(ngx_atp_fold_t *fold, ngx_atp_fold_agent_t *agent,
    ngx_atp_folded_t *event)
{
    ngx_str_t            *id;
    ngx_uint_t            i;
    ngx_atp_fold_call_t  *call;

    /* only the event that starts a call names its tool */

    if (ngx_atp_json_get(event->data, "tool_name")) {
        call = ngx_array_push(&agent->calls);
        if (call == NULL) {
            return NGX_ERROR;
        }

        call->start = *event;
        call->end = NULL;
        call->cause = NULL;
        call->text_offset = agent->text_units;

        ngx_atp_buf_init(&call->progress, fold->pool, NGX_ATP_MAX_FOLDED);

        return ngx_atp_event_is(event, "agent.tool.request")
               ? ngx_atp_fold_keep(&fold->requests, event) : NGX_OK;
    }

    id = ngx_atp_json_text(event->data, "call_id");

    for (i = agent->calls.nelts; i-- > 0; /* void */) {
        call = (ngx_atp_fold_call_t *) agent->calls.elts + i;

        if (!ngx_atp_text_equal(ngx_atp_json_text(call->start.data, "call_id"),
                                id))
        {
            continue;
        }

        if (ngx_atp_event_is(event, "agent.tool.delta")) {
            ngx_atp_json_write(&call->progress, "%E",
                               ngx_atp_json_text(event->data, "delta"));

        } else {
            call->end = event->data;
            call->cause = ngx_atp_json_string(event->ext, "cause");
            ngx_atp_fold_close_request(fold, event, "call_id");
        }

        break;
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_fold_keep(ngx_array_t *list, ngx_atp_folded_t *event)
{
    ngx_atp_folded_t  *kept;

    kept = ngx_array_push(list);
    if (kept == NULL) {
        return NGX_ERROR;
    }

    *kept = *event;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_fold_notice(ngx_atp_fold_t *fold, ngx_atp_folded_t *event)
{
    ngx_atp_fold_agent_t  *lead;

    ngx_atp_fold_close_request(fold, event, "approval_id");
    ngx_atp_fold_close_request(fold, event, "request_id");

    event->notice = 1;

    if (fold->agents.nelts) {
        lead = fold->agents.elts;

        event->text_offset = lead->text_units;
        event->call_count = lead->calls.nelts;
    }

    return ngx_atp_fold_keep(&fold->notices, event);
}


static void
ngx_atp_fold_close_request(ngx_atp_fold_t *fold, ngx_atp_folded_t *event,
    const char *key)
{
    ngx_str_t         *id;
    ngx_uint_t         i;
    ngx_atp_folded_t  *open;

    id = ngx_atp_json_string(event->data, key);
    open = fold->requests.elts;

    for (i = 0; id && i < fold->requests.nelts; i++) {
        if (ngx_atp_text_equal(ngx_atp_json_text(open[i].data, key), id)) {
            event->call_id = ngx_atp_json_string(open[i].ext, "call_id");

            fold->requests.nelts--;

            ngx_memmove(&open[i], &open[i + 1],
                        (fold->requests.nelts - i) * sizeof(ngx_atp_folded_t));
            return;
        }
    }
}


void
ngx_atp_fold_write(ngx_atp_fold_t *fold, ngx_atp_buf_t *out)
{
    ngx_uint_t             i;
    ngx_atp_json_t        *accepted, *attachments, *scenarios;
    ngx_atp_usage_t        usage = { 0 };
    ngx_atp_fold_agent_t  *agents;

    accepted = fold->accepted.data;
    attachments = ngx_atp_json_get(fold->started, "attachments");

    ngx_atp_json_write(out, "{%M,'seq':%L,'ts':%T,'retry_of':%Q,'status':",
                       accepted, fold->accepted.seq, fold->accepted.time,
                       ngx_atp_json_string(fold->accepted.ext, "retry_of"));

    if (fold->ended.data) {
        ngx_atp_json_write(out, "%q,'outcome':",
                           fold->ended.type.data + sizeof("turn.") - 1);
        ngx_atp_fold_write_event(fold, &fold->ended, out);

    } else {
        ngx_atp_json_write(out, "%q,'outcome':null",
                           fold->started ? "running" : "queued");
    }

    ngx_atp_json_write(out, attachments ? ",'attachments':%J,'agents':["
                                        : ",'attachments':[],'agents':[",
                       attachments);

    agents = fold->agents.elts;

    for (i = 0; i < fold->agents.nelts; i++) {
        usage.input_tokens += agents[i].usage.input_tokens;
        usage.output_tokens += agents[i].usage.output_tokens;
        usage.cost += agents[i].usage.cost;
        usage.unpriced += agents[i].usage.unpriced;

        ngx_atp_fold_write_agent(&agents[i], out);
    }

    ngx_atp_json_write(out, "],'usage':{'input_tokens':%L,'output_tokens':%L,"
                       "'cost_usd':%$}", usage.input_tokens,
                       usage.output_tokens, ngx_atp_usage_cost(&usage));

    scenarios = ngx_atp_json_get(fold->accepted.ext, "scenarios");

    if (scenarios) {
        ngx_atp_json_write(out, ",'scenarios':%J", scenarios);
    }

    ngx_atp_json_write(out, ",'delegation':");

    if (fold->delegated.data) {
        ngx_atp_fold_write_event(fold, &fold->delegated, out);

    } else {
        ngx_atp_json_write(out, "null");
    }

    ngx_atp_fold_write_list(fold, "requests", &fold->requests, out);
    ngx_atp_fold_write_list(fold, "artifacts", &fold->artifacts, out);
    ngx_atp_fold_write_list(fold, "notices", &fold->notices, out);

    ngx_atp_json_write(out, "}");
}


static void
ngx_atp_fold_write_agent(ngx_atp_fold_agent_t *agent, ngx_atp_buf_t *out)
{
    ngx_uint_t            i;
    ngx_atp_json_t       *result;
    ngx_atp_fold_call_t  *call;

    out->failed |= agent->head.failed | agent->text.failed
                   | agent->thinking.failed | agent->reasoning.failed
                   | agent->step_ends.failed;

    ngx_atp_json_write(out, "%,%V,'model':%Q", &agent->head.str, agent->model);

    ngx_atp_json_write(out, ",'status':%q,'text':'%V','reasoning':[%V],"
                       "'thinking':'%V','plan':%J,'failure':%J,'usage':{"
                       "'input_tokens':%L,'output_tokens':%L,'cost_usd':%$},"
                       "'context_tokens':%J,'window_tokens':%J,",
                       agent->done
                       ? (char *) ngx_atp_json_text(agent->done, "status")->data
                       : "running",
                       &agent->text.str, &agent->reasoning.str,
                       &agent->thinking.str, agent->plan, agent->failure,
                       agent->usage.input_tokens, agent->usage.output_tokens,
                       ngx_atp_usage_cost(&agent->usage),
                       ngx_atp_json_get(agent->context, "context_tokens"),
                       ngx_atp_json_get(agent->context, "window_tokens"));

    if (agent->retry) {
        ngx_atp_json_write(out, "'retry':{'attempt':%J,'max_attempts':%J,"
                           "'delay_ms':%J,'code':%J},",
                           ngx_atp_json_get(agent->retry, "attempt"),
                           ngx_atp_json_get(agent->retry, "max_attempts"),
                           ngx_atp_json_get(agent->retry, "delay_ms"),
                           ngx_atp_json_get(agent->retry, "code"));

    } else {
        ngx_atp_json_write(out, "'retry':null,");
    }

    ngx_atp_json_write(out, "'step_ends':[%V],'tool_calls':[",
                       &agent->step_ends.str);

    for (i = 0; i < agent->calls.nelts; i++) {
        call = (ngx_atp_fold_call_t *) agent->calls.elts + i;
        result = ngx_atp_json_get(call->end, "result");

        out->failed |= call->progress.failed;

        ngx_atp_json_write(out, "%,{'call_id':%J,'tool_name':%J,'kind':%J,"
                           "'args':%J,'source':%Q,'progress':'%V','status':%q,"
                           "'result':%J,'text_offset':%L",
                           ngx_atp_json_get(call->start.data, "call_id"),
                           ngx_atp_json_get(call->start.data, "tool_name"),
                           ngx_atp_json_get(call->start.data, "kind"),
                           ngx_atp_json_get(call->start.data, "args"),
                           ngx_atp_json_string(call->start.ext, "source"),
                           &call->progress.str, ngx_atp_fold_call_status(call),
                           result ? result
                                  : ngx_atp_json_get(call->end, "output"),
                           call->text_offset);

        if (call->cause) {
            ngx_atp_json_write(out, ",'cause':%Q", call->cause);
        }

        ngx_atp_json_write(out, "}");
    }

    ngx_atp_json_write(out, "]}");
}


static const char *
ngx_atp_fold_call_status(ngx_atp_fold_call_t *call)
{
    if (call->end == NULL) {
        return "running";
    }

    return ngx_atp_json_flag(call->end, "is_error", 0) ? "failed" : "completed";
}


static void
ngx_atp_fold_write_list(ngx_atp_fold_t *fold, const char *name,
    ngx_array_t *list, ngx_atp_buf_t *out)
{
    ngx_uint_t  i;

    ngx_atp_json_write(out, ",%q:[", name);

    for (i = 0; i < list->nelts; i++) {
        ngx_atp_json_write(out, "%,");
        ngx_atp_fold_write_event(fold, (ngx_atp_folded_t *) list->elts + i,
                                 out);
    }

    ngx_atp_json_write(out, "]");
}


static void
ngx_atp_fold_write_event(ngx_atp_fold_t *fold, ngx_atp_folded_t *event,
    ngx_atp_buf_t *out)
{
    ngx_atp_id_t  agent;

    ngx_atp_id_numbered(&agent, "ag_", fold->turn, ngx_max(event->agent, 0));

    ngx_atp_json_write(out, "{'seq':%L,'ts':%T,'type':%Q,'agent_id':%Q,"
                       "'data':%J,'ext':{%M}", event->seq, event->time,
                       &event->type,
                       event->agent == NGX_ERROR ? NULL
                                                 : ngx_atp_id_str(&agent),
                       event->data, event->ext);

    if (event->notice) {
        ngx_atp_json_write(out, ",'call_id':%Q,'text_offset':%L,"
                           "'call_count':%L", event->call_id,
                           event->text_offset, event->call_count);
    }

    ngx_atp_json_write(out, "}");
}
