
/*
 * The protocol of "useChat", in Vercel's AI SDK: reading a request, and the
 * style of its stream.  No I/O.
 */


#ifndef _NGX_ATP_AI_SDK_H_INCLUDED_
#define _NGX_ATP_AI_SDK_H_INCLUDED_


#include "api/thread/ngx_atp_narrator.h"
#include "api/thread/ngx_atp_thread.h"


ngx_int_t ngx_atp_ai_sdk_read(ngx_atp_thread_t *thread,
    const ngx_atp_json_t *body);

/*
 * "prefix" is the location's, for the URLs of files.  With "retracts", the
 * client knows "reset-step".  NULL if memory ran out.
 */
ngx_atp_narrator_t *ngx_atp_ai_sdk_narrator(ngx_pool_t *pool,
    const ngx_str_t *prefix, ngx_flag_t retracts);


#endif /* _NGX_ATP_AI_SDK_H_INCLUDED_ */
