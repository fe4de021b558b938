
/*
 * Who is asking.  The strings belong to whoever filled the structure.
 */


#ifndef _NGX_ATP_USER_H_INCLUDED_
#define _NGX_ATP_USER_H_INCLUDED_


#include "codec/ngx_atp_id.h"


typedef struct {
    ngx_atp_id_t   id;       /* ATP's project; derives from realm and name */
    ngx_atp_id_t   key_id;   /* of the bearer key, or else of the user */
    ngx_str_t      realm;
    ngx_str_t      name;
    ngx_str_t      groups;   /* joined by commas, without spaces */
} ngx_atp_user_t;


/* "groups" is of ngx_str_t; NULL admits everyone */
ngx_flag_t ngx_atp_user_in(const ngx_atp_user_t *user,
    const ngx_array_t *groups);


#endif /* _NGX_ATP_USER_H_INCLUDED_ */
