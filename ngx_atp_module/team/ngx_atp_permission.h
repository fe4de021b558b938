
/*
 * The "permissions" of an agent that a user has defined: an object that says
 * "allow", "ask" or "deny" of a tool's name, of "source:NAME" or of "*".
 */


#ifndef _NGX_ATP_PERMISSION_H_INCLUDED_
#define _NGX_ATP_PERMISSION_H_INCLUDED_


#include "tool/ngx_atp_tool.h"


typedef enum {
    NGX_ATP_PERMISSION_ALLOW = 0,
    NGX_ATP_PERMISSION_ASK,
    NGX_ATP_PERMISSION_DENY
} ngx_atp_permission_e;


ngx_flag_t ngx_atp_permissions_valid(const ngx_atp_json_t *permissions);

/* the narrowest name decides; "permissions" may be NULL */
ngx_atp_permission_e ngx_atp_permission_of(const ngx_atp_json_t *permissions,
    const ngx_atp_tool_t *tool);


#endif /* _NGX_ATP_PERMISSION_H_INCLUDED_ */
