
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


/*
 * The entries after "after", and up to "last" unless that is 0, as far as they
 * fit in "size" bytes.  That may be none of them.
 */
void ngx_atp_log_read(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, int64_t after, int64_t last, size_t size);

/* the same, from a primary that its replicas still follow */
void ngx_atp_log_read_surely(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, int64_t after, size_t size);

/*
 * The latest entries, or those before a seq other than 0, latest first: for
 * each its seq, the id of its turn's key, and the entry without its data.
 * Where entries are large, fewer than "count" are given.
 */
void ngx_atp_log_heads(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_id_t *chat, int64_t before, int64_t count);

/* lets readers have what was held back until the replicas had it */
void ngx_atp_log_confirm(const ngx_atp_id_t *chat, int64_t seq);


#endif /* _NGX_ATP_LOG_H_INCLUDED_ */
