
/*
 * A response of OpenAI's Responses API is a run of one turn's events.  It ends
 * with the turn, or with questions for the client, whose answers start the
 * next.  Its id names the chat and its first event, so nothing else is stored,
 * and every reader gives an event the same numbers.  No I/O.
 */


#ifndef _NGX_ATP_RESPONSE_FOLD_H_INCLUDED_
#define _NGX_ATP_RESPONSE_FOLD_H_INCLUDED_


#include "api/openai/ngx_atp_openai.h"


typedef struct {

    /* the caller sets these in a zeroed one, and then calls "begin" */
    ngx_pool_t            *pool;
    ngx_atp_id_t           chat;
    ngx_atp_id_t           turn;
    int64_t                start;       /* the seq of its first event */
    ngx_str_t              team;
    const ngx_atp_json_t  *request;     /* to echo; or NULL */
    ngx_flag_t             unstored;    /* its id leads nowhere */
    ngx_flag_t             streamed;
    int64_t                skipped;     /* the client has so many events */

    ngx_str_t             *key;         /* its id without the prefix */
    int64_t                sequence;
    ngx_atp_buf_t          output;      /* the finished items */
    ngx_uint_t             nitems;
    const struct ngx_atp_passage_kind_s  *open;
    ngx_atp_buf_t          text;        /* of the open item, escaped */

    int64_t                input_tokens;
    int64_t                output_tokens;

    const char            *status;
    const char            *shortfall;   /* why it is incomplete */
    ngx_str_t              code;        /* these two after a failure */
    ngx_str_t              message;
    ngx_array_t            questions;   /* of ngx_str_t: the client's ids */

    int64_t                end;         /* the seq of its last event; or 0 */
    ngx_flag_t             cancels;     /* its turn, when the request is over */
} ngx_atp_response_t;


ngx_int_t ngx_atp_response_begin(ngx_atp_response_t *response);

/* these two are a front end's */
ngx_int_t ngx_atp_response_frame(ngx_atp_buf_t *out, const ngx_atp_id_t *chat,
    int64_t seq, const ngx_atp_entry_t *entry, void *reader);
void ngx_atp_response_broken(ngx_atp_buf_t *out, void *reader);

/* appends the object as it is now */
void ngx_atp_response_write(ngx_atp_buf_t *out, ngx_atp_response_t *response);


#endif /* _NGX_ATP_RESPONSE_FOLD_H_INCLUDED_ */
