
/*
 * The part of JSON Schema 2020-12 that we check values against:
 *
 *    type, enum, const, allOf, anyOf, oneOf, not, $ref within the schema
 *    properties, required, additionalProperties, minProperties, maxProperties
 *    items, prefixItems, uniqueItems, minItems, maxItems, minLength, maxLength
 *    minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf
 *
 * with $defs, definitions and the annotations.  Numbers compare as binary64.
 * What takes more than a fixed amount of work is declined.
 */


#ifndef _NGX_ATP_SCHEMA_H_INCLUDED_
#define _NGX_ATP_SCHEMA_H_INCLUDED_


#include "codec/json/ngx_atp_json.h"


/*
 * Both return NGX_OK, NGX_ERROR, or NGX_DECLINED with one sentence, which
 * names the place, appended to "reason".  The sentence is cut short where
 * that buffer is full.
 */

/* declines a schema that is malformed or has a keyword that we do not check */
ngx_int_t ngx_atp_schema_supported(const ngx_atp_json_t *schema,
    ngx_atp_buf_t *reason);

/* takes any schema, and passes over the keywords that it does not know */
ngx_int_t ngx_atp_schema_validate(const ngx_atp_json_t *schema,
    const ngx_atp_json_t *value, ngx_atp_buf_t *reason);


#endif /* _NGX_ATP_SCHEMA_H_INCLUDED_ */
