
/*
 * The list of all users, by name.  A user is on it while anything of hers is
 * stored, be that only a suspension.
 */


#ifndef _NGX_ATP_ROSTER_H_INCLUDED_
#define _NGX_ATP_ROSTER_H_INCLUDED_


#include "store/ngx_atp_store.h"


/* the values for each user of a page or a look-up; what is unknown is empty */
enum {
    NGX_ATP_ROSTER_ID = 0,
    NGX_ATP_ROSTER_NAME,
    NGX_ATP_ROSTER_REALM,
    NGX_ATP_ROSTER_BACKEND,
    NGX_ATP_ROSTER_ROW
};


/* the values of ngx_atp_roster_month() */
enum {
    NGX_ATP_MONTH_NAME = 0,       /* these three, if only a schedule has them */
    NGX_ATP_MONTH_REALM,
    NGX_ATP_MONTH_BACKEND,
    NGX_ATP_MONTH_SUSPENDED,
    NGX_ATP_MONTH_STORED,
    NGX_ATP_MONTH_SEEN,
    NGX_ATP_MONTH_TURNS,
    NGX_ATP_MONTH_REQUESTS,
    NGX_ATP_MONTH_UNPRICED,
    NGX_ATP_MONTH_COST,
    NGX_ATP_MONTH_MODELS
};


/* and from NGX_ATP_MONTH_MODELS on, for each model */
enum {
    NGX_ATP_MODEL_USE_NAME = 0,
    NGX_ATP_MODEL_USE_REQUESTS,
    NGX_ATP_MODEL_USE_UNPRICED,
    NGX_ATP_MODEL_USE_INPUT,
    NGX_ATP_MODEL_USE_OUTPUT,
    NGX_ATP_MODEL_USE_COST,
    NGX_ATP_MODEL_USE_ROW
};


/* the values of ngx_atp_roster_complete() */
enum {
    NGX_ATP_ROSTER_COMPLETE = 0,
    NGX_ATP_ROSTER_UPGRADED       /* no worker is about that lists nobody */
};


/*
 * Lists a user who has stored something, and notes that she is here now.
 * Nobody waits for it: after a failure, her next request does it again.
 */
void ngx_atp_roster_visit(const ngx_atp_id_t *user, const ngx_str_t *realm,
    const ngx_str_t *name);

/*
 * "users" is a JSON array.  For "add", and for "guess", which names only those
 * who are listed with no name, it has an id, a realm and a name for each.  For
 * "add unnamed", "unname" and "drop" it has ids.  NULL fails the operation.
 */
void ngx_atp_roster_write(ngx_atp_op_t *op, const char *action,
    const ngx_str_t *users);

/* gives the next cursor, empty at the end, and rows; the texts may be NULL */
void ngx_atp_roster_page(ngx_atp_op_t *op, const ngx_str_t *name_start,
    const ngx_str_t *cursor, ngx_uint_t count);

/* gives a row for each id in a JSON array */
void ngx_atp_roster_names(ngx_atp_op_t *op, const ngx_str_t *ids);

/* for the UTC month that "time" lies in; MISSING if nothing is stored */
void ngx_atp_roster_month(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    int64_t time);

/* whether the users of format 1 are listed; "searched" says that they are */
void ngx_atp_roster_complete(ngx_atp_op_t *op, ngx_flag_t searched);

/*
 * One step of a search for users on the n-th primary.  Gives the next cursor,
 * "0" at the end, and a JSON array of ids or nothing.  NGX_DECLINED, and no
 * operation, if there are fewer primaries.
 */
ngx_int_t ngx_atp_roster_scan(ngx_atp_op_t *op, ngx_uint_t primary,
    const ngx_str_t *cursor);


#endif /* _NGX_ATP_ROSTER_H_INCLUDED_ */
