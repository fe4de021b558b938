
#include "api/openai/ngx_atp_openai.h"
#include "api/ngx_atp_request_store.h"
#include "api/transcript/ngx_atp_chat_start.h"
#include "store/ngx_atp_users.h"


#define NGX_ATP_MAX_QUOTED_PARAM  64
#define NGX_ATP_HTTP_INVALID      422


/* it stands in "rq->data" for the time of one operation */

typedef struct {
    ngx_atp_id_t        *id;
    ngx_atp_handler_pt   next;
    void                *data;

    /* these are for the request's end */
    ngx_atp_request_t   *rq;
    ngx_atp_id_t         digest;
    ngx_atp_id_t         noted;
    ngx_flag_t           keyed;
    ngx_flag_t           first;
} ngx_atp_openai_identity_t;


static void ngx_atp_openai_identified(ngx_atp_request_t *rq);
static void ngx_atp_openai_request_ended(void *data);
static ngx_int_t ngx_atp_openai_digest(ngx_atp_request_t *rq,
    const ngx_str_t *key, ngx_atp_id_t *digest);


void
ngx_atp_openai_ping(ngx_atp_buf_t *out, const ngx_atp_id_t *chat)
{
    ngx_atp_json_write(out, ": ping\n\n");
}


void
ngx_atp_openai_error(ngx_atp_request_t *rq, ngx_atp_refusal_t *refusal)
{
    const char       *code, *param;
    ngx_atp_error_t  *error;

    static ngx_str_t  no = ngx_string("false");

    error = &refusal->error;
    code = error->code;
    param = refusal->field;

    if (error->status == NGX_ATP_HTTP_INVALID) {
        error->status = NGX_HTTP_BAD_REQUEST;
    }

    if (code && ngx_strcmp(code, "team_not_found") == 0) {
        code = "model_not_found";
        param = "model";
    }

    /* the SDKs would repeat a conflict, and a turn that has failed for good */

    if ((error->status == NGX_HTTP_CONFLICT
         || error->status == NGX_HTTP_BAD_GATEWAY)
        && ngx_atp_add_header(rq, "X-Should-Retry", &no) != NGX_OK)
    {
        rq->out.failed = NGX_ATP_BUF_NO_MEMORY;
    }

    ngx_atp_json_write(&rq->out, "{'error':{'message':%Q,'type':%q,'param':%q,"
                       "'code':%q}}", &refusal->message,
                       error->status == NGX_HTTP_BAD_REQUEST
                       ? "invalid_request_error" : error->type, param, code);
}


void
ngx_atp_openai_refuse(ngx_atp_request_t *rq, ngx_atp_openai_request_t *request,
    ngx_int_t rc)
{
    u_char  param[NGX_ATP_MAX_QUOTED_PARAM + 1];

    if (rc != NGX_DECLINED) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    (void) ngx_cpystrn(param, (u_char *) request->param, sizeof(param));

    ngx_atp_refuse_field(rq, NULL, (char *) param, "\"%s\" is refused. %s",
                         param, request->transcript->flaw);
}


void
ngx_atp_openai_refuse_failed(ngx_atp_request_t *rq, const ngx_str_t *code,
    const ngx_str_t *message)
{
    ngx_atp_error_t  error;

    error.status = NGX_HTTP_BAD_GATEWAY;
    error.type = "server_error";
    error.code = (char *) code->data;
    error.message = (char *) message->data;

    ngx_atp_refuse_as(rq, &error, NULL);
}


/*
 * The SDKs repeat a request with no Idempotency-Key, but count their tries.  A
 * repeat is then taken for the user's latest request with the same body, unless
 * that has had its answer.
 */

