
/*
 * A user's personal settings for one source: an object of strings, which
 * Redis holds sealed for that user and source alone.
 */


#ifndef _NGX_ATP_SETTINGS_H_INCLUDED_
#define _NGX_ATP_SETTINGS_H_INCLUDED_


#include "store/ngx_atp_store.h"
#include "team/ngx_atp_main_conf.h"


#define NGX_ATP_SETTINGS_RULE                                                 \
    "Each setting must be one line of at most 8192 bytes, and not blank."


void ngx_atp_settings_read(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_source_t *source);

/* in a read's handler; "values" is NULL if absent, or if no secret fits */
ngx_int_t ngx_atp_settings_open(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_source_t *source, ngx_pool_t *pool, ngx_atp_json_t **values);

/*
 * In the handler of a read: stores "given" over what that read found, with
 * the same operation.  It is a CONFLICT if another write came between.
 * NGX_DECLINED: a value breaks NGX_ATP_SETTINGS_RULE.
 */
ngx_int_t ngx_atp_settings_merge(ngx_atp_op_t *op, const ngx_atp_id_t *user,
    const ngx_atp_source_t *source, const ngx_atp_json_t *given);


#endif /* _NGX_ATP_SETTINGS_H_INCLUDED_ */
