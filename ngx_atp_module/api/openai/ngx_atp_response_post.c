
/*
 * Making a response: a turn in a new chat, in a conversation or after an
 * earlier response; or the rest of a turn whose questions the request answers.
 */


#include "api/command/ngx_atp_delivery.h"
#include "api/ngx_atp_request_store.h"
#include "api/openai/ngx_atp_responses.h"
#include "api/stream/ngx_atp_stream.h"
#include "api/transcript/ngx_atp_chat_start.h"


/* the id of a request that needs no new chat */
#define NGX_ATP_REQUEST_PREFIX  "req_"

#define ngx_atp_responding_answers(responding)                                \
    ((ngx_atp_client_answer_t *) (responding)->request.answers.elts)


static void ngx_atp_response_open_conversation(ngx_atp_request_t *rq);
static void ngx_atp_response_conversation_read(ngx_atp_request_t *rq);
static void ngx_atp_response_check_team(ngx_atp_request_t *rq);
static void ngx_atp_response_previous_read(ngx_atp_request_t *rq);
static ngx_flag_t ngx_atp_response_all_answered(
    ngx_atp_responding_t *responding);
static ngx_flag_t ngx_atp_response_changes_team(
    ngx_atp_responding_t *responding);
static void ngx_atp_response_identify(ngx_atp_request_t *rq,
    ngx_flag_t new_chat);
static void ngx_atp_response_identified(ngx_atp_request_t *rq);
static void ngx_atp_response_deliver(ngx_atp_request_t *rq);
static void ngx_atp_response_delivered(ngx_atp_request_t *rq,
    ngx_atp_status_e status);
static void ngx_atp_response_started(ngx_atp_request_t *rq);
static void ngx_atp_response_admit(ngx_atp_request_t *rq);
static void ngx_atp_response_send(ngx_atp_request_t *rq, int64_t start);
static void ngx_atp_response_reply(ngx_atp_request_t *rq, void *reader);


void
ngx_atp_responses_post(ngx_atp_request_t *rq)
{
    ngx_int_t                    rc;
    ngx_atp_responding_t        *responding;
    ngx_atp_response_request_t  *request;

    responding = ngx_atp_request_state(rq, sizeof(ngx_atp_responding_t), NULL);
    if (responding == NULL) {
        return;
    }

    request = &responding->request;

    rc = ngx_atp_response_request_read(request, rq->pool, rq->body);

    if (rc != NGX_OK) {
        ngx_atp_openai_refuse(rq, &request->common, rc);

    } else if (request->previous) {
        ngx_atp_response_load_by_id(rq, *request->previous,
                                    ngx_atp_response_previous_read);

    } else if (request->conversation) {
        ngx_atp_response_open_conversation(rq);

    } else {
        ngx_atp_response_identify(rq, 1);
    }
}


static void
ngx_atp_response_open_conversation(ngx_atp_request_t *rq)
{
    ngx_str_t              id;
    ngx_atp_responding_t  *responding;

    responding = rq->data;

    if (ngx_atp_response_id_chat(&rq->chat_id, "conv_",
                                 responding->request.conversation)
        != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);
        return;
    }

    if (responding->request.answers.nelts) {
        id = ngx_atp_responding_answers(responding)->id;

        ngx_atp_response_load(rq, ngx_atp_response_id_start(&id),
                              ngx_atp_response_previous_read);
        return;
    }

    ngx_atp_chat_read(ngx_atp_then(rq, ngx_atp_response_conversation_read, 0),
                      &rq->user.id, &rq->chat_id);
}


static void
ngx_atp_response_conversation_read(ngx_atp_request_t *rq)
{
    ngx_atp_chat_t         chat;
    ngx_atp_responding_t  *responding;

    responding = rq->data;

    if (ngx_atp_chat_take(rq->op, rq->pool, &chat) != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    if (!ngx_atp_serves_chat(rq, &chat)) {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);
        return;
    }

    responding->team = chat.team;
    responding->unused = (chat.updated == chat.created);

    ngx_atp_response_name_team(rq, ngx_atp_response_check_team);
}


