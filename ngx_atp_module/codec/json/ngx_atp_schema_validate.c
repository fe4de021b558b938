
/*
 * Checks a value against a schema.
 */


#include "codec/json/ngx_atp_schema_walk.h"

#include <float.h>
#include <math.h>


#define NGX_ATP_SCHEMA_MAX_DEPTH  256

/* the cost of looking up a keyword, or of converting a number */
#define NGX_ATP_SCHEMA_SLOW_STEP  4

#define NGX_ATP_SCHEMA_GOLDEN_RATIO  0x9e3779b97f4a7c15


#define ngx_atp_schema_sibling(t, name)                                       \
    ngx_atp_schema_find((t)->walk, (t)->schema, &(ngx_str_t) ngx_string(name))


/* one keyword of a schema, applied to one value */

typedef struct {
    ngx_atp_schema_walk_t           *walk;
    const ngx_atp_json_t            *schema;
    const ngx_atp_schema_keyword_t  *keyword;
    const ngx_atp_json_t            *argument;
    const ngx_atp_schema_place_t    *place;
    const ngx_atp_json_t            *value;
} ngx_atp_schema_test_t;


typedef struct {
    uint32_t                         hash;
    const ngx_atp_json_t            *value;
} ngx_atp_schema_hashed_t;


typedef ngx_int_t (*ngx_atp_schema_rule_pt)(ngx_atp_schema_test_t *t);


static ngx_int_t ngx_atp_schema_apply(ngx_atp_schema_walk_t *walk,
    const ngx_atp_json_t *schema, const ngx_atp_schema_place_t *place);
static ngx_int_t ngx_atp_schema_test(ngx_atp_schema_test_t *t);
static ngx_int_t ngx_atp_schema_skip(ngx_atp_schema_test_t *t);
static ngx_int_t ngx_atp_schema_try(ngx_atp_schema_test_t *t,
    const ngx_atp_json_t *schema);

static ngx_int_t ngx_atp_schema_ref(ngx_atp_schema_test_t *t);
static ngx_int_t ngx_atp_schema_typed(ngx_atp_schema_test_t *t);
static ngx_int_t ngx_atp_schema_enum(ngx_atp_schema_test_t *t);
static ngx_int_t ngx_atp_schema_const(ngx_atp_schema_test_t *t);
static ngx_int_t ngx_atp_schema_properties(ngx_atp_schema_test_t *t);
static ngx_int_t ngx_atp_schema_additional(ngx_atp_schema_test_t *t);
static ngx_int_t ngx_atp_schema_required(ngx_atp_schema_test_t *t);
static ngx_int_t ngx_atp_schema_prefix_items(ngx_atp_schema_test_t *t);
static ngx_int_t ngx_atp_schema_items(ngx_atp_schema_test_t *t);
static ngx_int_t ngx_atp_schema_unique(ngx_atp_schema_test_t *t);
static ngx_int_t ngx_atp_schema_bound(ngx_atp_schema_test_t *t);
static ngx_int_t ngx_atp_schema_multiple(ngx_atp_schema_test_t *t);
static ngx_int_t ngx_atp_schema_all_of(ngx_atp_schema_test_t *t);
static ngx_int_t ngx_atp_schema_some_of(ngx_atp_schema_test_t *t);
static ngx_int_t ngx_atp_schema_not(ngx_atp_schema_test_t *t);

static double ngx_atp_schema_number(ngx_atp_schema_walk_t *walk,
    const ngx_atp_json_t *value);
static ngx_flag_t ngx_atp_schema_equal(ngx_atp_schema_walk_t *walk,
    const ngx_atp_json_t *one, const ngx_atp_json_t *two);
static ngx_flag_t ngx_atp_schema_repeats(ngx_atp_schema_walk_t *walk,
    ngx_atp_schema_hashed_t *items, ngx_uint_t n);
static uint32_t ngx_atp_schema_hash(ngx_atp_schema_walk_t *walk,
    const ngx_atp_json_t *value);
static uint32_t ngx_atp_schema_mix(uint32_t one, uint32_t two);
static int ngx_libc_cdecl ngx_atp_schema_compare_hashes(const void *one,
    const void *two);


