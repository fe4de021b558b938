
/*
 * AG-UI as a front end: its one route, and the form of its errors.
 */


#include "api/ag_ui/ngx_atp_ag_ui.h"
#include "api/ngx_atp_frontend.h"
#include "api/thread/ngx_atp_thread_request.h"


static void ngx_atp_ag_ui_run(ngx_atp_request_t *rq);
static void ngx_atp_ag_ui_error(ngx_atp_request_t *rq,
    ngx_atp_refusal_t *refusal);


const ngx_atp_route_t  ngx_atp_ag_ui_routes[] = {

    { NGX_HTTP_POST, "/ag-ui/{team}", NGX_ATP_THREAD_FLAGS, ngx_atp_ag_ui_run,
      NULL },

    { 0, NULL, 0, NULL, NULL }
};


const ngx_atp_frontend_t  ngx_atp_ag_ui_frontend = {
    ngx_string("/ag-ui/"),
    ngx_atp_thread_frame,
    ngx_atp_thread_ping,
    ngx_atp_ag_ui_error,
    ngx_atp_thread_broken
};


static const ngx_atp_field_t  ngx_atp_ag_ui_fields[] = {
    { "threadId", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 1,
      NGX_ATP_MAX_THREAD_NAME },
    { "runId", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 1,
      NGX_ATP_MAX_THREAD_NAME },
    { "messages", NGX_ATP_JSON_ARRAY, NGX_ATP_FIELD_REQUIRED, 1, 0 },
    { "tools", NGX_ATP_JSON_ARRAY|NGX_ATP_JSON_NULL, 0, 0, 0 },
    { "context", NGX_ATP_JSON_ARRAY|NGX_ATP_JSON_NULL, 0, 0, 0 },
    { "resume", NGX_ATP_JSON_ARRAY|NGX_ATP_JSON_NULL, 0, 0, 0 },
    { "state", NGX_ATP_FIELD_ANY, 0, 0, 0 },
    { "forwardedProps", NGX_ATP_FIELD_ANY, 0, 0, 0 },
    { "parentRunId", NGX_ATP_JSON_STRING|NGX_ATP_JSON_NULL, 0, 0, 0 },
    { "protocolVersion", NGX_ATP_JSON_STRING, 0, 0, 0 },
    { NULL, 0, 0, 0, 0 }
};


static void
ngx_atp_ag_ui_run(ngx_atp_request_t *rq)
{
    ngx_int_t          rc;
    ngx_atp_thread_t  *thread;

    if (ngx_atp_check_fields(rq, ngx_atp_ag_ui_fields) != NGX_OK) {
        return;
    }

    thread = ngx_atp_thread_create(rq->pool);
    rc = thread ? ngx_atp_ag_ui_read(thread, rq->body) : NGX_ERROR;

    if (rc != NGX_OK) {
        ngx_atp_thread_reject(rq, thread, rc);
        return;
    }

    ngx_atp_thread_post(rq, thread, ngx_atp_ag_ui_narrator(rq->pool, thread),
                        NGX_ATP_THREAD_RETRACTS|NGX_ATP_THREAD_CLOSE_CANCELS);
}


/* the protocol has no form for these, so they have the members of RUN_ERROR */

static void
ngx_atp_ag_ui_error(ngx_atp_request_t *rq, ngx_atp_refusal_t *refusal)
{
    ngx_atp_error_t  *error = &refusal->error;

    if (refusal->field) {
        error->status = NGX_HTTP_BAD_REQUEST;
    }

    ngx_atp_json_write(&rq->out, "{'message':%Q,'code':%q}", &refusal->message,
                       error->code ? error->code : error->type);
}
