
/*
 * What a provider's error means, whatever its shape and whether it came with
 * a status or inside a 200.  Only the detail is kept, in the answer's pool.
 */


#ifndef _NGX_ATP_PROVIDER_ERROR_H_INCLUDED_
#define _NGX_ATP_PROVIDER_ERROR_H_INCLUDED_


#include "model/ngx_atp_model.h"


#define NGX_ATP_PROVIDER_ERROR_MAX_DETAIL  400


/* whether an event, or the body of a 200, reports an error */
ngx_flag_t ngx_atp_provider_error_is(const ngx_atp_json_t *value);

/* whether a code or a stop reason is named after a policy */
ngx_flag_t ngx_atp_provider_error_names_policy(const ngx_str_t *name);

/* sets the outcome, detail and wait hint; "raw" serves if "report" is NULL */
ngx_int_t ngx_atp_provider_error_read(ngx_atp_answer_t *answer,
    ngx_pool_t *temp, ngx_uint_t status, const ngx_atp_json_t *report,
    const ngx_str_t *raw);

/* sets the detail from any bytes, as one short line */
ngx_int_t ngx_atp_provider_error_detail(ngx_atp_answer_t *answer,
    ngx_pool_t *temp, const ngx_str_t *text);


#endif /* _NGX_ATP_PROVIDER_ERROR_H_INCLUDED_ */
