
/*
 * Gets a user's token for one request to a source: reads the connection, has
 * it refreshed if that is due, and waits for whichever worker does so.  Nothing
 * is cached, so a disconnection counts at once, on every node.
 *
 * An access has a pool of its own, and its owner closes it.  The handler fires
 * once, from the event loop.
 */


#ifndef _NGX_ATP_OAUTH_ACCESS_H_INCLUDED_
#define _NGX_ATP_OAUTH_ACCESS_H_INCLUDED_


#include "tool/oauth/ngx_atp_oauth_connection.h"


typedef struct ngx_atp_oauth_access_s  ngx_atp_oauth_access_t;

typedef void (*ngx_atp_oauth_access_pt)(ngx_atp_oauth_access_t *access);


struct ngx_atp_oauth_access_s {
    ngx_atp_oauth_access_pt      handler;
    void                        *data;

    /* the owner may set these after the start */
    ngx_str_t                    refused;      /* a token; it must last */
    ngx_flag_t                   as_it_is;     /* nothing is refreshed */

    /* for the handler */
    const char                  *failure;      /* for the error log; or NULL */
    ngx_atp_oauth_connection_t   connection;   /* zeroed if there is none */

    ngx_pool_t                  *pool;
    ngx_atp_oauth_t             *oauth;
    ngx_atp_id_t                 user;
    ngx_atp_op_t                *op;
    ngx_str_t                    stale;        /* as it is sealed */
    ngx_event_t                  timer;
    ngx_msec_t                   pause;
    ngx_msec_t                   started;
};


ngx_atp_oauth_access_t *ngx_atp_oauth_access_start(ngx_atp_oauth_t *oauth,
    const ngx_str_t *user_id, ngx_atp_oauth_access_pt handler, void *data);

/* takes NULL too */
void ngx_atp_oauth_access_close(ngx_atp_oauth_access_t *access);


#endif /* _NGX_ATP_OAUTH_ACCESS_H_INCLUDED_ */
