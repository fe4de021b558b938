
/*
 * What a server says in WWW-Authenticate when it wants a bearer token, and
 * lists of scopes.  There is no I/O here.  A challenge is a value: it holds
 * its own bytes and may be copied.
 */


#ifndef _NGX_ATP_CHALLENGE_H_INCLUDED_
#define _NGX_ATP_CHALLENGE_H_INCLUDED_


#include "codec/ngx_atp_text.h"


#define NGX_ATP_MAX_SCOPE  4096


/* a value that is longer than this is taken to be absent */

typedef struct {
    size_t                     len;
    u_char                     data[1024];
} ngx_atp_challenge_value_t;


typedef struct {
    ngx_atp_challenge_value_t  scope;
    ngx_atp_challenge_value_t  metadata;      /* "resource_metadata" */
    ngx_flag_t                 step_up;       /* "insufficient_scope" */
} ngx_atp_challenge_t;


/* an ngx_str_t * for a value, good until the end of the enclosing block */
#define ngx_atp_challenge_str(value)                                          \
    (&(ngx_str_t) { (value)->len, (u_char *) (value)->data })


/* takes the parameters of the scheme Bearer, among any others */
void ngx_atp_challenge_read(ngx_atp_challenge_t *challenge,
    const ngx_str_t *header);

/* appends those of the space-separated scopes that "all" lacks */
void ngx_atp_scope_add(ngx_atp_buf_t *all, const ngx_str_t *scopes);


#endif /* _NGX_ATP_CHALLENGE_H_INCLUDED_ */
