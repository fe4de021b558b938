
/*
 * Reading the bodies of OpenAI's API.  No I/O: all belongs to the pool or
 * points into the body.  After NGX_DECLINED, the transcript's "flaw" is a
 * sentence for the client about "param".
 */


#ifndef _NGX_ATP_OPENAI_REQUEST_H_INCLUDED_
#define _NGX_ATP_OPENAI_REQUEST_H_INCLUDED_


#include "api/transcript/ngx_atp_transcript.h"


typedef struct {
    ngx_pool_t            *pool;
    const ngx_atp_json_t  *body;
    ngx_atp_transcript_t  *transcript;

    ngx_str_t             *team;
    ngx_flag_t             stream;
    int64_t                max_tokens;    /* or 0 */

    const char            *param;
} ngx_atp_openai_request_t;


/* a table of parameters ends with a zeroed one; any of them may be null */

typedef struct {
    const char            *name;
    ngx_uint_t             types;

    /*
     * If set, the parameter cannot be honoured.  It must then be empty, or
     * have this value, which changes nothing.
     */
    const char            *neutral;
} ngx_atp_openai_param_t;


/* checks the parameters, and reads those that all requests have */
ngx_int_t ngx_atp_openai_request_begin(ngx_atp_openai_request_t *request,
    ngx_pool_t *pool, const ngx_atp_json_t *body,
    const ngx_atp_openai_param_t *params);

ngx_int_t ngx_atp_openai_read_max_tokens(ngx_atp_openai_request_t *request,
    const char *param);

/* each function is a tool's member "holder", or for NULL the tool itself */
ngx_int_t ngx_atp_openai_read_tools(ngx_atp_openai_request_t *request,
    const char *holder);

/* a message of any role but "tool" */
ngx_int_t ngx_atp_openai_read_message(ngx_atp_openai_request_t *request,
    const ngx_atp_json_t *message);

/* "content" is a string, or parts that are all text */
ngx_int_t ngx_atp_openai_read_text(ngx_atp_openai_request_t *request,
    const ngx_atp_json_t *content, ngx_str_t *text);

/* returns NGX_DECLINED */
ngx_int_t ngx_atp_openai_flaw(ngx_atp_openai_request_t *request,
    const char *flaw);

ngx_int_t ngx_atp_openai_read_completion(ngx_atp_openai_request_t *request,
    ngx_pool_t *pool, const ngx_atp_json_t *body);


#endif /* _NGX_ATP_OPENAI_REQUEST_H_INCLUDED_ */