static const ngx_atp_schema_rule_pt  ngx_atp_schema_rules[] = {
    [NGX_ATP_SCHEMA_REF] = ngx_atp_schema_ref,
    [NGX_ATP_SCHEMA_TYPE] = ngx_atp_schema_typed,
    [NGX_ATP_SCHEMA_ENUM] = ngx_atp_schema_enum,
    [NGX_ATP_SCHEMA_CONST] = ngx_atp_schema_const,
    [NGX_ATP_SCHEMA_PROPERTIES] = ngx_atp_schema_properties,
    [NGX_ATP_SCHEMA_ADDITIONAL] = ngx_atp_schema_additional,
    [NGX_ATP_SCHEMA_REQUIRED] = ngx_atp_schema_required,
    [NGX_ATP_SCHEMA_PREFIX_ITEMS] = ngx_atp_schema_prefix_items,
    [NGX_ATP_SCHEMA_ITEMS] = ngx_atp_schema_items,
    [NGX_ATP_SCHEMA_UNIQUE] = ngx_atp_schema_unique,
    [NGX_ATP_SCHEMA_AT_LEAST] = ngx_atp_schema_bound,
    [NGX_ATP_SCHEMA_AT_MOST] = ngx_atp_schema_bound,
    [NGX_ATP_SCHEMA_ABOVE] = ngx_atp_schema_bound,
    [NGX_ATP_SCHEMA_BELOW] = ngx_atp_schema_bound,
    [NGX_ATP_SCHEMA_MULTIPLE] = ngx_atp_schema_multiple,
    [NGX_ATP_SCHEMA_ALL_OF] = ngx_atp_schema_all_of,
    [NGX_ATP_SCHEMA_ANY_OF] = ngx_atp_schema_some_of,
    [NGX_ATP_SCHEMA_ONE_OF] = ngx_atp_schema_some_of,
    [NGX_ATP_SCHEMA_NOT] = ngx_atp_schema_not
};


ngx_int_t
ngx_atp_schema_validate(const ngx_atp_json_t *schema,
    const ngx_atp_json_t *value, ngx_atp_buf_t *reason)
{
    ngx_int_t               rc;
    ngx_atp_schema_walk_t   walk;
    ngx_atp_schema_place_t  top;

    walk = (ngx_atp_schema_walk_t) {
        .root = schema, .reason = reason, .subject = "The value"
    };

    top = (ngx_atp_schema_place_t) { .value = value };

    rc = value ? ngx_atp_schema_apply(&walk, schema, &top)
               : ngx_atp_schema_refuse(&walk, &top, "is missing.");

    return ngx_atp_schema_conclude(&walk, rc);
}


static ngx_int_t
ngx_atp_schema_apply(ngx_atp_schema_walk_t *walk, const ngx_atp_json_t *schema,
    const ngx_atp_schema_place_t *place)
{
    ngx_int_t              rc;
    ngx_atp_schema_test_t  t;

    if (walk->depth == NGX_ATP_SCHEMA_MAX_DEPTH) {
        walk->exhausted = 1;
    }

    if (!ngx_atp_schema_spend(walk, 1) || !ngx_atp_json_flag(schema, NULL, 1)) {
        return ngx_atp_schema_refuse(walk, place, "is not allowed.");
    }

    t = (ngx_atp_schema_test_t) {
        .walk = walk, .schema = schema, .place = place, .value = place->value
    };

    rc = NGX_OK;
    walk->depth++;

    ngx_atp_json_each(t.argument, schema) {
        rc = ngx_atp_schema_test(&t);

        if (rc != NGX_OK) {
            break;
        }
    }

    walk->depth--;

    return rc;
}


static ngx_int_t
ngx_atp_schema_test(ngx_atp_schema_test_t *t)
{
    if (!ngx_atp_schema_spend(t->walk, NGX_ATP_SCHEMA_SLOW_STEP)) {
        return NGX_DECLINED;
    }

    t->keyword = ngx_atp_schema_keyword(&t->argument->key);

    if (t->keyword == NULL || !(t->argument->type & t->keyword->takes)) {
        return ngx_atp_schema_skip(t);
    }

    if (!(t->value->type & t->keyword->concerns)) {
        return NGX_OK;
    }

    return ngx_atp_schema_rules[t->keyword->rule](t);
}


static ngx_int_t
ngx_atp_schema_skip(ngx_atp_schema_test_t *t)
{
    t->walk->skipped++;

    return NGX_OK;
}


/*
 * Applies a branch without reporting why it fails.  NGX_AGAIN: it matches, but
 * a keyword was skipped, so "not" and "oneOf" must not refuse the value
 * because of this match.
 */

static ngx_int_t
ngx_atp_schema_try(ngx_atp_schema_test_t *t, const ngx_atp_json_t *schema)
{
    ngx_int_t   rc;
    ngx_uint_t  skipped;

    skipped = t->walk->skipped;

    t->walk->trying++;
    rc = ngx_atp_schema_apply(t->walk, schema, t->place);
    t->walk->trying--;

    return (rc == NGX_OK && t->walk->skipped != skipped) ? NGX_AGAIN : rc;
}


