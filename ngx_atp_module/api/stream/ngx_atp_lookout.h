
/*
 * A lookout follows "rq->chat_id" while a message is being admitted.  If it
 * hears the turn's first event, the turn's stream starts from that and need not
 * read the log.  It ends with the request at the latest.
 */


#ifndef _NGX_ATP_LOOKOUT_H_INCLUDED_
#define _NGX_ATP_LOOKOUT_H_INCLUDED_


#include "api/ngx_atp_request.h"
#include "store/log/ngx_atp_feed.h"


/* without memory there is none, which costs only that read */
void ngx_atp_lookout_start(ngx_atp_request_t *rq);

/* the latest update of that feed, if it has entries from "seq" on; or NULL */
ngx_atp_feed_update_t *ngx_atp_lookout_heard(ngx_atp_request_t *rq,
    ngx_atp_feed_t *feed, int64_t seq);

void ngx_atp_lookout_end(ngx_atp_request_t *rq);


#endif /* _NGX_ATP_LOOKOUT_H_INCLUDED_ */
