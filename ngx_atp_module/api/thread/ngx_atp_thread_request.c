
#include "api/thread/ngx_atp_thread_request.h"
#include "api/command/ngx_atp_delivery.h"
#include "api/load/ngx_atp_room.h"
#include "api/ngx_atp_frontend.h"
#include "api/ngx_atp_request_store.h"
#include "api/stream/ngx_atp_stream.h"
#include "api/transcript/ngx_atp_chat_start.h"
#include "api/transcript/ngx_atp_transcript_admission.h"
#include "store/ngx_atp_threads.h"


/* how many of the user's latest messages are looked for among the turns */
#define NGX_ATP_MATCHED_MESSAGES  32

/* the account is told of a narrator's memory in steps of this size */
#define NGX_ATP_NARRATOR_STEP     (16 * 1024)


typedef struct {
    ngx_atp_request_t   *rq;
    ngx_atp_thread_t    *thread;      /* NULL unless it is a post */
    ngx_atp_narrator_t  *narrator;
    ngx_uint_t           options;

    ngx_atp_id_t         name;
    ngx_atp_id_t         gone;        /* the chat that it stood for */
    ngx_atp_buf_t        names;
    ngx_atp_buf_t        fingerprint;

    int64_t              count;       /* of the client's turns */
    int64_t              seq;
    ngx_atp_id_t         replaces;
    ngx_flag_t           adds_history;
    ngx_flag_t           sure;        /* the replicas agree with the match */

    ngx_flag_t           cancels;     /* when the request is freed */
    size_t               counted;
} ngx_atp_thread_request_t;


static void ngx_atp_thread_cancel(ngx_atp_request_t *rq);
static void ngx_atp_thread_stopped(ngx_atp_request_t *rq,
    ngx_atp_status_e status);
static ngx_atp_thread_request_t *ngx_atp_thread_begin(ngx_atp_request_t *rq,
    const ngx_str_t *name);
static ngx_int_t ngx_atp_thread_name_messages(ngx_atp_thread_request_t *tr);
static void ngx_atp_thread_named(ngx_atp_request_t *rq);
static void ngx_atp_thread_unknown(ngx_atp_request_t *rq);
static void ngx_atp_thread_chat_made(ngx_atp_request_t *rq);
static void ngx_atp_thread_bound(ngx_atp_request_t *rq);
static void ngx_atp_thread_matched(ngx_atp_request_t *rq);
static void ngx_atp_thread_rejoin(ngx_atp_request_t *rq,
    const ngx_atp_id_t *turn);
static void ngx_atp_thread_answered(ngx_atp_request_t *rq,
    ngx_atp_status_e status);
static void ngx_atp_thread_branch(ngx_atp_request_t *rq, ngx_flag_t known);
static void ngx_atp_thread_admit(ngx_atp_request_t *rq);
static void ngx_atp_thread_admitted(ngx_atp_request_t *rq, int64_t seq);
static void ngx_atp_thread_follow(ngx_atp_request_t *rq);


void
ngx_atp_thread_reject(ngx_atp_request_t *rq, ngx_atp_thread_t *thread,
    ngx_int_t rc)
{
    if (rc == NGX_DECLINED) {
        ngx_atp_refuse_field(rq, NULL, thread->field, "\"%s\": %s",
                             thread->field, thread->transcript->flaw);

    } else {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
    }
}


