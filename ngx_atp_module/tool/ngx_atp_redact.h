
/*
 * Keeps secrets out of what a tool sends back: as they are, JSON-escaped
 * once or twice, or percent-encoded.  Everything belongs to the pool.
 */


#ifndef _NGX_ATP_REDACT_H_INCLUDED_
#define _NGX_ATP_REDACT_H_INCLUDED_


#include "codec/json/ngx_atp_json.h"
#include "tool/ngx_atp_source.h"


#define NGX_ATP_REDACTED    "[redacted]"

/* a shorter value is found all over innocent text */
#define NGX_ATP_REDACT_MIN  4


typedef struct {
    ngx_pool_t   *pool;
    ngx_array_t   secrets;   /* of ngx_str_t, the longest first */

    /* of ngx_atp_user_setting_t, to tell the ordinary values; or NULL */
    ngx_array_t  *settings;

    /* more secrets, which may change while this is in use; some are empty */
    ngx_str_t    *tokens;
    ngx_uint_t    ntokens;
} ngx_atp_redactor_t;


/* the secrets are "key" and the strings in "values", which may be NULL */
ngx_int_t ngx_atp_redactor_init(ngx_atp_redactor_t *redactor, ngx_pool_t *pool,
    const ngx_str_t *key, const ngx_atp_json_t *values);

/* ngx_atp_redactor_extend() must follow */
ngx_int_t ngx_atp_redactor_add(ngx_atp_redactor_t *redactor,
    const ngx_str_t *given);

/* adds those of "values" that "settings" does not show to be ordinary */
ngx_int_t ngx_atp_redactor_extend(ngx_atp_redactor_t *redactor,
    const ngx_atp_json_t *values);

/* points "bytes" at a new copy if they hold a secret */
ngx_int_t ngx_atp_redact(const ngx_atp_redactor_t *redactor, ngx_str_t *bytes);

/*
 * Also cuts UTF-8 text to "max" bytes, leaving no start of a secret at its
 * end.  NGX_DONE: it was cut.
 */
ngx_int_t ngx_atp_redact_within(const ngx_atp_redactor_t *redactor,
    ngx_str_t *text, size_t max);

/*
 * For a short text that was cut or escaped before it came here: also blanks
 * each part of the secret that is too long to be there by chance.
 */
ngx_int_t ngx_atp_redact_parts(ngx_pool_t *pool, const ngx_str_t *secret,
    ngx_str_t *text);

/* changes the tree in place; a number that holds a secret becomes a string */
ngx_int_t ngx_atp_redact_json(const ngx_atp_redactor_t *redactor,
    ngx_atp_json_t *value);


#endif /* _NGX_ATP_REDACT_H_INCLUDED_ */
