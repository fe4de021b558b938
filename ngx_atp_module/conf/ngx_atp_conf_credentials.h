
/*
 * An atp_credentials block as it is written.  A string's data is NULL where
 * its directive is absent.
 */


#ifndef _NGX_ATP_CONF_CREDENTIALS_H_INCLUDED_
#define _NGX_ATP_CONF_CREDENTIALS_H_INCLUDED_


#include "conf/ngx_atp_conf.h"
#include "net/credentials/ngx_atp_credentials.h"


typedef struct {
    ngx_atp_credentials_t   credentials;

    ngx_str_t               type;
    ngx_str_t               from;
    ngx_str_t               service_url;    /* the second argument of "from" */
    ngx_str_t               token_url;
    ngx_str_t               key_file;
    ngx_str_t               token_file;
    ngx_str_t               client_secret_file;
    ngx_str_t               client_secret_env;
} ngx_atp_credentials_conf_t;


/* one "type" with one "from" */

typedef struct {
    const char             *type;
    const char             *from;
    const char             *directives;     /* those that it takes: "a|b" */
    char                 *(*finish)(ngx_conf_t *cf,
                                    ngx_atp_credentials_conf_t *conf);
    void                  (*ask)(ngx_atp_credentials_t *credentials);
} ngx_atp_credentials_kind_t;


/* ends with a zeroed one */
extern const ngx_atp_credentials_kind_t  ngx_atp_credentials_kinds[];


#endif /* _NGX_ATP_CONF_CREDENTIALS_H_INCLUDED_ */