/* a conversation is made with no model, so its first response chooses */

static void
ngx_atp_response_check_team(ngx_atp_request_t *rq)
{
    ngx_atp_responding_t  *responding = rq->data;

    if (ngx_atp_response_changes_team(responding) && !responding->unused) {
        ngx_atp_refuse_field(rq, NULL, "model", "\"model\" must stay \"%V\" in "
                             "this conversation.", &responding->team_name);
        return;
    }

    ngx_atp_response_identify(rq, 0);
}


static void
ngx_atp_response_previous_read(ngx_atp_request_t *rq)
{
    ngx_atp_responding_t  *responding = rq->data;

    if (responding->stored.end == 0) {
        ngx_atp_refuse(rq, NGX_ATP_E_TURN_IN_PROGRESS, NULL);

    } else if (!ngx_atp_response_all_answered(responding)) {
        ngx_atp_refuse_field(rq, NULL, "input", "\"input\" must answer each "
                             "function call and approval of the previous "
                             "response, and no other.");

    } else if (responding->request.answers.nelts) {
        ngx_atp_response_identify(rq, 0);

    } else {
        ngx_atp_response_identify(rq, !responding->latest
                                  || !responding->request.store
                                  || ngx_atp_response_changes_team(responding));
    }
}


static ngx_flag_t
ngx_atp_response_all_answered(ngx_atp_responding_t *responding)
{
    ngx_str_t                *questions;
    ngx_uint_t                i, n, count;
    ngx_atp_client_answer_t  *answers;

    questions = responding->stored.questions.elts;
    answers = ngx_atp_responding_answers(responding);
    count = responding->request.answers.nelts;

    if (count != responding->stored.questions.nelts) {
        return 0;
    }

    for (i = 0; i < count; i++) {
        n = 0;

        while (n < count && !ngx_atp_text_equal(&questions[i], &answers[n].id))
        {
            n++;
        }

        if (n == count) {
            return 0;
        }
    }

    return 1;
}


static ngx_flag_t
ngx_atp_response_changes_team(ngx_atp_responding_t *responding)
{
    ngx_str_t  *wanted = responding->request.common.team;

    return wanted && !ngx_atp_text_equal(wanted, &responding->team_name)
           && !ngx_atp_text_equal(wanted, ngx_atp_id_str(&responding->team));
}


/* a repeat gets the first request's id, and so takes the same way */

