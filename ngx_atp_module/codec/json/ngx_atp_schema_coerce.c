
#include "codec/json/ngx_atp_schema_coerce.h"


#define NGX_ATP_COERCE_MAX_TEXT  (16 * 1024 * 1024)

/* more than any of our schemas has; the search for a name is quadratic */
#define NGX_ATP_COERCE_MAX_KEYS  32


static const ngx_atp_json_t *ngx_atp_coerce_unwrap(const ngx_atp_json_t *schema,
    const ngx_atp_json_t *object);
static const ngx_atp_json_t *ngx_atp_coerce_property(
    const ngx_atp_json_t *schema, const ngx_atp_json_t *object,
    const ngx_str_t *key);
static ngx_flag_t ngx_atp_coerce_ends_with(const ngx_str_t *key,
    const ngx_str_t *name);
static ngx_flag_t ngx_atp_coerce_is_unset(const ngx_atp_json_t *property,
    const ngx_atp_json_t *value);
static void ngx_atp_coerce_string(ngx_atp_buf_t *out,
    const ngx_atp_json_t *property, const ngx_atp_json_t *value);
static void ngx_atp_coerce_literal(ngx_atp_buf_t *out,
    const ngx_atp_json_t *value);


ngx_atp_json_t *
ngx_atp_schema_coerce(ngx_pool_t *pool, const ngx_atp_json_t *schema,
    const ngx_atp_json_t *object)
{
    ngx_atp_buf_t          out;
    const ngx_atp_json_t  *member, *property, *required;

    object = ngx_atp_coerce_unwrap(schema, object);
    required = ngx_atp_json_get(schema, "required");

    ngx_atp_buf_init(&out, pool, NGX_ATP_COERCE_MAX_TEXT);
    ngx_atp_json_write(&out, "{");

    ngx_atp_json_each(member, object) {
        property = ngx_atp_coerce_property(schema, object, &member->key);

        if (ngx_atp_json_is(member, NGX_ATP_JSON_NULL)) {
            continue;
        }

        if (property == NULL) {
            ngx_atp_json_write(&out, "%,%Q:%J", &member->key, member);
            continue;
        }

        if (!ngx_atp_json_lists(required, &property->key)
            && ngx_atp_coerce_is_unset(property, member))
        {
            continue;
        }

        ngx_atp_json_write(&out, "%,%Q:", &property->key);

        if (ngx_atp_text_is(ngx_atp_json_text(property, "type"), "string")) {
            ngx_atp_coerce_string(&out, property, member);

        } else {
            ngx_atp_coerce_literal(&out, member);
        }
    }

    ngx_atp_json_write(&out, "}");

    if (out.failed) {
        return NULL;
    }

    return ngx_atp_json_parse(pool, &out.str, NGX_ATP_JSON_STORED, NULL);
}


/* {"arguments": {...}}, from a model that has written the call's outside too */

static const ngx_atp_json_t *
ngx_atp_coerce_unwrap(const ngx_atp_json_t *schema,
    const ngx_atp_json_t *object)
{
    const ngx_atp_json_t  *only;

    only = ngx_atp_json_first(object);

    if (ngx_atp_json_is(only, NGX_ATP_JSON_OBJECT)
        && only->next == NULL
        && ngx_atp_text_among(&only->key,
                              "arguments|args|parameters|params|properties|"
                              "input")
        && ngx_atp_json_find(ngx_atp_json_get(schema, "properties"), &only->key)
           == NULL)
    {
        return only;
    }

    return object;
}


/* the property that a key stands for, or NULL */