void
ngx_atp_openai_identify(ngx_atp_request_t *rq, ngx_atp_id_t *id,
    ngx_atp_handler_pt next)
{
    ngx_str_t                  *key, *tries;
    ngx_atp_openai_identity_t  *identity;

    if (ngx_atp_idempotency_key(rq, 0, &key) != NGX_OK) {
        return;
    }

    tries = ngx_atp_request_header(rq, "X-Stainless-Retry-Count");

    if (key == NULL && tries == NULL) {
        next(rq);
        return;
    }

    identity = ngx_palloc(rq->pool, sizeof(ngx_atp_openai_identity_t));

    if (identity == NULL
        || ngx_atp_openai_digest(rq, key, &identity->digest) != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    identity->id = id;
    identity->next = next;
    identity->data = rq->data;
    identity->rq = rq;
    identity->keyed = (key != NULL);

    rq->data = identity;

    ngx_atp_user_note_request(ngx_atp_then(rq, ngx_atp_openai_identified, 0),
                              &rq->user.id, &identity->digest, id,
                              key || !ngx_atp_text_is(tries, "0"));
}


static void
ngx_atp_openai_identified(ngx_atp_request_t *rq)
{
    ngx_str_t                   id;
    ngx_pool_cleanup_t         *cln;
    ngx_atp_openai_identity_t  *identity;

    identity = rq->data;
    rq->data = identity->data;

    id = ngx_atp_op_text(rq->op, 0);
    cln = ngx_pool_cleanup_add(rq->pool, 0);

    if (cln == NULL || id.len != identity->id->len) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    identity->first = ngx_atp_text_equal(&id, ngx_atp_id_str(identity->id));

    ngx_memcpy(identity->id->data, id.data, id.len);

    identity->noted = *identity->id;

    cln->handler = ngx_atp_openai_request_ended;
    cln->data = identity;

    identity->next(rq);
}


/*
 * No SDK repeats a request that has had a 200, so a later repeat is of another
 * request, whose first try did not get here.  A refusal has left nothing that
 * a repeat could join, and its chat is being deleted.
 */

static void
ngx_atp_openai_request_ended(void *data)
{
    ngx_flag_t                  answered, refused;
    ngx_http_request_t         *r;
    ngx_atp_openai_identity_t  *identity;

    identity = data;
    r = identity->rq->http;

    answered = r->header_sent && r->headers_out.status == NGX_HTTP_OK
               && !r->connection->error && !r->connection->timedout;

    refused = ngx_atp_chat_start_refused(identity->rq);

    if ((answered && !identity->keyed) || (refused && identity->first)) {
        ngx_atp_user_forget_request(&identity->rq->user.id, &identity->digest,
                                    &identity->noted);
    }
}


/*
 * Of the path, and of the key or else the body.  A request that fails leaves a
 * chat with no turn to conflict with, so a key goes with what shapes that chat.
 */

static ngx_int_t
ngx_atp_openai_digest(ngx_atp_request_t *rq, const ngx_str_t *key,
    ngx_atp_id_t *digest)
{
    ngx_int_t      rc;
    ngx_atp_buf_t  body;

    ngx_atp_buf_init(&body, rq->pool, NGX_ATP_MAX_REPLY);

    if (key) {
        ngx_atp_json_write(&body, "%J %J %b %V",
                           ngx_atp_json_get(rq->body, "model"),
                           ngx_atp_json_get(rq->body, "previous_response_id"),
                           ngx_atp_json_flag(rq->body, "store", 1), key);

    } else {
        ngx_atp_json_write(&body, "%J", rq->body);
    }

    rc = body.failed ? NGX_ERROR
                     : ngx_atp_id_derive(digest, "", &rq->http->uri, &body.str);

    ngx_atp_buf_reset(&body);

    return rc;
}


ngx_atp_admission_t *
ngx_atp_openai_admission(ngx_atp_request_t *rq,
    ngx_atp_openai_request_t *request, const ngx_atp_id_t *id)
{
    ngx_str_t            *key;
    ngx_atp_id_t          digest;
    ngx_atp_admission_t  *admission;

    admission = ngx_atp_request_admission(rq);
    if (admission == NULL) {
        return NULL;
    }

    key = ngx_atp_json_format(rq->pool, "request %V", ngx_atp_id_str(id));

    if (key == NULL
        || ngx_atp_openai_digest(rq, NULL, &digest) != NGX_OK
        || ngx_atp_text_copy(rq->pool, &admission->turn.fingerprint,
                             ngx_atp_id_str(&digest))
           != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NULL;
    }

    admission->turn.key = *key;
    admission->terms.request.max_tokens = request->max_tokens;

    return admission;
}


ngx_int_t
ngx_atp_openai_event_parse(ngx_atp_openai_event_t *event,
    const ngx_atp_entry_t *entry)
{
    event->pool = ngx_create_pool(2048, ngx_cycle->log);
    if (event->pool == NULL) {
        return NGX_ERROR;
    }

    event->data = ngx_atp_json_parse(event->pool, &entry->data,
                                     NGX_ATP_JSON_STORED, NULL);
    event->ext = NULL;

    if (entry->ext.len) {
        event->ext = ngx_atp_json_parse(event->pool, &entry->ext,
                                        NGX_ATP_JSON_STORED, NULL);
    }

    if (event->data == NULL || (entry->ext.len && event->ext == NULL)) {
        ngx_destroy_pool(event->pool);
        return NGX_ERROR;
    }

    return NGX_OK;
}
