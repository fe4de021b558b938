
/*
 * The budgets that a location sets for a user, with their keys and limits
 * worked out.  The result belongs to the scope's pool.
 */


#ifndef _NGX_ATP_GRANT_BUDGETS_H_INCLUDED_
#define _NGX_ATP_GRANT_BUDGETS_H_INCLUDED_


#include "api/ngx_atp_location.h"
#include "team/ngx_atp_user.h"


typedef struct {
    ngx_pool_t            *pool;
    ngx_atp_location_t    *location;
    const ngx_atp_user_t  *user;

    /*
     * Without a request, only the variables that describe the user are known.
     * A value that has any other is taken from "seen": the budgets of the
     * user's latest request, or NULL.
     */
    ngx_http_request_t    *http;
    ngx_atp_json_t        *seen;

    /* the budgets in "seen" apply, whatever the user's groups */
    ngx_flag_t             keep_seen;
} ngx_atp_budget_scope_t;


/* where a budget's key has the user's name */

typedef struct {
    ngx_str_t              before;       /* the fixed text on each side */
    ngx_str_t              after;
    ngx_flag_t             open_start;   /* a variable is beyond that text */
    ngx_flag_t             open_end;
} ngx_atp_name_place_t;


/* NGX_DECLINED, with the cause logged: a key or a limit cannot be had */
ngx_int_t ngx_atp_grant_budgets(const ngx_atp_budget_scope_t *scope,
    ngx_atp_json_t **budgets);

/* NGX_DECLINED if the location does not key that budget by a user's name */
ngx_int_t ngx_atp_grant_name_place(const ngx_atp_location_t *location,
    const ngx_str_t *budget, ngx_atp_name_place_t *place);


#endif /* _NGX_ATP_GRANT_BUDGETS_H_INCLUDED_ */