void
ngx_atp_thread_post(ngx_atp_request_t *rq, ngx_atp_thread_t *thread,
    ngx_atp_narrator_t *narrator, ngx_uint_t options)
{
    ngx_atp_thread_request_t  *tr;

    tr = ngx_atp_thread_begin(rq, &thread->name);
    if (tr == NULL) {
        return;
    }

    tr->thread = thread;
    tr->narrator = narrator;
    tr->options = options;

    if (narrator == NULL || ngx_atp_thread_name_messages(tr) != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    ngx_atp_thread_look_up(ngx_atp_then(rq, ngx_atp_thread_named, 0),
                           &rq->user.id, &tr->name);
}


void
ngx_atp_thread_resume(ngx_atp_request_t *rq, const ngx_str_t *name,
    ngx_atp_narrator_t *narrator)
{
    ngx_atp_thread_request_t  *tr;

    if (narrator == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    tr = ngx_atp_thread_begin(rq, name);

    if (tr) {
        tr->narrator = narrator;

        ngx_atp_thread_look_up(ngx_atp_then(rq, ngx_atp_thread_named, 0),
                               &rq->user.id, &tr->name);
    }
}


void
ngx_atp_thread_stop(ngx_atp_request_t *rq, const ngx_str_t *name)
{
    ngx_atp_thread_request_t  *tr;

    tr = ngx_atp_thread_begin(rq, name);

    if (tr) {
        ngx_atp_thread_look_up(ngx_atp_then(rq, ngx_atp_thread_cancel, 0),
                               &rq->user.id, &tr->name);
    }
}


static void
ngx_atp_thread_cancel(ngx_atp_request_t *rq)
{
    if (ngx_atp_id_parse(&rq->chat_id, "cht_", ngx_atp_op_value(rq->op, 0))
        == NGX_OK)
    {
        ngx_atp_deliver_cancel(rq, ngx_atp_thread_stopped);

    } else {
        ngx_atp_reply(rq, NGX_HTTP_NO_CONTENT);
    }
}


static void
ngx_atp_thread_stopped(ngx_atp_request_t *rq, ngx_atp_status_e status)
{
    ngx_atp_reply(rq, NGX_HTTP_NO_CONTENT);
}


/* after NULL, the request has been refused */

static ngx_atp_thread_request_t *
ngx_atp_thread_begin(ngx_atp_request_t *rq, const ngx_str_t *name)
{
    ngx_str_t                 *scope;
    ngx_atp_thread_request_t  *tr;

    tr = ngx_atp_request_state(rq, sizeof(ngx_atp_thread_request_t), NULL);
    if (tr == NULL) {
        return NULL;
    }

    tr->rq = rq;

    scope = ngx_atp_json_format(rq->pool, "%V%V", &rq->frontend->prefix,
                                &rq->params[0]);

    if (scope == NULL
        || ngx_atp_id_derive(&tr->name, "thr_", scope, name) != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NULL;
    }

    return tr;
}


/* a client's ids may be any text, so digests stand for them */

static ngx_int_t
ngx_atp_thread_name_messages(ngx_atp_thread_request_t *tr)
{
    ngx_str_t         *id;
    ngx_uint_t         i, count;
    ngx_atp_id_t       digest;
    ngx_atp_buf_t      last;
    ngx_atp_thread_t  *thread;

    thread = tr->thread;
    count = ngx_min(thread->users.nelts, NGX_ATP_MATCHED_MESSAGES);

    ngx_atp_buf_init(&tr->names, tr->rq->pool, NGX_ATP_MAX_JSON_BODY);
    ngx_atp_buf_init(&tr->fingerprint, tr->rq->pool, NGX_ATP_MAX_JSON_BODY);

    for (i = 0; i < count; i++) {
        id = ngx_atp_json_text(ngx_atp_thread_user_message(thread, i), "id");

        if (ngx_atp_id_derive(&digest, "", ngx_atp_id_str(&tr->name), id)
            != NGX_OK)
        {
            return NGX_ERROR;
        }

        ngx_atp_buf_append(&tr->names, digest.data, digest.len);
    }

    if (count == 0 || tr->names.failed) {
        return count ? NGX_ERROR : NGX_OK;
    }

    ngx_atp_buf_init(&last, tr->rq->pool, NGX_ATP_MAX_REPLY);
    ngx_atp_json_write(&last, "%J", ngx_atp_thread_user_message(thread, 0));

    if (last.failed
        || ngx_atp_id_derive(&digest, "", &thread->run, &last.str) != NGX_OK)
    {
        return NGX_ERROR;
    }

    ngx_atp_buf_reset(&last);

    ngx_atp_buf_append(&tr->fingerprint, tr->names.str.data, NGX_ATP_ULID_LEN);
    ngx_atp_buf_append(&tr->fingerprint, digest.data, digest.len);

    id = ngx_atp_json_text(*(ngx_atp_json_t **) thread->users.elts, "id");

    if (ngx_atp_id_derive(&digest, "", ngx_atp_id_str(&tr->name), id) != NGX_OK)
    {
        return NGX_ERROR;
    }

    ngx_atp_buf_append(&tr->fingerprint, digest.data, digest.len);

    return tr->fingerprint.failed ? NGX_ERROR : NGX_OK;
}


static void
ngx_atp_thread_named(ngx_atp_request_t *rq)
{
    ngx_atp_thread_request_t  *tr = rq->data;

    if (ngx_atp_id_parse(&rq->chat_id, "cht_", ngx_atp_op_value(rq->op, 0))
        != NGX_OK)
    {
        ngx_atp_thread_unknown(rq);
        return;
    }

    ngx_atp_thread_match(ngx_atp_then(rq, ngx_atp_thread_matched,
                                      ngx_atp_expect(MISSING)),
                         &rq->user.id, &rq->chat_id, &tr->names.str, 0);
}


static void
ngx_atp_thread_unknown(ngx_atp_request_t *rq)
{
    ngx_int_t                  rc;
    ngx_atp_thread_request_t  *tr = rq->data;

    tr->gone = rq->chat_id;
    rq->chat_id.len = 0;

    if (tr->thread == NULL) {
        ngx_atp_reply(rq, NGX_HTTP_NO_CONTENT);
        return;
    }

    rc = ngx_atp_thread_transcribe(tr->thread, 0);

    if (rc != NGX_OK) {
        ngx_atp_thread_reject(rq, tr->thread, rc);
        return;
    }

    ngx_atp_chat_start(rq, &rq->params[0], NGX_ATP_CHAT_LISTED,
                       ngx_atp_thread_chat_made);
}


static void
ngx_atp_thread_chat_made(ngx_atp_request_t *rq)
{
    ngx_atp_thread_request_t  *tr = rq->data;

    ngx_atp_thread_bind(ngx_atp_then(rq, ngx_atp_thread_bound, 0), &rq->user.id,
                        &tr->name, &rq->chat_id, &tr->gone);
}


/* of two first requests at once, both go on in the chat that got the name */

static void
ngx_atp_thread_bound(ngx_atp_request_t *rq)
{
    (void) ngx_atp_id_parse(&rq->chat_id, "cht_", ngx_atp_op_value(rq->op, 0));

    ngx_atp_thread_admit(rq);
}


static void
ngx_atp_thread_matched(ngx_atp_request_t *rq)
{
    ngx_flag_t                 known, repeated;
    ngx_atp_id_t               turn;
    ngx_atp_thread_t          *thread;
    ngx_atp_thread_request_t  *tr;

    tr = rq->data;
    thread = tr->thread;

    if (rq->op->status == NGX_ATP_STORE_MISSING) {
        ngx_atp_thread_unknown(rq);
        return;
    }

    if (ngx_atp_check_served(rq, NGX_ATP_MATCH_TEAM) != NGX_OK) {
        return;
    }

    if (thread == NULL && !ngx_atp_op_number(rq->op, NGX_ATP_MATCH_RUNNING)) {
        ngx_atp_reply(rq, NGX_HTTP_NO_CONTENT);
        return;
    }

    known = ngx_atp_id_parse(&turn, "cmpl_",
                             ngx_atp_op_value(rq->op, NGX_ATP_MATCH_TURN))
            == NGX_OK;

    if (thread == NULL || (known && thread->goes_on)) {
        ngx_atp_thread_rejoin(rq, &turn);
        return;
    }

    repeated = known && !thread->anew && tr->fingerprint.str.len
               && ngx_atp_text_equal(&tr->fingerprint.str,
                          ngx_atp_op_value(rq->op, NGX_ATP_MATCH_FINGERPRINT));

    if (!repeated) {
        ngx_atp_thread_branch(rq, known);
        return;
    }

    if (tr->sure || ngx_atp_main_conf->redis->replicas == 0) {
        ngx_atp_thread_rejoin(rq, &turn);
        return;
    }

    /* after a 503, a failover can still take the first try back */

    tr->sure = 1;

    ngx_atp_thread_match(ngx_atp_then(rq, ngx_atp_thread_matched,
                                      ngx_atp_expect(MISSING)),
                         &rq->user.id, &rq->chat_id, &tr->names.str, 1);
}


static void
ngx_atp_thread_rejoin(ngx_atp_request_t *rq, const ngx_atp_id_t *turn)
{
    ngx_atp_narrator_t        *narrator;
    ngx_atp_thread_request_t  *tr;

    tr = rq->data;
    tr->seq = ngx_atp_op_number(rq->op, NGX_ATP_MATCH_SEQ);

    narrator = tr->narrator;
    narrator->turn = *turn;
    narrator->over = !ngx_atp_op_number(rq->op, NGX_ATP_MATCH_RUNNING);

    if (ngx_atp_text_copy(rq->pool, &narrator->closed,
                          ngx_atp_op_value(rq->op, NGX_ATP_MATCH_CLOSED))
        != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    if (tr->thread) {
        narrator->anchor = tr->thread->anchor;
    }

    if (tr->thread && tr->thread->answer.id.len && !narrator->over) {
        ngx_atp_deliver_answer(rq, &tr->thread->answer,
                               ngx_atp_thread_answered);

    } else {
        ngx_atp_thread_follow(rq);
    }
}


/* a late or repeated answer changes nothing, and the turn shows what stands */

static void
ngx_atp_thread_answered(ngx_atp_request_t *rq, ngx_atp_status_e status)
{
    ngx_atp_thread_follow(rq);
}


/*
 * The new turn follows the latest message that has a turn.  The client has
 * discarded its turns after that one.  The user's messages in between were
 * refused, but the person still sees them, so the model gets them too.
 */

static void
ngx_atp_thread_branch(ngx_atp_request_t *rq, ngx_flag_t known)
{
    ngx_int_t                  rc;
    ngx_uint_t                 parent, first;
    ngx_atp_thread_request_t  *tr;

    tr = rq->data;
    parent = ngx_atp_op_number(rq->op, NGX_ATP_MATCH_PARENT);

    tr->count = ngx_atp_op_number(rq->op, NGX_ATP_MATCH_COUNT);
    tr->adds_history = (parent != 0);

    first = (known && !parent) ? NGX_ATP_MATCH_TURN : NGX_ATP_MATCH_AFTER;

    /* the message that began a seeded history has no turn, but precedes all */

    if (parent || known || tr->thread->whole
        || (tr->thread->anew && ngx_atp_op_number(rq->op, NGX_ATP_MATCH_FIRST)))
    {
        (void) ngx_atp_id_parse(&tr->replaces, "cmpl_",
                                ngx_atp_op_value(rq->op, first));
    }

    rc = ngx_atp_thread_transcribe(tr->thread, parent);

    if (rc == NGX_OK) {
        ngx_atp_thread_admit(rq);

    } else {
        ngx_atp_thread_reject(rq, tr->thread, rc);
    }
}


static void
ngx_atp_thread_admit(ngx_atp_request_t *rq)
{
    ngx_str_t                 *key;
    ngx_atp_admission_t       *admission;
    ngx_atp_thread_request_t  *tr;

    tr = rq->data;

    key = ngx_atp_json_format(rq->pool, NGX_ATP_THREAD_KEY, tr->count + 1);
    if (key == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    admission = ngx_atp_request_admission(rq);
    if (admission == NULL) {
        return;
    }

    admission->turn.key = *key;
    admission->turn.fingerprint = tr->fingerprint.str;
    admission->turn.replaces = tr->replaces;
    admission->turn.if_busy = NGX_ATP_IF_BUSY_INTERRUPT;

    admission->terms.request.adds_history = tr->adds_history;
    admission->terms.request.retract =
                                   (tr->options & NGX_ATP_THREAD_RETRACTS) != 0;

    ngx_atp_transcript_admit(rq, admission, tr->thread->transcript,
                             ngx_atp_thread_admitted);
}


static void
ngx_atp_thread_admitted(ngx_atp_request_t *rq, int64_t seq)
{
    ngx_atp_thread_request_t  *tr = rq->data;

    tr->seq = seq;
    tr->narrator->turn = rq->turn_id;

    ngx_atp_thread_follow(rq);
}


static void
ngx_atp_thread_follow(ngx_atp_request_t *rq)
{
    ngx_atp_thread_request_t  *tr = rq->data;

    tr->narrator->chat = rq->chat_id;
    rq->turn_id = tr->narrator->turn;

    if (tr->options & NGX_ATP_THREAD_CLOSE_CANCELS) {

        if (ngx_atp_stream_cancel_on_close(rq, &tr->cancels) != NGX_OK) {
            return;
        }

        tr->cancels = !tr->narrator->over;
    }

    ngx_atp_stream_turn(rq, tr->seq, tr);
}


ngx_int_t
ngx_atp_thread_frame(ngx_atp_buf_t *out, const ngx_atp_id_t *chat, int64_t seq,
    const ngx_atp_entry_t *entry, void *reader)
{
    ngx_int_t                  rc;
    ngx_atp_thread_request_t  *tr = reader;

    rc = ngx_atp_narrator_tell(tr->narrator, out, seq, entry);

    if (rc == NGX_DONE) {
        tr->cancels = 0;
    }

    if (tr->narrator->kept > tr->counted + NGX_ATP_NARRATOR_STEP) {
        tr->counted = tr->narrator->kept;

        /* a buffer grows by doubling */
        ngx_atp_room_set_body(tr->rq, tr->rq->body_size + 2 * tr->counted);
    }

    return rc;
}


void
ngx_atp_thread_ping(ngx_atp_buf_t *out, const ngx_atp_id_t *chat)
{
    ngx_atp_json_write(out, ": ping\n\n");
}


/* the client has not left, and may come back for the rest */

void
ngx_atp_thread_broken(ngx_atp_buf_t *out, void *reader)
{
    ngx_atp_thread_request_t  *tr = reader;

    tr->cancels = 0;

    ngx_atp_narrator_break_off(tr->narrator, out);
}
