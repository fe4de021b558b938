
/*
 * OpenAI's Responses API as a front end: its routes, and those for a response
 * that exists.
 */


#include "api/ngx_atp_request_store.h"
#include "api/openai/ngx_atp_responses.h"
#include "api/stream/ngx_atp_stream.h"
#include "turn/ngx_atp_inbox.h"


static void ngx_atp_responses_open(ngx_atp_request_t *rq,
    ngx_atp_handler_pt next);
static void ngx_atp_responses_get(ngx_atp_request_t *rq);
static void ngx_atp_responses_stream(ngx_atp_request_t *rq);
static void ngx_atp_responses_cancel(ngx_atp_request_t *rq);
static void ngx_atp_responses_cancel_pushed(ngx_atp_request_t *rq);
static void ngx_atp_responses_reply(ngx_atp_request_t *rq,
    ngx_atp_response_t *response);


const ngx_atp_route_t  ngx_atp_openai_response_routes[] = {

    { NGX_HTTP_POST, "/openai/v1/responses",
      NGX_ATP_ROUTE_JSON|NGX_ATP_ROUTE_SEND|NGX_ATP_ROUTE_READS
      |NGX_ATP_ROUTE_TURN,
      ngx_atp_responses_post, NULL },

    { NGX_HTTP_GET, "/openai/v1/responses/{id}",
      0, ngx_atp_responses_get, ngx_atp_responses_open },

    { NGX_HTTP_POST, "/openai/v1/responses/{id}/cancel",
      NGX_ATP_ROUTE_STOP|NGX_ATP_ROUTE_READS,
      ngx_atp_responses_cancel, ngx_atp_responses_open },

    { 0, NULL, 0, NULL, NULL }
};


const ngx_atp_frontend_t  ngx_atp_openai_responses_frontend = {
    ngx_string("/openai/v1/responses"),
    ngx_atp_response_frame,
    ngx_atp_openai_ping,
    ngx_atp_openai_error,
    ngx_atp_response_broken
};


static void
ngx_atp_responses_open(ngx_atp_request_t *rq, ngx_atp_handler_pt next)
{
    if (ngx_atp_request_state(rq, sizeof(ngx_atp_responding_t), NULL)) {
        ngx_atp_response_load_by_id(rq, rq->params[0], next);
    }
}


static void
ngx_atp_responses_get(ngx_atp_request_t *rq)
{
    ngx_atp_responding_t  *responding = rq->data;

    if (ngx_atp_request_flag(rq, "stream")) {
        ngx_atp_responses_stream(rq);
        return;
    }

    responding->stored.team = responding->team_name;

    ngx_atp_responses_reply(rq, &responding->stored);
}


static void
ngx_atp_responses_stream(ngx_atp_request_t *rq)
{
    ngx_int_t              last;
    ngx_str_t             *after;
    ngx_atp_response_t    *response;
    ngx_atp_responding_t  *responding;

    responding = rq->data;

    after = ngx_atp_request_arg(rq, "starting_after");
    last = after ? ngx_atoi(after->data, after->len) : 0;

    if (last == NGX_ERROR || last > NGX_MAX_INT32_VALUE) {
        ngx_atp_refuse_field(rq, NULL, "starting_after", "\"starting_after\" "
                             "must be the sequence number of an event.");
        return;
    }

    ngx_atp_buf_reset(&responding->stored.output);
    ngx_atp_buf_reset(&responding->stored.text);

    response = ngx_atp_response_create(rq, responding->stored.start);
    if (response == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    response->streamed = 1;
    response->skipped = after ? last + 1 : 0;

    ngx_atp_stream_turn(rq, response->start, response);
}


/* it names the turn, so that a later one in the same chat is not cancelled */

static void
ngx_atp_responses_cancel(ngx_atp_request_t *rq)
{
    ngx_atp_letter_t  letter = { 0 };

    letter.chat = rq->chat_id;
    letter.turn = rq->turn_id;
    letter.limit = NGX_ATP_MAX_INBOX;

    ngx_str_set(&letter.entry, "{\"kind\":\"cancel\"}");

    ngx_atp_inbox_push(ngx_atp_then(rq, ngx_atp_responses_cancel_pushed,
                                    ngx_atp_expect(IDLE)),
                       &letter);
}


static void
ngx_atp_responses_cancel_pushed(ngx_atp_request_t *rq)
{
    ngx_atp_response_t    *response;
    ngx_atp_responding_t  *responding;

    responding = rq->data;

    if (rq->op->status == NGX_ATP_STORE_OK) {
        ngx_atp_inbox_pushed(rq->op, &rq->chat_id);
    }

    response = &responding->stored;
    response->team = responding->team_name;

    /* the turn ends a moment later, or once a tool that is running has */

    if (rq->op->status == NGX_ATP_STORE_OK && response->end == 0) {
        response->status = "cancelled";
    }

    ngx_atp_responses_reply(rq, response);
}


static void
ngx_atp_responses_reply(ngx_atp_request_t *rq, ngx_atp_response_t *response)
{
    ngx_atp_response_write(&rq->out, response);
    ngx_atp_reply(rq, NGX_HTTP_OK);
}
