
/*
 * One request to OpenAI's Responses API, which is "rq->data" until it streams.
 * Each step here calls "next", or refuses the request.
 */


#ifndef _NGX_ATP_RESPONSES_H_INCLUDED_
#define _NGX_ATP_RESPONSES_H_INCLUDED_


#include "api/openai/ngx_atp_response_fold.h"
#include "api/openai/ngx_atp_response_request.h"
#include "store/chat/ngx_atp_forks.h"


typedef struct {
    ngx_atp_response_request_t   request;
    ngx_atp_handler_pt           next;

    /* a stored response, as far as the log has it, and its chat */
    ngx_atp_response_t           stored;
    int64_t                      cursor;
    size_t                       batch;
    ngx_flag_t                   latest;     /* nothing follows it */
    ngx_flag_t                   unused;     /* a conversation with no turn */
    ngx_atp_id_t                 team;
    ngx_str_t                    team_name;

    /* the id of its new chat, if it needs one; a repeat has the same */
    ngx_atp_id_t                 id;
    ngx_atp_id_t                 fresh_id;
    ngx_uint_t                   delivered;  /* answers */

    ngx_atp_fork_t               fork;
    ngx_array_t                  lenders;
} ngx_atp_responding_t;


/* reads "stored" from "rq->chat_id", and sets "team" and "rq->turn_id" */
void ngx_atp_response_load(ngx_atp_request_t *rq, int64_t start,
    ngx_atp_handler_pt next);

/* the same for the response with that id */
void ngx_atp_response_load_by_id(ngx_atp_request_t *rq, ngx_str_t id,
    ngx_atp_handler_pt next);

/* sets "team_name" from "team" */
void ngx_atp_response_name_team(ngx_atp_request_t *rq, ngx_atp_handler_pt next);

/* makes the chat "id" for that team, with the history up to "stored" */
void ngx_atp_response_branch(ngx_atp_request_t *rq, ngx_atp_handler_pt next);

/* the response of "rq->turn_id" from "start" on, in the request's pool */
ngx_atp_response_t *ngx_atp_response_create(ngx_atp_request_t *rq,
    int64_t start);

void ngx_atp_responses_post(ngx_atp_request_t *rq);


#endif /* _NGX_ATP_RESPONSES_H_INCLUDED_ */
