
/*
 * Asking a user for access to a source: by the tool that stands in for those
 * of a source that lists none without it, and by a sign-in.
 */


#ifndef _NGX_ATP_CONNECT_TOOL_H_INCLUDED_
#define _NGX_ATP_CONNECT_TOOL_H_INCLUDED_


#include "tool/ngx_atp_tool.h"


/* in one call: to connect, and for the scopes that the server then misses */
#define NGX_ATP_MAX_SIGN_INS  3

/* for the model */
#define NGX_ATP_NOT_SIGNED_IN                                                 \
    "The user has not signed in to the server of this tool, so it did not "   \
    "run. They can connect it in their settings."


/* appends the tool to an array of ngx_atp_tool_t in the link's pool */
ngx_int_t ngx_atp_connect_tool_add(ngx_atp_link_t *link, ngx_array_t *tools,
    ngx_flag_t hidden);

/* the question that answers the link's latest refusal */
ngx_int_t ngx_atp_sign_in_question(ngx_pool_t *pool, ngx_atp_link_t *link,
    ngx_atp_question_t *question);


#endif /* _NGX_ATP_CONNECT_TOOL_H_INCLUDED_ */
