
/*
 * Who is asking.  The strings belong to whoever filled the structure.
 */


#ifndef _NGX_ATP_USER_H_INCLUDED_
#define _NGX_ATP_USER_H_INCLUDED_


#include "codec/ngx_atp_id.h"


#define NGX_ATP_USER_MAX_NAME    512
#define NGX_ATP_USER_MAX_GROUPS  16384


/*
 * A user that a back end acts for lives in the realm "REALM/BACKEND" under
 * the name "BACKEND/NAME".  No configured realm has a slash, so nobody else
 * can get that user's id.  With "acts_for=REALM" she is that realm's user of
 * her name instead, and only "backend" and "key_id" show how she came.
 */

typedef struct {
    ngx_atp_id_t   id;       /* ATP's project; derives from realm and name */
    ngx_atp_id_t   key_id;   /* of the bearer key, or else of the user */
    ngx_atp_id_t   backend;  /* of the one who acts for the user, or empty */
    ngx_str_t      realm;
    ngx_str_t      name;
    ngx_str_t      groups;   /* joined by commas, without spaces */
} ngx_atp_user_t;


/* sets "id" from the realm and the name */
ngx_int_t ngx_atp_user_derive(ngx_atp_user_t *user);

/* turns a back end, whose "id" is set, into its user of that name */
ngx_int_t ngx_atp_user_act_for(ngx_atp_user_t *user, ngx_pool_t *pool,
    const ngx_str_t *name);

/* whether the user has come with a bearer key */
ngx_flag_t ngx_atp_user_by_key(const ngx_atp_user_t *user);

/* UTF-8 that is not blank or too long, and has no control character */
ngx_flag_t ngx_atp_user_name_valid(const ngx_str_t *name);

/* tidies a list as people write it; NGX_DECLINED if it is not fit for use */
ngx_int_t ngx_atp_user_join_groups(ngx_pool_t *pool, const ngx_str_t *list,
    ngx_str_t *groups);

/* takes the first group off a comma-separated list; 0 if none is left */
ngx_flag_t ngx_atp_user_next_group(ngx_str_t *rest, ngx_str_t *group);

/* "groups" is of ngx_str_t; NULL admits everyone */
ngx_flag_t ngx_atp_user_in(const ngx_atp_user_t *user,
    const ngx_array_t *groups);


#endif /* _NGX_ATP_USER_H_INCLUDED_ */
