
#include "api/ngx_atp_request_admission.h"
#include "api/access/ngx_atp_grant.h"
#include "api/access/ngx_atp_locations.h"
#include "api/load/ngx_atp_room.h"
#include "api/ngx_atp_request_store.h"
#include "api/report/ngx_atp_trace_context.h"
#include "codec/time/ngx_atp_time.h"
#include "net/ngx_atp_event.h"
#include "store/log/ngx_atp_entry.h"


/*
 * A turn that is claimed along with its acceptance takes one round of posted
 * events to advance, and one to send what it can to Redis and the model.  The
 * first token waits for those, so the answer to the client lets them go first.
 */
#define NGX_ATP_ANSWER_YIELDS  2


typedef struct {
    ngx_atp_admission_t   admission;
    ngx_atp_request_t    *rq;
    ngx_atp_admitted_pt   admitted;
    ngx_pool_cleanup_t   *cleanup;      /* of the request's pool */
    ngx_event_t           answer;
    ngx_uint_t            yields;
} ngx_atp_request_admission_t;


/* with a field it is a 422, and otherwise "error" */

typedef struct {
    ngx_atp_verdict_e     verdict;
    ngx_atp_error_e       error;
    const char           *field;
    const char           *code;
    const char           *message;      /* NULL for the error's own */
} ngx_atp_verdict_error_t;


static void ngx_atp_request_decided(ngx_atp_admission_t *admission);
static void ngx_atp_request_answer(ngx_event_t *ev);
static void ngx_atp_request_refuse_verdict(ngx_atp_request_t *rq,
    ngx_atp_verdict_e verdict);
static void ngx_atp_request_admission_free(void *data);


/*
 * Only one answer yields at a time.  If all those of a burst do, the worker
 * grows by about 8 KB more for each turn on TLS.
 */
static ngx_atp_request_admission_t  *ngx_atp_yielding;


static const ngx_atp_verdict_error_t  ngx_atp_verdict_errors[] = {

    { NGX_ATP_REFUSED_ELSEWHERE, .error = NGX_ATP_E_NOT_FOUND },
    { NGX_ATP_REFUSED_RETRY, .error = NGX_ATP_E_NOT_RETRYABLE },
    { NGX_ATP_REFUSED_KEY, .error = NGX_ATP_E_IDEMPOTENCY_CONFLICT },
    { NGX_ATP_REFUSED_STORAGE, .error = NGX_ATP_E_STORAGE_FULL },
    { NGX_ATP_REFUSED_QUEUE, .error = NGX_ATP_E_QUEUE_FULL },
    { NGX_ATP_REFUSED_CHAT_QUEUE, .error = NGX_ATP_E_CHAT_QUEUE_FULL },
    { NGX_ATP_REFUSED_UNKNOWN_TURN, .error = NGX_ATP_E_UNKNOWN_TURN },
    { NGX_ATP_REFUSED_REPLACED, .error = NGX_ATP_E_TURN_REPLACED },
    { NGX_ATP_REFUSED_REWIND, .error = NGX_ATP_E_NOT_REWINDABLE },

    { NGX_ATP_REFUSED_SECOND_EDIT, .error = NGX_ATP_E_TURN_IN_PROGRESS,
      .message = "Another edit is waiting in the queue. Withdraw it, or wait "
                 "for it to start." },

    { NGX_ATP_REFUSED_TEAM, .error = NGX_ATP_E_ACCESS_DENIED,
      .message = "You may not use this chat's team here." },

    { NGX_ATP_REFUSED_LEAD, .error = NGX_ATP_E_ACCESS_DENIED,
      .message = "The orchestrator of this chat's team, or its model, is not "
                 "offered to you here. Change the definition." },

    { NGX_ATP_REFUSED_TEAM_SIZE, .field = "team_id",
      .message = "This chat's team is too large, or too deeply nested, with "
                 "all its prompts and tools. Make its definitions smaller." },

    { NGX_ATP_REFUSED_MODEL, .field = "model", .code = "unknown_model",
      .message = "The field \"model\" names none of those in GET /models." },

    { NGX_ATP_REFUSED_ATTACHMENT, .field = "attachment_ids",
      .code = "unknown_attachment",
      .message = "The field \"attachment_ids\" names a file that this chat "
                 "does not have." },

    { NGX_ATP_REFUSED_CONVERTING, .field = "attachment_ids",
      .code = "attachment_not_ready",
      .message = "A document is still being read. Send the message once its "
                 "\"lifecycle\" is \"ready\"." },

    { NGX_ATP_REFUSED_UNCONVERTED, .field = "attachment_ids",
      .code = "attachment_unreadable",
      .message = "A document could not be read, and its \"conversion\" says "
                 "why. Send the message without it." },

    { NGX_ATP_REFUSED_COMPLEX, .field = "attachment_ids",
      .code = "attachment_unreadable",
      .message = "A document unpacks to more than can be read. Attach a part "
                 "of it, or export it as a PDF or CSV." },

    { NGX_ATP_REFUSED_LOAD, .field = "attachment_ids",
      .code = "attachments_too_large",
      .message = "No model reads this much. A message takes at most 4 MiB of "
                 "text files, and 20 MiB of images and PDF." },

    /* the last also stands for any verdict that is not listed */

    { NGX_ATP_REFUSED_INTERNAL, .error = NGX_ATP_E_INTERNAL }
};


