
/*
 * An atp_credentials block.  It belongs to the configuration's pool.
 */


#ifndef _NGX_ATP_CREDENTIALS_H_INCLUDED_
#define _NGX_ATP_CREDENTIALS_H_INCLUDED_


#include "codec/ngx_atp_sigv4.h"


typedef struct {
    ngx_str_t            name;
    ngx_str_t            type;
    ngx_str_t            key_file;
    ngx_str_t            profile;
    ngx_str_t            region;

    ngx_atp_aws_keys_t   keys;
} ngx_atp_credentials_t;


#endif /* _NGX_ATP_CREDENTIALS_H_INCLUDED_ */
