
/*
 * "useChat" as a front end: its routes, and the form of its errors.
 */


#include "api/ai_sdk/ngx_atp_ai_sdk.h"
#include "api/ngx_atp_frontend.h"
#include "api/thread/ngx_atp_thread_request.h"


static void ngx_atp_ai_sdk_post(ngx_atp_request_t *rq);
static void ngx_atp_ai_sdk_resume(ngx_atp_request_t *rq);
static void ngx_atp_ai_sdk_stop(ngx_atp_request_t *rq);
static ngx_atp_narrator_t *ngx_atp_ai_sdk_narrator_for(ngx_atp_request_t *rq);
static void ngx_atp_ai_sdk_error(ngx_atp_request_t *rq,
    ngx_atp_refusal_t *refusal);


const ngx_atp_route_t  ngx_atp_ai_sdk_routes[] = {

    { NGX_HTTP_POST, "/ai-sdk/{team}", NGX_ATP_THREAD_FLAGS,
      ngx_atp_ai_sdk_post, NULL },

    { NGX_HTTP_GET, "/ai-sdk/{team}/{id}/stream", 0, ngx_atp_ai_sdk_resume,
      NULL },

    { NGX_HTTP_POST, "/ai-sdk/{team}/{id}/stop",
      NGX_ATP_ROUTE_JSON|NGX_ATP_ROUTE_STOP, ngx_atp_ai_sdk_stop, NULL },

    { 0, NULL, 0, NULL, NULL }
};


const ngx_atp_frontend_t  ngx_atp_ai_sdk_frontend = {
    ngx_string("/ai-sdk/"),
    ngx_atp_thread_frame,
    ngx_atp_thread_ping,
    ngx_atp_ai_sdk_error,
    ngx_atp_thread_broken
};


/* assistant-ui adds those from "system" on */

static const ngx_atp_field_t  ngx_atp_ai_sdk_fields[] = {
    { "id", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 1,
      NGX_ATP_MAX_THREAD_NAME },
    { "messages", NGX_ATP_JSON_ARRAY, NGX_ATP_FIELD_REQUIRED, 1, 0 },
    { "trigger", NGX_ATP_JSON_STRING, 0, 0, 0 },
    { "messageId", NGX_ATP_JSON_STRING|NGX_ATP_JSON_NULL, 0, 0, 0 },
    { "system", NGX_ATP_JSON_STRING|NGX_ATP_JSON_NULL, 0, 0, 0 },
    { "tools", NGX_ATP_JSON_OBJECT|NGX_ATP_JSON_NULL, 0, 0, 0 },
    { "metadata", NGX_ATP_FIELD_ANY, 0, 0, 0 },
    { NULL, 0, 0, 0, 0 }
};


static const ngx_atp_field_t  ngx_atp_ai_sdk_stop_fields[] = {
    { NULL, 0, 0, 0, 0 }
};


static void
ngx_atp_ai_sdk_post(ngx_atp_request_t *rq)
{
    ngx_int_t          rc;
    ngx_atp_thread_t  *thread;

    if (ngx_atp_check_fields(rq, ngx_atp_ai_sdk_fields) != NGX_OK) {
        return;
    }

    thread = ngx_atp_thread_create(rq->pool);
    rc = thread ? ngx_atp_ai_sdk_read(thread, rq->body) : NGX_ERROR;

    if (rc != NGX_OK) {
        ngx_atp_thread_reject(rq, thread, rc);
        return;
    }

    ngx_atp_thread_post(rq, thread, ngx_atp_ai_sdk_narrator_for(rq),
                        ngx_atp_request_flag(rq, "retract")
                        ? NGX_ATP_THREAD_RETRACTS : 0);
}


static void
ngx_atp_ai_sdk_resume(ngx_atp_request_t *rq)
{
    ngx_atp_thread_resume(rq, &rq->params[1], ngx_atp_ai_sdk_narrator_for(rq));
}


static void
ngx_atp_ai_sdk_stop(ngx_atp_request_t *rq)
{
    if (ngx_atp_check_fields(rq, ngx_atp_ai_sdk_stop_fields) == NGX_OK) {
        ngx_atp_thread_stop(rq, &rq->params[1]);
    }
}


static ngx_atp_narrator_t *
ngx_atp_ai_sdk_narrator_for(ngx_atp_request_t *rq)
{
    return ngx_atp_ai_sdk_narrator(rq->pool, &rq->location->prefix,
                                   ngx_atp_request_flag(rq, "retract"));
}


/* the client shows the body as it is */

static void
ngx_atp_ai_sdk_error(ngx_atp_request_t *rq, ngx_atp_refusal_t *refusal)
{
    if (refusal->field) {
        refusal->error.status = NGX_HTTP_BAD_REQUEST;
    }

    refusal->content_type = "text/plain; charset=utf-8";

    ngx_atp_text_repair(&rq->out, &refusal->message);
}
