
/*
 * One request to an OAuth token endpoint, or to a service like one.
 *
 * The caller owns the request and its pool, which holds all that comes of it.
 * Destroying the pool cancels the request.  After ngx_atp_token_request_start()
 * has returned NGX_OK, the handler fires once, from the event loop, and may do
 * anything.
 */


#ifndef _NGX_ATP_TOKEN_REQUEST_H_INCLUDED_
#define _NGX_ATP_TOKEN_REQUEST_H_INCLUDED_


#include "codec/json/ngx_atp_json.h"
#include "net/http/ngx_atp_http.h"


/* where a client's secret goes */

typedef enum {
    NGX_ATP_CLIENT_BASIC = 0,
    NGX_ATP_CLIENT_POST
} ngx_atp_client_method_e;


typedef struct ngx_atp_token_request_s  ngx_atp_token_request_t;

struct ngx_atp_token_request_s {

    /* the caller may change "log", "caller", "method", "path" and "take" */
    ngx_atp_http_t     http;

    ngx_atp_buf_t      body;            /* a form, unless a header says not */
    ngx_flag_t         any_answer;      /* a 2xx needs no "access_token" */

    void             (*handler)(ngx_atp_token_request_t *request);
    void              *data;

    /* for the error log, with nothing secret; empty after a success */
    ngx_str_t          failure;
    ngx_flag_t         transient;       /* asking again may help */
    ngx_str_t          error;           /* such as "invalid_grant"; or empty */

    ngx_str_t          access_token;    /* fit for a header */
    ngx_str_t          refresh_token;   /* or empty */
    ngx_str_t          scope;           /* or empty */
    time_t             expires_in;      /* 0: not said */

    ngx_atp_buf_t      content;
    ngx_atp_json_t    *json;            /* or NULL */
};


/*
 * Makes it a POST.  These four fail silently, and leave it to
 * ngx_atp_token_request_start() to say so.
 */
void ngx_atp_token_request_init(ngx_atp_token_request_t *request,
    ngx_pool_t *pool, ngx_atp_endpoint_t *endpoint);

/* an empty value is left out */
void ngx_atp_token_request_field(ngx_atp_token_request_t *request,
    const char *name, const ngx_str_t *value);

/* a client with an empty secret only names itself */
void ngx_atp_token_request_client(ngx_atp_token_request_t *request,
    const ngx_str_t *id, const ngx_str_t *secret,
    ngx_atp_client_method_e method);

/* the value is not copied; NULL counts as a failure */
void ngx_atp_token_request_header(ngx_atp_token_request_t *request,
    const char *name, const ngx_str_t *value);

ngx_int_t ngx_atp_token_request_start(ngx_atp_token_request_t *request);

/* the text after a tag such as "<Code>" in an answer in XML; or empty */
ngx_str_t ngx_atp_token_request_element(ngx_atp_token_request_t *request,
    const char *tag);

/* whether it is not empty, and all printable ASCII without a space */
ngx_flag_t ngx_atp_token_valid(const ngx_str_t *token);

/* appends it as a form or a query has it */
void ngx_atp_token_escape(ngx_atp_buf_t *out, const ngx_str_t *text);


#endif /* _NGX_ATP_TOKEN_REQUEST_H_INCLUDED_ */
