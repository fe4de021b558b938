
/*
 * One user of an administrator's list, as JSON or as lines of CSV.
 */


#ifndef _NGX_ATP_USER_ROW_H_INCLUDED_
#define _NGX_ATP_USER_ROW_H_INCLUDED_


#include "store/roster/ngx_atp_roster.h"


/* the strings belong to whoever filled it, and are empty if unknown */

typedef struct {
    ngx_str_t  id;
    ngx_str_t  name;
    ngx_str_t  realm;
    ngx_str_t  backend;
} ngx_atp_listed_user_t;


/* from the roster's row that begins at the n-th value, without copying */
void ngx_atp_user_row_take(ngx_atp_listed_user_t *user, ngx_atp_op_t *op,
    ngx_uint_t n);

/* the members that say who the user is */
void ngx_atp_user_row_name(ngx_atp_buf_t *out,
    const ngx_atp_listed_user_t *user);

/* "use" has the reply to ngx_atp_roster_month(), for "month" */

void ngx_atp_user_row_json(ngx_atp_buf_t *out,
    const ngx_atp_listed_user_t *user, const ngx_str_t *month,
    ngx_atp_op_t *use);
void ngx_atp_user_row_csv(ngx_atp_buf_t *out, const ngx_atp_listed_user_t *user,
    const ngx_str_t *month, ngx_atp_op_t *use);

void ngx_atp_user_row_csv_head(ngx_atp_buf_t *out);


#endif /* _NGX_ATP_USER_ROW_H_INCLUDED_ */