ngx_atp_admission_t *
ngx_atp_request_admission(ngx_atp_request_t *rq)
{
    ngx_pool_t                   *pool;
    ngx_pool_cleanup_t           *cln;
    ngx_atp_admission_t          *admission;
    ngx_atp_request_admission_t  *ctx;

    cln = ngx_pool_cleanup_add(rq->pool, 0);
    pool = cln ? ngx_create_pool(4096, ngx_cycle->log) : NULL;

    if (pool == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NULL;
    }

    ctx = ngx_pcalloc(pool, sizeof(ngx_atp_request_admission_t));

    if (ctx == NULL) {
        ngx_destroy_pool(pool);
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NULL;
    }

    ctx->rq = rq;
    ctx->cleanup = cln;

    admission = &ctx->admission;
    ngx_atp_admission_init(admission, pool);

    cln->handler = ngx_atp_request_admission_free;
    cln->data = ctx;

    if (ngx_atp_grant_require(rq, &admission->terms.grant) != NGX_OK) {
        return NULL;
    }

    if (rq->location->user_token
        && ngx_http_complex_value(rq->http, rq->location->user_token,
                                  &admission->user_token)
           != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NULL;
    }

    admission->stored = rq->stored;
    admission->outdone = ngx_atp_location_is_outdone(rq->location);
    admission->handler = ngx_atp_request_decided;
    admission->data = ctx;

    ngx_atp_trace_context_read(rq, &admission->terms.traceparent,
                               &admission->terms.tracestate);

    return admission;
}


void
ngx_atp_request_admit(ngx_atp_admission_t *admission,
    ngx_atp_admitted_pt admitted)
{
    ngx_atp_request_admission_t  *ctx = admission->data;

    if (ngx_atp_text_escaped_size(&admission->terms.request.input)
        > NGX_ATP_MAX_TEXT)
    {
        ngx_atp_refuse_field(ctx->rq, NULL, "message", "The field \"message\" "
                             "is over 768 KiB, the most that one event holds.");
        return;
    }

    ctx->admitted = admitted;
    admission->turn.chat = ctx->rq->chat_id;

    /* admission may wait for a turn to read, so it takes over the request's */

    ngx_atp_room_set_reply(ctx->rq, 0);

    if (ctx->rq->received > NGX_ATP_USUAL_READ) {
        admission->body_size = ctx->rq->received;
    }

    ngx_atp_admit(admission);
}


static void
ngx_atp_request_decided(ngx_atp_admission_t *admission)
{
    ngx_atp_request_t            *rq;
    ngx_atp_request_admission_t  *ctx;

    ctx = admission->data;
    rq = ctx->rq;

    switch (admission->verdict) {

    case NGX_ATP_ADMITTED:
        rq->turn_id = admission->turn.turn;

        ngx_atp_event_init(&ctx->answer, ngx_atp_request_answer, ctx);

        if (ngx_atp_yielding == NULL) {
            ngx_atp_yielding = ctx;
            ctx->yields = NGX_ATP_ANSWER_YIELDS;
        }

        ngx_atp_request_answer(&ctx->answer);
        return;

    case NGX_ATP_REFUSED_BY_STORE:
        ngx_atp_refuse_status(rq, admission->op->status);
        break;

    case NGX_ATP_REFUSED_BUDGET:
        rq->retry_after = ngx_atp_time_month(ngx_atp_now(), 1) / 1000
                          - ngx_time();

        ngx_atp_refuse(rq, NGX_ATP_E_BUDGET_SPENT, "This month's budget \"%V\" "
                       "is spent. It resets on the first of the month (UTC).",
                       ngx_atp_op_value(admission->op, 0));
        break;

    default:
        ngx_atp_request_refuse_verdict(rq, admission->verdict);
    }

    /* a refused request may linger, and the account no longer counts this */
    ngx_atp_request_admission_free(ctx);
}


static void
ngx_atp_request_answer(ngx_event_t *ev)
{
    int64_t                       seq;
    ngx_atp_request_t            *rq;
    ngx_atp_admitted_pt           admitted;
    ngx_atp_request_admission_t  *ctx;

    ctx = ev->data;

    if (ctx->yields) {
        ctx->yields--;
        ngx_post_event(ev, &ngx_posted_events);
        return;
    }

    rq = ctx->rq;
    admitted = ctx->admitted;
    seq = ctx->admission.seq;

    /* a stream need not keep the copies of the message and the terms */
    ngx_atp_request_admission_free(ctx);

    admitted(rq, seq);
}


static void
ngx_atp_request_refuse_verdict(ngx_atp_request_t *rq, ngx_atp_verdict_e verdict)
{
    const ngx_atp_verdict_error_t  *row;

    row = ngx_atp_verdict_errors;

    while (row->verdict != verdict && row->verdict != NGX_ATP_REFUSED_INTERNAL)
    {
        row++;
    }

    if (row->field) {
        ngx_atp_refuse_field(rq, row->code, row->field, "%s", row->message);

    } else {
        ngx_atp_refuse(rq, row->error, row->message ? "%s" : NULL,
                       row->message);
    }
}


static void
ngx_atp_request_admission_free(void *data)
{
    ngx_atp_request_admission_t  *ctx = data;

    ngx_atp_event_cancel(&ctx->answer);

    if (ngx_atp_yielding == ctx) {
        ngx_atp_yielding = NULL;
    }

    ctx->cleanup->handler = NULL;
    ngx_destroy_pool(ctx->admission.pool);
}