static ngx_int_t
ngx_atp_schema_ref(ngx_atp_schema_test_t *t)
{
    const ngx_atp_json_t  *target;

    target = ngx_atp_schema_resolve(t->walk, &t->argument->text);

    return target ? ngx_atp_schema_apply(t->walk, target, t->place)
                  : ngx_atp_schema_skip(t);
}


static ngx_int_t
ngx_atp_schema_typed(ngx_atp_schema_test_t *t)
{
    double      number;
    ngx_uint_t  types;

    types = ngx_atp_schema_types(t->argument);

    if (types == 0) {
        return ngx_atp_schema_skip(t);
    }

    if (t->value->type & types) {
        return NGX_OK;
    }

    if ((types & NGX_ATP_SCHEMA_WHOLE)
        && t->value->type == NGX_ATP_JSON_NUMBER)
    {
        number = ngx_atp_schema_number(t->walk, t->value);

        if (floor(number) == number) {
            return NGX_OK;
        }
    }

    return ngx_atp_schema_refuse_type(t->walk, t->place, types);
}


static ngx_int_t
ngx_atp_schema_enum(ngx_atp_schema_test_t *t)
{
    ngx_atp_json_t  *choice;

    ngx_atp_json_each(choice, t->argument) {
        if (ngx_atp_schema_equal(t->walk, choice, t->value)) {
            return NGX_OK;
        }
    }

    return ngx_atp_schema_refuse(t->walk, t->place, "must be one of %J.",
                                 t->argument);
}


static ngx_int_t
ngx_atp_schema_const(ngx_atp_schema_test_t *t)
{
    if (ngx_atp_schema_equal(t->walk, t->argument, t->value)) {
        return NGX_OK;
    }

    return ngx_atp_schema_refuse(t->walk, t->place, "must be %J.", t->argument);
}


