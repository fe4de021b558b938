
/*
 * Checks that a schema is well-formed and has only keywords that we enforce.
 */


#include "codec/json/ngx_atp_schema_walk.h"


/* subschemas that apply to one value, one within the other */
#define NGX_ATP_SCHEMA_MAX_CHAIN  64


static ngx_int_t ngx_atp_schema_check(ngx_atp_schema_walk_t *walk,
    const ngx_atp_schema_place_t *place);
static ngx_int_t ngx_atp_schema_check_keyword(ngx_atp_schema_walk_t *walk,
    const ngx_atp_schema_place_t *place);
static ngx_int_t ngx_atp_schema_check_listed(ngx_atp_schema_walk_t *walk,
    const ngx_atp_schema_place_t *place);
static const char *ngx_atp_schema_fault(ngx_atp_schema_walk_t *walk,
    const ngx_atp_schema_keyword_t *keyword,
    const ngx_atp_schema_place_t *place);
static ngx_flag_t ngx_atp_schema_all_strings(const ngx_atp_json_t *array);
static ngx_flag_t ngx_atp_schema_loops(ngx_atp_schema_walk_t *walk,
    const ngx_atp_json_t *schema, ngx_uint_t depth);


ngx_int_t
ngx_atp_schema_supported(const ngx_atp_json_t *schema, ngx_atp_buf_t *reason)
{
    ngx_atp_schema_walk_t   walk;
    ngx_atp_schema_place_t  top;

    walk = (ngx_atp_schema_walk_t) {
        .root = schema, .reason = reason, .subject = "The schema"
    };

    top = (ngx_atp_schema_place_t) { .value = schema };

    return ngx_atp_schema_conclude(&walk, ngx_atp_schema_check(&walk, &top));
}


static ngx_int_t
ngx_atp_schema_check(ngx_atp_schema_walk_t *walk,
    const ngx_atp_schema_place_t *place)
{
    ngx_atp_schema_place_t  member;

    if (!ngx_atp_json_is(place->value, NGX_ATP_SCHEMA_TYPES)) {
        return ngx_atp_schema_refuse_type(walk, place, NGX_ATP_SCHEMA_TYPES);
    }

    member = (ngx_atp_schema_place_t) { .parent = place };

    ngx_atp_json_each(member.value, place->value) {
        if (ngx_atp_schema_check_keyword(walk, &member) != NGX_OK) {
            return NGX_DECLINED;
        }
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_schema_check_keyword(ngx_atp_schema_walk_t *walk,
    const ngx_atp_schema_place_t *place)
{
    const char                      *fault;
    const ngx_atp_schema_keyword_t  *keyword;

    keyword = ngx_atp_schema_keyword(&place->value->key);

    if (keyword == NULL) {
        return ngx_atp_schema_refuse(walk, place,
                                     "is not a supported keyword.");
    }

    if (!ngx_atp_json_is(place->value, keyword->takes)) {
        return ngx_atp_schema_refuse_type(walk, place, keyword->takes);
    }

    if (keyword->shape == NGX_ATP_SCHEMA_NESTED) {
        return ngx_atp_schema_check(walk, place);
    }

    if (keyword->shape == NGX_ATP_SCHEMA_LISTED) {
        return ngx_atp_schema_check_listed(walk, place);
    }

    fault = ngx_atp_schema_fault(walk, keyword, place);

    return fault ? ngx_atp_schema_refuse(walk, place, "%s.", fault) : NGX_OK;
}


static ngx_int_t
ngx_atp_schema_check_listed(ngx_atp_schema_walk_t *walk,
    const ngx_atp_schema_place_t *place)
{
    ngx_atp_schema_place_t  item;

    if (place->value->type == NGX_ATP_JSON_ARRAY && place->value->count == 0) {
        return ngx_atp_schema_refuse(walk, place, "must not be empty.");
    }

    item = (ngx_atp_schema_place_t) { .parent = place };

    ngx_atp_json_each(item.value, place->value) {
        if (ngx_atp_schema_check(walk, &item) != NGX_OK) {
            return NGX_DECLINED;
        }

        item.index++;
    }

    return NGX_OK;
}


/* what is wrong with an argument of the right type; NULL if nothing */

static const char *
ngx_atp_schema_fault(ngx_atp_schema_walk_t *walk,
    const ngx_atp_schema_keyword_t *keyword,
    const ngx_atp_schema_place_t *place)
{
    const ngx_atp_json_t  *argument, *target;

    argument = place->value;

    switch (keyword->rule) {

    case NGX_ATP_SCHEMA_ID:
        /* below the top it would change what references mean */
        return place->parent->parent ? "is supported only at the top" : NULL;

    case NGX_ATP_SCHEMA_REF:
        target = ngx_atp_schema_resolve(walk, &argument->text);

        if (target == NULL) {
            return "must point to a subschema within this schema";
        }

        return ngx_atp_schema_loops(walk, target, 0) ? "leads in a circle"
                                                     : NULL;

    case NGX_ATP_SCHEMA_TYPE:
        return ngx_atp_schema_types(argument)
               ? NULL : "must name JSON types, each once";

    case NGX_ATP_SCHEMA_REQUIRED:
        return ngx_atp_schema_all_strings(argument)
               ? NULL : "must hold only strings";

    case NGX_ATP_SCHEMA_MULTIPLE:
        return (ngx_atp_json_number(argument, NULL, 0) > 0)
               ? NULL : "must be above 0";

    case NGX_ATP_SCHEMA_AT_LEAST:
    case NGX_ATP_SCHEMA_AT_MOST:
        return (keyword->concerns == NGX_ATP_JSON_NUMBER
                || ngx_atp_json_integer(argument, NULL, -1) >= 0)
               ? NULL : "must be an integer of at least 0";

    default:
        return NULL;
    }
}


static ngx_flag_t
ngx_atp_schema_all_strings(const ngx_atp_json_t *array)
{
    ngx_atp_json_t  *item;

    ngx_atp_json_each(item, array) {
        if (item->type != NGX_ATP_JSON_STRING) {
            return 0;
        }
    }

    return 1;
}


/*
 * whether subschemas nest too deeply, or in a cycle, on one and the same value
 */

static ngx_flag_t
ngx_atp_schema_loops(ngx_atp_schema_walk_t *walk, const ngx_atp_json_t *schema,
    ngx_uint_t depth)
{
    const ngx_atp_json_t            *member, *next;
    const ngx_atp_schema_keyword_t  *keyword;

    ngx_atp_json_each(member, schema) {

        if (depth == NGX_ATP_SCHEMA_MAX_CHAIN
            || !ngx_atp_schema_spend(walk, 8))
        {
            return 1;
        }

        keyword = ngx_atp_schema_keyword(&member->key);

        if (keyword == NULL || keyword->concerns != NGX_ATP_SCHEMA_ANY) {
            continue;
        }

        if (keyword->shape == NGX_ATP_SCHEMA_LISTED) {
            ngx_atp_json_each(next, member) {
                if (!ngx_atp_schema_spend(walk, 1)
                    || ngx_atp_schema_loops(walk, next, depth + 1))
                {
                    return 1;
                }
            }
        }

        next = (keyword->shape == NGX_ATP_SCHEMA_NESTED) ? member : NULL;

        if (keyword->rule == NGX_ATP_SCHEMA_REF) {
            next = ngx_atp_schema_resolve(walk, &member->text);
        }

        if (ngx_atp_schema_loops(walk, next, depth + 1)) {
            return 1;
        }
    }

    return 0;
}
