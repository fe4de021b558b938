
/*
 * What the reason that ends an answer means.  One table serves all protocols,
 * since routers and clones pass on the reasons of whatever is behind them.
 */


#ifndef _NGX_ATP_STOP_REASON_H_INCLUDED_
#define _NGX_ATP_STOP_REASON_H_INCLUDED_


#include "model/ngx_atp_reader.h"


/*
 * Marks the answer as cut, filtered or paused, or fails it.  NGX_DECLINED:
 * this is what a server writes for "no reason yet".
 */
ngx_int_t ngx_atp_stop_reason_read(ngx_atp_reader_t *reader,
    const ngx_str_t *reason);


#endif /* _NGX_ATP_STOP_REASON_H_INCLUDED_ */