static ngx_int_t
ngx_atp_schema_properties(ngx_atp_schema_test_t *t)
{
    ngx_int_t                rc;
    const ngx_atp_json_t    *schema;
    ngx_atp_schema_place_t   member;

    member = (ngx_atp_schema_place_t) { .parent = t->place };

    ngx_atp_json_each(member.value, t->value) {
        schema = ngx_atp_schema_find(t->walk, t->argument, &member.value->key);

        rc = ngx_atp_schema_apply(t->walk, schema, &member);
        if (rc != NGX_OK) {
            return rc;
        }
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_schema_additional(ngx_atp_schema_test_t *t)
{
    ngx_int_t                rc;
    const ngx_atp_json_t    *declared, *schema;
    ngx_atp_schema_place_t   member;

    /* we cannot tell which members the patterns leave over */

    if (ngx_atp_schema_sibling(t, "patternProperties")) {
        return ngx_atp_schema_skip(t);
    }

    declared = ngx_atp_schema_sibling(t, "properties");

    member = (ngx_atp_schema_place_t) { .parent = t->place };

    ngx_atp_json_each(member.value, t->value) {
        schema = ngx_atp_schema_find(t->walk, declared, &member.value->key)
                 ? NULL : t->argument;

        rc = ngx_atp_schema_apply(t->walk, schema, &member);
        if (rc != NGX_OK) {
            return rc;
        }
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_schema_required(ngx_atp_schema_test_t *t)
{
    ngx_atp_json_t  *name;

    (void) ngx_atp_schema_spend(t->walk, t->argument->count);

    ngx_atp_json_each(name, t->argument) {
        if (name->type == NGX_ATP_JSON_STRING
            && ngx_atp_schema_find(t->walk, t->value, &name->text) == NULL)
        {
            return ngx_atp_schema_refuse(t->walk, t->place,
                                         "must have the property %J.", name);
        }
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_schema_prefix_items(ngx_atp_schema_test_t *t)
{
    ngx_int_t                rc;
    const ngx_atp_json_t    *schema;
    ngx_atp_schema_place_t   item;

    rc = NGX_OK;
    schema = t->argument->first;

    item = (ngx_atp_schema_place_t) { t->value->first, t->place, 0 };

    while (rc == NGX_OK && schema && item.value) {
        rc = ngx_atp_schema_apply(t->walk, schema, &item);

        schema = schema->next;
        item.value = item.value->next;
        item.index++;
    }

    return rc;
}


static ngx_int_t
ngx_atp_schema_items(ngx_atp_schema_test_t *t)
{
    ngx_int_t                rc;
    const ngx_atp_json_t    *prefix, *schema;
    ngx_atp_schema_place_t   item;

    rc = NGX_OK;
    prefix = ngx_atp_schema_sibling(t, "prefixItems");

    item = (ngx_atp_schema_place_t) { t->value->first, t->place, 0 };

    while (rc == NGX_OK && item.value) {
        schema = (prefix && item.index < prefix->count) ? NULL : t->argument;

        rc = ngx_atp_schema_apply(t->walk, schema, &item);

        item.value = item.value->next;
        item.index++;
    }

    return rc;
}


static ngx_int_t
ngx_atp_schema_unique(ngx_atp_schema_test_t *t)
{
    ngx_uint_t                n;
    ngx_flag_t                repeats;
    ngx_atp_json_t           *item;
    ngx_atp_schema_hashed_t  *items;

    if (!ngx_atp_json_flag(t->argument, NULL, 0) || t->value->count < 2) {
        return NGX_OK;
    }

    items = ngx_alloc(t->value->count * sizeof(ngx_atp_schema_hashed_t),
                      t->walk->reason->pool->log);
    if (items == NULL) {
        return NGX_ERROR;
    }

    n = 0;

    ngx_atp_json_each(item, t->value) {
        items[n].hash = ngx_atp_schema_hash(t->walk, item);
        items[n].value = item;
        n++;
    }

    repeats = ngx_atp_schema_repeats(t->walk, items, n);

    ngx_free(items);

    if (!repeats) {
        return NGX_OK;
    }

    return ngx_atp_schema_refuse(t->walk, t->place, "must not repeat an item.");
}


static ngx_int_t
ngx_atp_schema_bound(ngx_atp_schema_test_t *t)
{
    double       size, limit;
    ngx_flag_t   within;
    const char  *subject, *relation;

    if (t->value->type == NGX_ATP_JSON_NUMBER) {
        size = ngx_atp_schema_number(t->walk, t->value);
        subject = "be";

    } else if (t->value->type == NGX_ATP_JSON_STRING) {
        (void) ngx_atp_schema_spend(t->walk, t->value->text.len / 8);
        size = (double) ngx_atp_text_length(&t->value->text);
        subject = "have a length of";

    } else {
        size = t->value->count;
        subject = "have a size of";
    }

    limit = ngx_atp_schema_number(t->walk, t->argument);

    switch (t->keyword->rule) {

    case NGX_ATP_SCHEMA_AT_LEAST:
        within = (size >= limit);
        relation = "at least";
        break;

    case NGX_ATP_SCHEMA_AT_MOST:
        within = (size <= limit);
        relation = "at most";
        break;

    case NGX_ATP_SCHEMA_ABOVE:
        within = (size > limit);
        relation = "above";
        break;

    default:
        within = (size < limit);
        relation = "below";
    }

    return within ? NGX_OK
                  : ngx_atp_schema_refuse(t->walk, t->place, "must %s %s %J.",
                                          subject, relation, t->argument);
}


static ngx_int_t
ngx_atp_schema_multiple(ngx_atp_schema_test_t *t)
{
    double  number, unit, slack;

    number = ngx_atp_schema_number(t->walk, t->value);
    unit = ngx_atp_schema_number(t->walk, t->argument);

    if (unit <= 0) {
        return ngx_atp_schema_skip(t);
    }

    /* 0.07 is a multiple of 0.01, though neither is exact in binary */

    slack = (floor(unit) == unit) ? 0 : 2 * DBL_EPSILON * fabs(number);

    if (fabs(remainder(number, unit)) <= slack) {
        return NGX_OK;
    }

    return ngx_atp_schema_refuse(t->walk, t->place,
                                 "must be a multiple of %J.", t->argument);
}


static ngx_int_t
ngx_atp_schema_all_of(ngx_atp_schema_test_t *t)
{
    ngx_int_t        rc;
    ngx_atp_json_t  *schema;

    ngx_atp_json_each(schema, t->argument) {
        rc = ngx_atp_schema_apply(t->walk, schema, t->place);
        if (rc != NGX_OK) {
            return rc;
        }
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_schema_some_of(ngx_atp_schema_test_t *t)
{
    ngx_int_t        rc;
    ngx_uint_t       matches, certain;
    ngx_atp_json_t  *schema;

    matches = 0;
    certain = 0;

    ngx_atp_json_each(schema, t->argument) {
        rc = ngx_atp_schema_try(t, schema);

        if (rc == NGX_ERROR || t->walk->exhausted) {
            return (rc == NGX_ERROR) ? NGX_ERROR : NGX_DECLINED;
        }

        matches += (rc != NGX_DECLINED);
        certain += (rc == NGX_OK);

        if (matches && t->keyword->rule == NGX_ATP_SCHEMA_ANY_OF) {
            break;
        }
    }

    if (matches && certain <= 1) {
        return NGX_OK;
    }

    return ngx_atp_schema_refuse(t->walk, t->place,
                                 "matches %s of the choices in %Q.",
                                 matches ? "more than one" : "none",
                                 &t->keyword->name);
}


static ngx_int_t
ngx_atp_schema_not(ngx_atp_schema_test_t *t)
{
    ngx_int_t  rc;

    rc = ngx_atp_schema_try(t, t->argument);

    if (rc == NGX_OK) {
        return ngx_atp_schema_refuse(t->walk, t->place, "must not match %J.",
                                     t->argument);
    }

    return (rc == NGX_ERROR) ? NGX_ERROR : NGX_OK;
}


static double
ngx_atp_schema_number(ngx_atp_schema_walk_t *walk, const ngx_atp_json_t *value)
{
    if (!ngx_atp_schema_spend(walk, NGX_ATP_SCHEMA_SLOW_STEP + value->text.len))
    {
        return 0;
    }

    return ngx_atp_json_number(value, NULL, 0);
}


static ngx_flag_t
ngx_atp_schema_equal(ngx_atp_schema_walk_t *walk, const ngx_atp_json_t *one,
    const ngx_atp_json_t *two)
{
    const ngx_atp_json_t  *part, *other;

    if (!ngx_atp_schema_spend(walk, 1 + one->text.len / 64)
        || two == NULL || one->type != two->type || one->count != two->count)
    {
        return 0;
    }

    if (one->type == NGX_ATP_JSON_NUMBER) {
        return ngx_atp_schema_number(walk, one)
               == ngx_atp_schema_number(walk, two);
    }

    other = two->first;

    ngx_atp_json_each(part, one) {
        if (one->type == NGX_ATP_JSON_OBJECT) {
            other = ngx_atp_schema_find(walk, two, &part->key);
        }

        if (other == NULL || !ngx_atp_schema_equal(walk, part, other)) {
            return 0;
        }

        other = other->next;
    }

    return ngx_atp_text_equal(&one->text, &two->text);
}


static ngx_flag_t
ngx_atp_schema_repeats(ngx_atp_schema_walk_t *walk,
    ngx_atp_schema_hashed_t *items, ngx_uint_t n)
{
    ngx_uint_t  i, k;

    ngx_qsort(items, n, sizeof(ngx_atp_schema_hashed_t),
              ngx_atp_schema_compare_hashes);

    for (i = 0; i < n && !walk->exhausted; i++) {
        for (k = i + 1; k < n && items[k].hash == items[i].hash; k++) {
            if (ngx_atp_schema_equal(walk, items[i].value, items[k].value)) {
                return 1;
            }
        }
    }

    return 0;
}


/* equal values hash alike, whatever the order of keys or form of numbers */

static uint32_t
ngx_atp_schema_hash(ngx_atp_schema_walk_t *walk, const ngx_atp_json_t *value)
{
    double           number;
    uint32_t         hash, place, pair[2];
    ngx_atp_json_t  *part;

    if (!ngx_atp_schema_spend(walk, 4 * NGX_ATP_SCHEMA_SLOW_STEP
                                    + (value->key.len + value->text.len) / 16))
    {
        return 0;
    }

    if (value->type == NGX_ATP_JSON_NUMBER) {

        /* adding 0 turns -0 into 0 */

        number = ngx_atp_schema_number(walk, value) + 0.0;

        ngx_memcpy(pair, &number, sizeof(pair));

        return ngx_atp_schema_mix(pair[0], pair[1]);
    }

    hash = value->type + ngx_crc32_long(value->text.data, value->text.len);
    place = 0;

    ngx_atp_json_each(part, value) {
        place = (value->type == NGX_ATP_JSON_ARRAY)
                ? place + 1 : ngx_crc32_long(part->key.data, part->key.len);

        hash += ngx_atp_schema_mix(place, ngx_atp_schema_hash(walk, part));
    }

    return hash;
}


static uint32_t
ngx_atp_schema_mix(uint32_t one, uint32_t two)
{
    uint64_t  mixed;

    mixed = (((uint64_t) one << 32) | two) * NGX_ATP_SCHEMA_GOLDEN_RATIO;
    mixed = (mixed ^ (mixed >> 32)) * NGX_ATP_SCHEMA_GOLDEN_RATIO;

    return (uint32_t) (mixed >> 32);
}


static int ngx_libc_cdecl
ngx_atp_schema_compare_hashes(const void *one, const void *two)
{
    const ngx_atp_schema_hashed_t  *first, *second;

    first = one;
    second = two;

    return (first->hash > second->hash) - (first->hash < second->hash);
}
