
/*
 * What a client says to a turn's question, in no protocol's form.
 */


#ifndef _NGX_ATP_CLIENT_ANSWER_H_INCLUDED_
#define _NGX_ATP_CLIENT_ANSWER_H_INCLUDED_


#include "codec/json/ngx_atp_json.h"


typedef enum {
    NGX_ATP_ANSWER_APPROVAL = 0,
    NGX_ATP_ANSWER_OUTPUT,           /* of a client tool */
    NGX_ATP_ANSWER_INPUT
} ngx_atp_client_answer_e;


typedef struct {
    ngx_atp_client_answer_e   kind;
    ngx_str_t                 id;        /* of the approval, call or request */
    ngx_flag_t                negative;  /* declined, or a tool's error */
    ngx_str_t                 text;      /* the output, or the reason */
    ngx_atp_json_t           *values;    /* for a form, or NULL */
} ngx_atp_client_answer_t;


#endif /* _NGX_ATP_CLIENT_ANSWER_H_INCLUDED_ */
