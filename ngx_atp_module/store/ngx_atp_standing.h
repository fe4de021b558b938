
/*
 * Watching for the suspension of a user, or of the back end that acts for
 * the user.  Redis is asked every two seconds, since a message could be lost.
 *
 * A watch lives in its owner's pool, and ends with it.  The handler fires from
 * the event loop after each check, answered or not, and may destroy the pool.
 */


#ifndef _NGX_ATP_STANDING_H_INCLUDED_
#define _NGX_ATP_STANDING_H_INCLUDED_


#include "store/ngx_atp_store.h"


#define NGX_ATP_STANDING_INTERVAL  2000


typedef struct ngx_atp_standing_s  ngx_atp_standing_t;

typedef void (*ngx_atp_standing_handler_pt)(ngx_atp_standing_t *watch);

struct ngx_atp_standing_s {
    ngx_atp_standing_handler_pt   handler;
    void                         *data;

    /* checks count from 1; "suspended" is as of the latest answered one */
    ngx_flag_t                    suspended;
    ngx_uint_t                    answered;
    ngx_uint_t                    begun;
    ngx_uint_t                    wanted;

    ngx_atp_id_t                  user;
    ngx_atp_id_t                  backend;
    ngx_atp_op_t                 *op;
    ngx_event_t                   timer;
};


/* "backend" may be empty; the first check follows one interval; or NULL */
ngx_atp_standing_t *ngx_atp_standing_watch(ngx_pool_t *pool,
    const ngx_atp_id_t *user, const ngx_atp_id_t *backend,
    ngx_atp_standing_handler_pt handler, void *data);

/* has a check begin as soon as it can, and returns its number */
ngx_uint_t ngx_atp_standing_check(ngx_atp_standing_t *watch);

/* gives the next cursor, empty at the end, and then the ids of some chats */
void ngx_atp_standing_chats(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_str_t *cursor);


#endif /* _NGX_ATP_STANDING_H_INCLUDED_ */