static const ngx_atp_json_t *
ngx_atp_coerce_property(const ngx_atp_json_t *schema,
    const ngx_atp_json_t *object, const ngx_str_t *key)
{
    const ngx_atp_json_t  *properties, *property, *required, *member;

    properties = ngx_atp_json_get(schema, "properties");
    property = ngx_atp_json_find(properties, key);

    if (property || object->count > NGX_ATP_COERCE_MAX_KEYS) {
        return property;
    }

    ngx_atp_json_each(property, properties) {

        if (!ngx_atp_coerce_ends_with(key, &property->key)) {
            continue;
        }

        /* with both "old_path" and "new_path", neither is "path" */

        ngx_atp_json_each(member, object) {
            if (&member->key != key
                && ngx_atp_coerce_ends_with(&member->key, &property->key))
            {
                return NULL;
            }
        }

        return property;
    }

    /* the one thing given is the one thing needed, whatever it is called */

    required = ngx_atp_json_first(ngx_atp_json_get(schema, "required"));

    if (object->count == 1 && required && required->next == NULL) {
        return ngx_atp_json_find(properties, &required->text);
    }

    return NULL;
}


/* whatever the case and the underscores: "filePath" ends with "path" */

static ngx_flag_t
ngx_atp_coerce_ends_with(const ngx_str_t *key, const ngx_str_t *name)
{
    size_t  k, n;

    for (k = key->len, n = name->len; n; /* void */) {

        if (name->data[n - 1] == '_') {
            n--;

        } else if (k && (key->data[k - 1] == '_' || key->data[k - 1] == '-')) {
            k--;

        } else if (k && ngx_tolower(key->data[k - 1]) == name->data[n - 1]) {
            k--;
            n--;

        } else {
            return 0;
        }
    }

    return 1;
}


/* models that learnt on strict schemas fill in every option */

static ngx_flag_t
ngx_atp_coerce_is_unset(const ngx_atp_json_t *property,
    const ngx_atp_json_t *value)
{
    if (ngx_atp_json_is(value, NGX_ATP_JSON_NUMBER)) {
        return ngx_atp_json_number(value, NULL, 1) == 0
               && ngx_atp_json_number(property, "minimum", 0) > 0;
    }

    if (!ngx_atp_json_is(value, NGX_ATP_JSON_STRING)) {
        return 0;
    }

    if (ngx_atp_text_is(ngx_atp_json_text(property, "type"), "string")) {
        return value->text.len == 0;
    }

    return ngx_atp_text_blank(&value->text)
           || ngx_atp_text_among(&value->text, "null|none");
}


static void
ngx_atp_coerce_string(ngx_atp_buf_t *out, const ngx_atp_json_t *property,
    const ngx_atp_json_t *value)
{
    ngx_str_t             *text;
    const ngx_atp_json_t  *choice;

    if (!ngx_atp_json_is(value, NGX_ATP_JSON_STRING)) {
        text = ngx_atp_json_format(out->pool, "%J", value);

        if (text == NULL) {
            out->failed = NGX_ATP_BUF_NO_MEMORY;
        }

        ngx_atp_json_write(out, "%Q", text);
        return;
    }

    ngx_atp_json_each(choice, ngx_atp_json_get(property, "enum")) {
        if (choice->text.len == value->text.len
            && ngx_strncasecmp(choice->text.data, value->text.data,
                               value->text.len)
               == 0)
        {
            break;
        }
    }

    ngx_atp_json_write(out, "%J", choice ? choice : value);
}


/* a number, a boolean or an object, which may have come inside a string */

static void
ngx_atp_coerce_literal(ngx_atp_buf_t *out, const ngx_atp_json_t *value)
{
    ngx_atp_json_t        *inner;
    ngx_atp_json_error_t   error;

    if (!ngx_atp_json_is(value, NGX_ATP_JSON_STRING)) {
        ngx_atp_json_write(out, "%J", value);
        return;
    }

    if (ngx_atp_text_among(&value->text, "true|false")) {
        ngx_atp_json_write(out, "%b", ngx_atp_text_among(&value->text, "true"));
        return;
    }

    inner = ngx_atp_json_parse(out->pool, &value->text, 0, &error);

    if (inner == NULL && error.reason == NULL) {
        out->failed = NGX_ATP_BUF_NO_MEMORY;
    }

    ngx_atp_json_write(out, "%J", inner ? inner : value);
}