static void
ngx_atp_response_identify(ngx_atp_request_t *rq, ngx_flag_t new_chat)
{
    ngx_atp_responding_t  *responding = rq->data;

    if (ngx_atp_chat_new_id(&responding->id) != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    if (!new_chat) {
        ngx_memcpy(responding->id.data, NGX_ATP_REQUEST_PREFIX,
                   sizeof(NGX_ATP_REQUEST_PREFIX) - 1);
    }

    responding->fresh_id = responding->id;

    ngx_atp_openai_identify(rq, &responding->id, ngx_atp_response_identified);
}


static void
ngx_atp_response_identified(ngx_atp_request_t *rq)
{
    ngx_flag_t                   new_chat, changes_team;
    ngx_atp_responding_t        *responding;
    ngx_atp_response_request_t  *request;

    responding = rq->data;
    request = &responding->request;

    if (request->answers.nelts) {
        ngx_atp_response_deliver(rq);
        return;
    }

    new_chat = ngx_strncmp(responding->id.data, NGX_ATP_REQUEST_PREFIX,
                           sizeof(NGX_ATP_REQUEST_PREFIX) - 1)
               != 0;

    changes_team = ngx_atp_response_changes_team(responding);

    if (changes_team) {
        responding->team_name = *request->common.team;
    }

    if (request->conversation && changes_team) {
        ngx_atp_chat_start(rq, request->common.team, NGX_ATP_CHAT_REASSIGNED,
                           ngx_atp_response_admit);

    } else if (request->conversation || (request->previous && !new_chat)) {
        ngx_atp_response_admit(rq);

    } else if (request->previous) {
        ngx_atp_response_branch(rq, ngx_atp_response_admit);

    } else if (new_chat) {
        rq->chat_id = responding->id;

        ngx_atp_chat_start(rq, request->common.team,
                           request->store ? NGX_ATP_CHAT_LISTED
                                          : NGX_ATP_CHAT_TEMPORARY,
                           ngx_atp_response_started);

    } else {
        ngx_atp_refuse(rq, NGX_ATP_E_IDEMPOTENCY_CONFLICT, NULL);
    }
}


static void
ngx_atp_response_deliver(ngx_atp_request_t *rq)
{
    ngx_atp_responding_t     *responding;
    ngx_atp_client_answer_t  *answer;

    responding = rq->data;

    if (responding->delivered == responding->request.answers.nelts) {
        rq->turn_id = responding->stored.turn;
        ngx_atp_response_send(rq, responding->stored.end + 1);
        return;
    }

    answer = ngx_atp_responding_answers(responding) + responding->delivered++;

    (void) ngx_atp_response_id_start(&answer->id);

    ngx_atp_deliver_answer(rq, answer, ngx_atp_response_delivered);
}


static void
ngx_atp_response_delivered(ngx_atp_request_t *rq, ngx_atp_status_e status)
{
    ngx_atp_responding_t  *responding = rq->data;

    /* a repeat finds its answers given, and perhaps the turn over */

    if (status == NGX_ATP_STORE_OK
        || !ngx_atp_id_equal(&responding->id, &responding->fresh_id))
    {
        ngx_atp_response_deliver(rq);
        return;
    }

    ngx_atp_refuse(rq, NGX_ATP_E_CONFLICT, "That response's calls and "
                   "approvals are no longer open.");
}


static void
ngx_atp_response_started(ngx_atp_request_t *rq)
{
    ngx_atp_responding_t  *responding = rq->data;

    responding->team = rq->chat->team;

    ngx_atp_response_name_team(rq, ngx_atp_response_admit);
}


static void
ngx_atp_response_admit(ngx_atp_request_t *rq)
{
    ngx_atp_admission_t         *admission;
    ngx_atp_responding_t        *responding;
    ngx_atp_response_request_t  *request;

    responding = rq->data;
    request = &responding->request;

    rq->turn_id.len = 0;

    admission = ngx_atp_openai_admission(rq, &request->common, &responding->id);
    if (admission == NULL) {
        return;
    }

    /* the protocol could take text back, but code that prints deltas cannot */

    admission->terms.request.retract = 0;
    admission->terms.request.stream = request->common.stream
                                      || request->background;
    admission->terms.request.interactive = request->store;
    admission->terms.request.no_forms = 1;
    admission->terms.request.adds_history = 1;

    ngx_atp_transcript_admit(rq, admission, request->common.transcript,
                             ngx_atp_response_send);
}


static void
ngx_atp_response_send(ngx_atp_request_t *rq, int64_t start)
{
    ngx_atp_response_t          *response;
    ngx_atp_response_request_t  *request;

    request = &((ngx_atp_responding_t *) rq->data)->request;

    response = ngx_atp_response_create(rq, start);
    if (response == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    response->streamed = request->common.stream;

    /* nobody could come back to a response that is not stored */

    response->cancels = response->unstored;

    if (ngx_atp_stream_cancel_on_close(rq, &response->cancels) != NGX_OK) {
        return;
    }

    if (response->streamed) {
        ngx_atp_stream_turn(rq, start, response);

    } else if (request->background) {
        response->status = "queued";
        ngx_atp_response_reply(rq, response);

    } else {
        ngx_atp_stream_collect(rq, start, response, ngx_atp_response_reply);
    }
}


static void
ngx_atp_response_reply(ngx_atp_request_t *rq, void *reader)
{
    ngx_atp_response_t  *response = reader;

    if (response->code.len) {
        ngx_atp_openai_refuse_failed(rq, &response->code, &response->message);
        return;
    }

    ngx_atp_response_write(&rq->out, response);
    ngx_atp_reply(rq, NGX_HTTP_OK);
}
