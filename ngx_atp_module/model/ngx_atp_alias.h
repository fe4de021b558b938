
/*
 * Anthropic refuses a whole request for one argument whose name is not of
 * [A-Za-z0-9_.-]{1,64}, also behind a router.  So every provider sees such a
 * name as an alias, and nothing outside model/ does.  An alias depends on the
 * name alone.  This can go when providers take any name.
 */


#ifndef _NGX_ATP_ALIAS_H_INCLUDED_
#define _NGX_ATP_ALIAS_H_INCLUDED_


#include "model/ngx_atp_model.h"


#define NGX_ATP_ALIAS_SIZE  64


/* the name itself where it is legal; else its alias, in "room" */
ngx_str_t ngx_atp_alias(const ngx_str_t *name, u_char room[NGX_ATP_ALIAS_SIZE]);

/*
 * These point "arguments" at a copy in the pool, if the function is in the
 * prompt and has names that need an alias.  "prompt" may be NULL.
 */
ngx_int_t ngx_atp_alias_apply(ngx_pool_t *pool, const ngx_atp_prompt_t *prompt,
    const ngx_str_t *function, ngx_atp_json_t **arguments);
ngx_int_t ngx_atp_alias_undo(ngx_pool_t *pool, const ngx_atp_prompt_t *prompt,
    const ngx_str_t *function, ngx_atp_json_t **arguments);


#endif /* _NGX_ATP_ALIAS_H_INCLUDED_ */
