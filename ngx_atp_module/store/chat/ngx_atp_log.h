
/*
 * A chat's log of events.  Another user's chat is NGX_ATP_STORE_MISSING.
 */


#ifndef _NGX_ATP_LOG_H_INCLUDED_
#define _NGX_ATP_LOG_H_INCLUDED_


#include "store/ngx_atp_store.h"


/* the values of ngx_atp_log_read() */
enum {
    NGX_ATP_LOG_SEQ = 0,
    NGX_ATP_LOG_RUNNING,
    NGX_ATP_LOG_TEAM,
    NGX_ATP_LOG_ENTRIES,
    NGX_ATP_LOG_NEXT_SIZE         /* of the entry that did not fit, or 0 */
};


typedef struct {

    /* each value stands between line breaks; an empty list is no filter */
    ngx_str_t   keys;
    ngx_str_t   types;
    ngx_str_t   unwanted_types;
    ngx_flag_t  distinct;         /* one entry of each type is enough */

    int64_t     from;
    int64_t     until;

    /* where to go on, as the previous reply said; 0 for the end of the log */
    int64_t     before;
    int64_t     turn;

    int64_t     count;            /* of entries to give, about */
} ngx_atp_log_query_t;


/* the values of ngx_atp_log_heads() */
enum {
    NGX_ATP_HEADS_BEFORE = 0,     /* 0 once the search is done */
    NGX_ATP_HEADS_TURN,

    /* latest first: a seq, its turn's key id, and the entry without data */
    NGX_ATP_HEADS_FOUND
};


/*
 * The entries after "after", and up to "last" unless that is 0, as far as they
 * fit in "size" bytes.  That may be none of them.
 */
void ngx_atp_log_read(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, int64_t after, int64_t last, size_t size);

/* the same, from a primary that its replicas still follow */
void ngx_atp_log_read_surely(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, int64_t after, size_t size);

/* one step of a search; it may find nothing, and yet not be done */
void ngx_atp_log_heads(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_atp_log_query_t *query);

/* lets readers have what was held back until the replicas had it */
void ngx_atp_log_confirm(const ngx_atp_id_t *chat, int64_t seq);


#endif /* _NGX_ATP_LOG_H_INCLUDED_ */
