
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


/* NGX_DECLINED, with the cause logged: a key or a limit cannot be had */
ngx_int_t ngx_atp_grant_budgets(const ngx_atp_budget_scope_t *scope,
    ngx_atp_json_t **budgets);

/*
 * The budgets of all locations that are keyed by a user's name, with this
 * user's keys, as a JSON array; NULL if memory ran out.
 */
ngx_str_t *ngx_atp_grant_budgets_by_name(ngx_pool_t *pool,
    const ngx_atp_user_t *user);

/*
 * The reverse: the part of a counter's key that is a user's name, if the
 * location keys that budget by name.  Else NGX_DECLINED.
 */
ngx_int_t ngx_atp_grant_name_in_key(const ngx_atp_location_t *location,
    const ngx_str_t *budget, const ngx_str_t *key, ngx_str_t *name);


#endif /* _NGX_ATP_GRANT_BUDGETS_H_INCLUDED_ */
