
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
    NGX_ATP_LOG_NEXT_SIZE         /* of what did not fit, or 0 */
};

/* and the entries that it gives, a line each */
#define ngx_atp_log_entries(op)  ((op)->decoded)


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

    /* pieces of the log, latest first; each has the values below */
    NGX_ATP_HEADS_FOUND
};

enum {
    NGX_ATP_PIECE_FIRST = 0,
    NGX_ATP_PIECE_LAST,
    NGX_ATP_PIECE_KEY,            /* the id of its turn's key */
    NGX_ATP_PIECE_PACKED,
    NGX_ATP_PIECE_TEXT,
    NGX_ATP_PIECE_VALUES
};


/*
 * The next entries after "after", and up to "last" unless that is 0, in at
 * most "size" bytes.  That may be none of them, and need not be all that fit.
 */
void ngx_atp_log_read(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, int64_t after, int64_t last, size_t size);

/* the same, but deltas may stay merged: see ngx_atp_pack_count() */
void ngx_atp_log_read_merged(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, int64_t after, int64_t last, size_t size);

/* as ngx_atp_log_read(), from a primary that its replicas still follow */
void ngx_atp_log_read_surely(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, int64_t after, size_t size);

/* one step of a search; it may find nothing, and yet not be done */
void ngx_atp_log_heads(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, const ngx_atp_log_query_t *query);

/*
 * The entries of the piece whose values begin at "n", until the next call.
 * They may lack their data, and some may not match the query.
 */
ngx_int_t ngx_atp_log_piece(ngx_atp_op_t *op, ngx_uint_t n, ngx_str_t *lines);

/* lets readers have what was held back until the replicas had it */
void ngx_atp_log_confirm(const ngx_atp_id_t *chat, int64_t seq);


#endif /* _NGX_ATP_LOG_H_INCLUDED_ */
