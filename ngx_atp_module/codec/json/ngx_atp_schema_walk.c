
#include "codec/json/ngx_atp_schema_walk.h"


/* about tens of milliseconds of work; references can make it exponential */
#define NGX_ATP_SCHEMA_MAX_WORK  10000000
#define NGX_ATP_SCHEMA_MAX_REF   512
#define NGX_ATP_SCHEMA_MAX_NAME  64


#define ngx_atp_schema_limit(name, rule, concerns)                            \
    { ngx_string(name), NGX_ATP_SCHEMA_##rule, NGX_ATP_JSON_NUMBER,           \
      NGX_ATP_JSON_##concerns, NGX_ATP_SCHEMA_PLAIN }

#define ngx_atp_schema_note(name)                                             \
    { ngx_string(name), NGX_ATP_SCHEMA_NOTE, NGX_ATP_SCHEMA_ANY, 0,           \
      NGX_ATP_SCHEMA_PLAIN }


typedef struct {
    const char  *name;
    const char  *phrase;
    ngx_uint_t   bit;
} ngx_atp_schema_type_t;


static ngx_uint_t ngx_atp_schema_type(const ngx_atp_json_t *name);
static const ngx_atp_json_t *ngx_atp_schema_step(ngx_atp_schema_walk_t *walk,
    const ngx_atp_json_t *from, u_char **pos, const u_char *last);
static ngx_flag_t ngx_atp_schema_begin_refusal(ngx_atp_schema_walk_t *walk,
    const ngx_atp_schema_place_t *place);
static void ngx_atp_schema_name_place(ngx_atp_buf_t *buf,
    const ngx_atp_schema_place_t *place);


static const ngx_atp_schema_keyword_t  ngx_atp_schema_keywords[] = {

    { ngx_string("type"), NGX_ATP_SCHEMA_TYPE,
      NGX_ATP_JSON_STRING|NGX_ATP_JSON_ARRAY, NGX_ATP_SCHEMA_ANY,
      NGX_ATP_SCHEMA_PLAIN },

    { ngx_string("properties"), NGX_ATP_SCHEMA_PROPERTIES,
      NGX_ATP_JSON_OBJECT, NGX_ATP_JSON_OBJECT, NGX_ATP_SCHEMA_LISTED },

    { ngx_string("required"), NGX_ATP_SCHEMA_REQUIRED,
      NGX_ATP_JSON_ARRAY, NGX_ATP_JSON_OBJECT, NGX_ATP_SCHEMA_PLAIN },

    { ngx_string("additionalProperties"), NGX_ATP_SCHEMA_ADDITIONAL,
      NGX_ATP_SCHEMA_TYPES, NGX_ATP_JSON_OBJECT, NGX_ATP_SCHEMA_NESTED },

    { ngx_string("items"), NGX_ATP_SCHEMA_ITEMS,
      NGX_ATP_SCHEMA_TYPES, NGX_ATP_JSON_ARRAY, NGX_ATP_SCHEMA_NESTED },

    { ngx_string("prefixItems"), NGX_ATP_SCHEMA_PREFIX_ITEMS,
      NGX_ATP_JSON_ARRAY, NGX_ATP_JSON_ARRAY, NGX_ATP_SCHEMA_LISTED },

    { ngx_string("uniqueItems"), NGX_ATP_SCHEMA_UNIQUE,
      NGX_ATP_JSON_BOOLEAN, NGX_ATP_JSON_ARRAY, NGX_ATP_SCHEMA_PLAIN },

    { ngx_string("enum"), NGX_ATP_SCHEMA_ENUM,
      NGX_ATP_JSON_ARRAY, NGX_ATP_SCHEMA_ANY, NGX_ATP_SCHEMA_PLAIN },

    { ngx_string("const"), NGX_ATP_SCHEMA_CONST,
      NGX_ATP_SCHEMA_ANY, NGX_ATP_SCHEMA_ANY, NGX_ATP_SCHEMA_PLAIN },

    { ngx_string("$ref"), NGX_ATP_SCHEMA_REF,
      NGX_ATP_JSON_STRING, NGX_ATP_SCHEMA_ANY, NGX_ATP_SCHEMA_PLAIN },

    { ngx_string("allOf"), NGX_ATP_SCHEMA_ALL_OF,
      NGX_ATP_JSON_ARRAY, NGX_ATP_SCHEMA_ANY, NGX_ATP_SCHEMA_LISTED },

    { ngx_string("anyOf"), NGX_ATP_SCHEMA_ANY_OF,
      NGX_ATP_JSON_ARRAY, NGX_ATP_SCHEMA_ANY, NGX_ATP_SCHEMA_LISTED },

    { ngx_string("oneOf"), NGX_ATP_SCHEMA_ONE_OF,
      NGX_ATP_JSON_ARRAY, NGX_ATP_SCHEMA_ANY, NGX_ATP_SCHEMA_LISTED },

    { ngx_string("not"), NGX_ATP_SCHEMA_NOT,
      NGX_ATP_SCHEMA_TYPES, NGX_ATP_SCHEMA_ANY, NGX_ATP_SCHEMA_NESTED },

    { ngx_string("$defs"), NGX_ATP_SCHEMA_NOTE,
      NGX_ATP_JSON_OBJECT, 0, NGX_ATP_SCHEMA_LISTED },

    { ngx_string("definitions"), NGX_ATP_SCHEMA_NOTE,
      NGX_ATP_JSON_OBJECT, 0, NGX_ATP_SCHEMA_LISTED },

    { ngx_string("$id"), NGX_ATP_SCHEMA_ID,
      NGX_ATP_JSON_STRING, 0, NGX_ATP_SCHEMA_PLAIN },

    ngx_atp_schema_limit("minimum", AT_LEAST, NUMBER),
    ngx_atp_schema_limit("maximum", AT_MOST, NUMBER),
    ngx_atp_schema_limit("exclusiveMinimum", ABOVE, NUMBER),
    ngx_atp_schema_limit("exclusiveMaximum", BELOW, NUMBER),
    ngx_atp_schema_limit("multipleOf", MULTIPLE, NUMBER),
    ngx_atp_schema_limit("minLength", AT_LEAST, STRING),
    ngx_atp_schema_limit("maxLength", AT_MOST, STRING),
    ngx_atp_schema_limit("minItems", AT_LEAST, ARRAY),
    ngx_atp_schema_limit("maxItems", AT_MOST, ARRAY),
    ngx_atp_schema_limit("minProperties", AT_LEAST, OBJECT),
    ngx_atp_schema_limit("maxProperties", AT_MOST, OBJECT),

    ngx_atp_schema_note("$schema"),
    ngx_atp_schema_note("$comment"),
    ngx_atp_schema_note("title"),
    ngx_atp_schema_note("description"),
    ngx_atp_schema_note("default"),
    ngx_atp_schema_note("examples"),
    ngx_atp_schema_note("deprecated"),
    ngx_atp_schema_note("readOnly"),
    ngx_atp_schema_note("writeOnly")
};


static const ngx_atp_schema_type_t  ngx_atp_schema_type_names[] = {
    { "object", "an object", NGX_ATP_JSON_OBJECT },
    { "array", "an array", NGX_ATP_JSON_ARRAY },
    { "string", "a string", NGX_ATP_JSON_STRING },
    { "number", "a number", NGX_ATP_JSON_NUMBER },
    { "integer", "an integer", NGX_ATP_SCHEMA_WHOLE },
    { "boolean", "a boolean", NGX_ATP_JSON_BOOLEAN },
    { "null", "null", NGX_ATP_JSON_NULL },
    { NULL, NULL, 0 }
};


const ngx_atp_schema_keyword_t *
ngx_atp_schema_keyword(const ngx_str_t *name)
{
    ngx_uint_t                       n;
    const ngx_atp_schema_keyword_t  *keyword;

    n = sizeof(ngx_atp_schema_keywords) / sizeof(ngx_atp_schema_keyword_t);

    for (keyword = ngx_atp_schema_keywords; n--; keyword++) {
        if (keyword->name.len == name->len
            && ngx_atp_text_equal(&keyword->name, name))
        {
            return keyword;
        }
    }

    return NULL;
}


ngx_uint_t
ngx_atp_schema_types(const ngx_atp_json_t *argument)
{
    ngx_uint_t       type, types;
    ngx_atp_json_t  *name;

    types = ngx_atp_schema_type(argument);

    ngx_atp_json_each(name, argument) {
        type = ngx_atp_schema_type(name);

        if (type == 0 || (types & type)) {
            return 0;
        }

        types |= type;
    }

    return types;
}


static ngx_uint_t
ngx_atp_schema_type(const ngx_atp_json_t *name)
{
    const ngx_atp_schema_type_t  *type;

    for (type = ngx_atp_schema_type_names; type->name; type++) {
        if (ngx_atp_text_is(ngx_atp_json_string(name, NULL), type->name)) {
            break;
        }
    }

    return type->bit;
}


/* follows keywords only, so that it never takes an example for a schema */

const ngx_atp_json_t *
ngx_atp_schema_resolve(ngx_atp_schema_walk_t *walk, const ngx_str_t *reference)
{
    u_char                          *p, *last, *source;
    u_char                           pointer[NGX_ATP_SCHEMA_MAX_REF];
    const ngx_atp_json_t            *target;
    const ngx_atp_schema_keyword_t  *keyword;

    if (reference->len > sizeof(pointer) || reference->data[0] != '#'
        || !ngx_atp_schema_spend(walk, reference->len))
    {
        return NULL;
    }

    source = reference->data + 1;
    last = pointer;

    ngx_unescape_uri(&last, &source, reference->len - 1, 0);

    target = walk->root;

    for (p = pointer; target && p != last; /* void */) {
        target = ngx_atp_schema_step(walk, target, &p, last);
        keyword = target ? ngx_atp_schema_keyword(&target->key) : NULL;

        if (keyword == NULL || keyword->shape == NGX_ATP_SCHEMA_PLAIN) {
            return NULL;
        }

        if (keyword->shape == NGX_ATP_SCHEMA_LISTED) {
            target = ngx_atp_schema_step(walk, target, &p, last);
        }
    }

    return target;
}


/* takes one token of a JSON pointer, and unescapes it where it lies */

static const ngx_atp_json_t *
ngx_atp_schema_step(ngx_atp_schema_walk_t *walk, const ngx_atp_json_t *from,
    u_char **pos, const u_char *last)
{
    u_char     *p, ch;
    ngx_int_t   index;
    ngx_str_t   token;

    p = *pos;

    if (p == last || *p++ != '/') {
        return NULL;
    }

    token.len = 0;
    token.data = p;

    while (p != last && *p != '/') {
        ch = *p++;

        if (ch == '~' && p != last) {
            ch = (*p++ == '1') ? '/' : '~';
        }

        token.data[token.len++] = ch;
    }

    *pos = p;

    if (from->type != NGX_ATP_JSON_ARRAY) {
        return ngx_atp_schema_find(walk, from, &token);
    }

    index = ngx_atoi(token.data, token.len);

    if (index == NGX_ERROR || !ngx_atp_schema_spend(walk, from->count)) {
        return NULL;
    }

    return ngx_atp_json_at(from, index);
}


const ngx_atp_json_t *
ngx_atp_schema_find(ngx_atp_schema_walk_t *walk, const ngx_atp_json_t *object,
    const ngx_str_t *key)
{
    if (object == NULL
        || !ngx_atp_schema_spend(walk, object->count * (1 + key->len / 64)))
    {
        return NULL;
    }

    return ngx_atp_json_find(object, key);
}


ngx_flag_t
ngx_atp_schema_spend(ngx_atp_schema_walk_t *walk, size_t steps)
{
    walk->work += steps;

    if (walk->work > NGX_ATP_SCHEMA_MAX_WORK) {
        walk->exhausted = 1;
    }

    return !walk->exhausted;
}


/* whether to report this refusal; if so, writes its place to the reason */

static ngx_flag_t
ngx_atp_schema_begin_refusal(ngx_atp_schema_walk_t *walk,
    const ngx_atp_schema_place_t *place)
{
    if (walk->trying || walk->exhausted) {
        return 0;
    }

    if (place->parent == NULL) {
        ngx_atp_json_write(walk->reason, "%s ", walk->subject);
        return 1;
    }

    ngx_atp_json_write(walk->reason, "'");
    ngx_atp_schema_name_place(walk->reason, place);
    ngx_atp_json_write(walk->reason, "' ");

    return 1;
}


static void
ngx_atp_schema_name_place(ngx_atp_buf_t *buf,
    const ngx_atp_schema_place_t *place)
{
    ngx_str_t  key;

    if (place->parent == NULL) {
        return;
    }

    ngx_atp_schema_name_place(buf, place->parent);

    if (place->parent->value->type == NGX_ATP_JSON_ARRAY) {
        ngx_atp_json_write(buf, "[%i]", place->index);
        return;
    }

    key = place->value->key;
    key.len = ngx_atp_text_fit(&key, NGX_ATP_SCHEMA_MAX_NAME);

    ngx_atp_json_write(buf, "%s%E", place->parent->parent ? "." : "", &key);
}


ngx_int_t
ngx_atp_schema_refuse(ngx_atp_schema_walk_t *walk,
    const ngx_atp_schema_place_t *place, const char *fmt, ...)
{
    va_list  args;

    if (ngx_atp_schema_begin_refusal(walk, place)) {
        va_start(args, fmt);
        ngx_atp_json_vwrite(walk->reason, fmt, args);
        va_end(args);
    }

    return NGX_DECLINED;
}


ngx_int_t
ngx_atp_schema_refuse_type(ngx_atp_schema_walk_t *walk,
    const ngx_atp_schema_place_t *place, ngx_uint_t types)
{
    const ngx_atp_schema_type_t  *type;

    if (!ngx_atp_schema_begin_refusal(walk, place)) {
        return NGX_DECLINED;
    }

    ngx_atp_json_write(walk->reason, "must be ");

    for (type = ngx_atp_schema_type_names; type->name; type++) {
        if (types & type->bit) {
            types &= ~type->bit;
            ngx_atp_json_write(walk->reason, "%s%s", type->phrase,
                               types ? " or " : ".");
        }
    }

    return NGX_DECLINED;
}


ngx_int_t
ngx_atp_schema_conclude(ngx_atp_schema_walk_t *walk, ngx_int_t rc)
{
    if (rc != NGX_ERROR && walk->exhausted) {
        ngx_atp_json_write(walk->reason, "%s is too complex to check.",
                           walk->subject);
        rc = NGX_DECLINED;
    }

    return (walk->reason->failed == NGX_ATP_BUF_NO_MEMORY) ? NGX_ERROR : rc;
}
