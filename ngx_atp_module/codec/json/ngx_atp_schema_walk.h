
/*
 * What checking a schema and checking a value share: the keywords, references,
 * the cap on work and the wording of a refusal.  For ngx_atp_schema*.c only.
 *
 * A walk and its places live on the stack.
 */


#ifndef _NGX_ATP_SCHEMA_WALK_H_INCLUDED_
#define _NGX_ATP_SCHEMA_WALK_H_INCLUDED_


#include "codec/json/ngx_atp_schema.h"


#define NGX_ATP_SCHEMA_TYPES  (NGX_ATP_JSON_OBJECT|NGX_ATP_JSON_BOOLEAN)
#define NGX_ATP_SCHEMA_ANY    0x3f

/* a further type, beside those of JSON */
#define NGX_ATP_SCHEMA_WHOLE  0x40


typedef enum {
    NGX_ATP_SCHEMA_NOTE = 0,
    NGX_ATP_SCHEMA_ID,
    NGX_ATP_SCHEMA_REF,
    NGX_ATP_SCHEMA_TYPE,
    NGX_ATP_SCHEMA_ENUM,
    NGX_ATP_SCHEMA_CONST,
    NGX_ATP_SCHEMA_PROPERTIES,
    NGX_ATP_SCHEMA_ADDITIONAL,
    NGX_ATP_SCHEMA_REQUIRED,
    NGX_ATP_SCHEMA_PREFIX_ITEMS,
    NGX_ATP_SCHEMA_ITEMS,
    NGX_ATP_SCHEMA_UNIQUE,
    NGX_ATP_SCHEMA_AT_LEAST,
    NGX_ATP_SCHEMA_AT_MOST,
    NGX_ATP_SCHEMA_ABOVE,
    NGX_ATP_SCHEMA_BELOW,
    NGX_ATP_SCHEMA_MULTIPLE,
    NGX_ATP_SCHEMA_ALL_OF,
    NGX_ATP_SCHEMA_ANY_OF,
    NGX_ATP_SCHEMA_ONE_OF,
    NGX_ATP_SCHEMA_NOT
} ngx_atp_schema_rule_e;


typedef struct {
    ngx_str_t                name;
    ngx_atp_schema_rule_e    rule;
    ngx_uint_t               takes;      /* the types of its argument */
    ngx_uint_t               concerns;   /* the types of value it is about */

    enum {
        NGX_ATP_SCHEMA_PLAIN = 0,
        NGX_ATP_SCHEMA_NESTED,           /* the argument is a schema */
        NGX_ATP_SCHEMA_LISTED            /* it holds schemas */
    } shape;
} ngx_atp_schema_keyword_t;


typedef struct ngx_atp_schema_place_s  ngx_atp_schema_place_t;

struct ngx_atp_schema_place_s {
    const ngx_atp_json_t          *value;
    const ngx_atp_schema_place_t  *parent;
    ngx_uint_t                     index;
};


typedef struct {
    const ngx_atp_json_t    *root;
    ngx_atp_buf_t           *reason;
    const char              *subject;    /* names the place with no parent */

    size_t                   work;
    ngx_uint_t               depth;
    ngx_flag_t               exhausted;

    ngx_uint_t               trying;     /* branches whose refusal is silent */
    ngx_uint_t               skipped;    /* keywords that were not checked */
} ngx_atp_schema_walk_t;


/* NULL if we do not know it */
const ngx_atp_schema_keyword_t *ngx_atp_schema_keyword(const ngx_str_t *name);

/* the types that the argument of "type" names; 0 if it is malformed */
ngx_uint_t ngx_atp_schema_types(const ngx_atp_json_t *argument);

/* the subschema that a reference such as "#/$defs/a" leads to, or NULL */
const ngx_atp_json_t *ngx_atp_schema_resolve(ngx_atp_schema_walk_t *walk,
    const ngx_str_t *reference);

/* ngx_atp_json_find(), at a cost; finds nothing once the walk is exhausted */
const ngx_atp_json_t *ngx_atp_schema_find(ngx_atp_schema_walk_t *walk,
    const ngx_atp_json_t *object, const ngx_str_t *key);

/* false once the walk is exhausted; a step is about one comparison */
ngx_flag_t ngx_atp_schema_spend(ngx_atp_schema_walk_t *walk, size_t steps);

/* both return NGX_DECLINED; "fmt" is the sentence after the place's name */
ngx_int_t ngx_atp_schema_refuse(ngx_atp_schema_walk_t *walk,
    const ngx_atp_schema_place_t *place, const char *fmt, ...);
ngx_int_t ngx_atp_schema_refuse_type(ngx_atp_schema_walk_t *walk,
    const ngx_atp_schema_place_t *place, ngx_uint_t types);

/* the result of a whole walk */
ngx_int_t ngx_atp_schema_conclude(ngx_atp_schema_walk_t *walk, ngx_int_t rc);


#endif /* _NGX_ATP_SCHEMA_WALK_H_INCLUDED_ */
