
/*
 * Reading the body and the ids of OpenAI's Responses API.  No I/O.
 */


#ifndef _NGX_ATP_RESPONSE_REQUEST_H_INCLUDED_
#define _NGX_ATP_RESPONSE_REQUEST_H_INCLUDED_


#include "api/command/ngx_atp_client_answer.h"
#include "api/openai/ngx_atp_openai_request.h"
#include "codec/ngx_atp_id.h"


typedef struct {
    ngx_atp_openai_request_t   common;

    ngx_str_t                 *previous;       /* these two may be NULL */
    ngx_str_t                 *conversation;
    ngx_flag_t                 background;
    ngx_flag_t                 store;

    /* of ngx_atp_client_answer_t; with any, the transcript has no message */
    ngx_array_t                answers;
} ngx_atp_response_request_t;


ngx_int_t ngx_atp_response_request_read(ngx_atp_response_request_t *request,
    ngx_pool_t *pool, const ngx_atp_json_t *body);

/* takes "_SEQ" off the id of a response or a question; 0 if it has none */
int64_t ngx_atp_response_id_start(ngx_str_t *id);

/* the chat that is named by a prefix and its ULID; else NGX_DECLINED */
ngx_int_t ngx_atp_response_id_chat(ngx_atp_id_t *chat, const char *prefix,
    const ngx_str_t *id);


#endif /* _NGX_ATP_RESPONSE_REQUEST_H_INCLUDED_ */
