
/*
 * Completions: ATP's record of each turn, without its content.
 */


#include "api/ngx_atp_page.h"
#include "api/ngx_atp_request_store.h"
#include "api/workspace/ngx_atp_chat.h"
#include "turn/ngx_atp_meter.h"


#define NGX_ATP_COMPLETIONS_PAGE  15


static void ngx_atp_completion_find(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_completion_filter(ngx_atp_request_t *rq,
    ngx_atp_turn_filter_t *filter);
static ngx_int_t ngx_atp_completion_time(ngx_atp_request_t *rq,
    const char *name, int64_t *time);
static void ngx_atp_completion_show(ngx_atp_request_t *rq);
static void ngx_atp_completion_write(ngx_atp_request_t *rq,
    ngx_atp_json_t *record);
static const char *ngx_atp_completion_finish_reason(const ngx_str_t *status);


const ngx_atp_route_t  ngx_atp_completion_routes[] = {

    { NGX_HTTP_GET, "/workspaces/{w}/chats/{c}/completions",
      0, ngx_atp_completion_find, ngx_atp_chat_open },

    { NGX_HTTP_GET, "/workspaces/{w}/chats/{c}/completions/{id}",
      0, ngx_atp_completion_find, ngx_atp_chat_open },

    { 0, NULL, 0, NULL, NULL }
};


static void
ngx_atp_completion_find(ngx_atp_request_t *rq)
{
    ngx_int_t              rc;
    ngx_atp_turn_filter_t  filter = { 0 };

    if (rq->params[2].len) {
        filter.id = &rq->turn_id;
        rc = ngx_atp_param_id(rq, 2, "cmpl_", filter.id);

    } else {
        rc = ngx_atp_completion_filter(rq, &filter);
    }

    if (rc == NGX_OK) {
        ngx_atp_turns_list(ngx_atp_then(rq, ngx_atp_completion_show, 0),
                           &rq->user.id, &rq->chat_id, &filter);
    }
}


static ngx_int_t
ngx_atp_completion_filter(ngx_atp_request_t *rq, ngx_atp_turn_filter_t *filter)
{
    ngx_atp_page_t  *page;

    page = ngx_atp_request_state(rq, sizeof(ngx_atp_page_t), NULL);
    if (page == NULL) {
        return NGX_ERROR;
    }

    filter->status = ngx_atp_request_arg(rq, "status");
    filter->model = ngx_atp_request_arg(rq, "model_orchestrator");

    if (filter->status
        && !ngx_atp_text_is(filter->status, "running")
        && !ngx_atp_text_is(filter->status, "succeeded")
        && !ngx_atp_text_is(filter->status, "failed")
        && !ngx_atp_text_is(filter->status, "canceled"))
    {
        ngx_atp_refuse_field(rq, NULL, "status", "\"status\" must be running, "
                             "succeeded, failed or canceled.");
        return NGX_DECLINED;
    }

    if (ngx_atp_page_read(rq, page, NGX_ATP_COMPLETIONS_PAGE) != NGX_OK
        || ngx_atp_completion_time(rq, "started_at[from]", &filter->from)
           != NGX_OK
        || ngx_atp_completion_time(rq, "started_at[to]", &filter->to) != NGX_OK)
    {
        return NGX_DECLINED;
    }

    filter->skip = page->skip;
    filter->count = page->size;

    return NGX_OK;
}


static ngx_int_t
ngx_atp_completion_time(ngx_atp_request_t *rq, const char *name, int64_t *time)
{
    ngx_str_t  *value;

    value = ngx_atp_request_arg(rq, name);
    *time = value ? ngx_atp_time_parse(value) : 0;

    if (*time == NGX_ERROR) {
        ngx_atp_refuse_field(rq, NULL, name, "\"%s\" must be an RFC 3339 time "
                             "with a zone.", name);
        return NGX_DECLINED;
    }

    return NGX_OK;
}


static void
ngx_atp_completion_show(ngx_atp_request_t *rq)
{
    ngx_uint_t       n;
    ngx_atp_json_t  *record;
    ngx_atp_page_t  *page;

    /* NULL if the path names one completion */
    page = rq->data;

    ngx_atp_json_write(&rq->out, page ? "{'data':[" : "{'data':");

    for (n = NGX_ATP_TURNS_RECORDS; n < rq->op->nvalues; n++) {
        record = ngx_atp_op_json(rq->op, n, rq->pool);

        if (record == NULL) {
            ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
            return;
        }

        ngx_atp_json_write(&rq->out, page ? "%," : "");
        ngx_atp_completion_write(rq, record);
    }

    if (page) {
        ngx_atp_page_reply(rq, page,
                           ngx_atp_op_number(rq->op, NGX_ATP_TURNS_TOTAL));
        return;
    }

    ngx_atp_json_write(&rq->out, "}");
    ngx_atp_reply(rq, NGX_HTTP_OK);
}


static void
ngx_atp_completion_write(ngx_atp_request_t *rq, ngx_atp_json_t *record)
{
    int64_t           started, duration;
    ngx_str_t        *status;
    ngx_atp_json_t   *ended;
    ngx_atp_usage_t   usage = { 0 };

    started = ngx_atp_json_integer(record, "started", 0);
    ended = ngx_atp_json_get(record, "ended");
    status = ngx_atp_json_text(ended, "status");

    duration = ngx_atp_usage_add_stored(&usage,
                                        ngx_atp_json_get(ended, "usage"));

    ngx_atp_json_write(&rq->out, "{'id':%Q,'workspace_id':%Q,'chat_id':%Q,"
                       "'team_id':%Q,'api_key_id':%Q,'model_orchestrator':%Q,"
                       "'started_at':%T,'created_at':%T,'updated_at':%T,"
                       "'usage':{'prompt_tokens':%L,'completion_tokens':%L}",
                       ngx_atp_json_text(record, "id"),
                       ngx_atp_id_str(&rq->workspace_id),
                       ngx_atp_id_str(&rq->chat_id),
                       ngx_atp_id_str(&rq->chat->team),
                       ngx_atp_json_text(record, "key"),
                       ngx_atp_json_text(record, "model"), started, started,
                       started + duration, usage.input_tokens,
                       usage.output_tokens);

    ngx_atp_write_owner(rq);

    if (ended == NULL) {
        ngx_atp_json_write(&rq->out, ",'status':'running','cost_usd':null,"
                           "'models_subagents':[],'finished_at':null,"
                           "'duration_ms':null,'finish_reason':null}");
        return;
    }

    ngx_atp_json_write(&rq->out, ",'status':%Q,'cost_usd':%$,"
                       "'models_subagents':%J,'finished_at':%T,"
                       "'duration_ms':%L,'finish_reason':%q}", status,
                       ngx_atp_usage_cost(&usage),
                       ngx_atp_json_get(ended, "models"), started + duration,
                       duration, ngx_atp_completion_finish_reason(status));
}


static const char *
ngx_atp_completion_finish_reason(const ngx_str_t *status)
{
    if (ngx_atp_text_is(status, "succeeded")) {
        return "stop";
    }

    return ngx_atp_text_is(status, "failed") ? "error" : "canceled";
}
