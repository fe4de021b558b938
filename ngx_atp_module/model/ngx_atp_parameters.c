
#include "model/ngx_atp_parameters.h"


/* each name is compared with those before it, so their number is capped */
#define NGX_ATP_PARAMETERS_MAX_HOISTED  128


typedef struct {
    const ngx_atp_json_t  *root;
    const ngx_atp_json_t  *own;         /* the root's "properties" */
    const ngx_str_t       *names[NGX_ATP_PARAMETERS_MAX_HOISTED];
    ngx_uint_t             nnames;
    ngx_uint_t             seen;
} ngx_atp_hoist_t;


static void ngx_atp_parameters_hoist(ngx_atp_buf_t *out, ngx_atp_hoist_t *hoist,
    const ngx_atp_json_t *branch);
static ngx_flag_t ngx_atp_parameters_known(ngx_atp_hoist_t *hoist,
    const ngx_str_t *name);
static const ngx_atp_json_t *ngx_atp_parameters_resolve(
    const ngx_atp_json_t *root, const ngx_atp_json_t *schema);
static void ngx_atp_parameters_schema(ngx_atp_buf_t *out,
    const ngx_atp_json_t *schema);
static void ngx_atp_parameters_keyword(ngx_atp_buf_t *out,
    const ngx_atp_json_t *keyword);
static void ngx_atp_parameters_named(ngx_atp_buf_t *out,
    const ngx_atp_json_t *schema);
static ngx_flag_t ngx_atp_parameters_among(const ngx_str_t *key,
    const char **list);


static const char  *ngx_atp_parameters_combinators[] = {
    "anyOf", "oneOf", "allOf", NULL
};

static const char  *ngx_atp_parameters_not_at_root[] = {
    "type", "properties", "$schema", "$ref", "enum", "const", "not", NULL
};

static const char  *ngx_atp_parameters_maps[] = {
    "properties", "$defs", "definitions", NULL
};

static const char  *ngx_atp_parameters_nested[] = {
    "items", "prefixItems", "additionalProperties", NULL
};


/*
 * The root must be a plain object with "properties".  A "$ref" or combinator
 * at the root is dropped, and its properties move up so that the model still
 * learns of them.
 */

void
ngx_atp_parameters_write(ngx_atp_buf_t *out, const ngx_atp_json_t *schema)
{
    const char            **name;
    ngx_atp_hoist_t         hoist;
    const ngx_atp_json_t   *member;

    if (!ngx_atp_json_is(schema, NGX_ATP_JSON_OBJECT)) {
        schema = NULL;
    }

    hoist.root = schema;
    hoist.own = ngx_atp_json_get(schema, "properties");
    hoist.nnames = 0;
    hoist.seen = 0;

    ngx_atp_json_write(out, "{'type':'object','properties':{");

    if (ngx_atp_json_is(hoist.own, NGX_ATP_JSON_OBJECT)) {
        ngx_atp_json_each(member, hoist.own) {
            ngx_atp_parameters_named(out, member);
        }
    }

    if (ngx_atp_json_get(schema, "$ref")) {
        ngx_atp_parameters_hoist(out, &hoist, schema);
    }

    for (name = ngx_atp_parameters_combinators; *name; name++) {
        ngx_atp_json_each(member, ngx_atp_json_get(schema, *name)) {
            ngx_atp_parameters_hoist(out, &hoist, member);
        }
    }

    ngx_atp_json_write(out, "}");

    ngx_atp_json_each(member, schema) {
        if (!ngx_atp_parameters_among(&member->key,
                                      ngx_atp_parameters_not_at_root)
            && !ngx_atp_parameters_among(&member->key,
                                         ngx_atp_parameters_combinators))
        {
            ngx_atp_parameters_keyword(out, member);
        }
    }

    ngx_atp_json_write(out, "}");
}


static void
ngx_atp_parameters_hoist(ngx_atp_buf_t *out, ngx_atp_hoist_t *hoist,
    const ngx_atp_json_t *branch)
{
    const ngx_atp_json_t  *properties, *property;

    if (hoist->seen++ >= NGX_ATP_PARAMETERS_MAX_HOISTED) {
        return;
    }

    branch = ngx_atp_parameters_resolve(hoist->root, branch);
    properties = ngx_atp_json_get(branch, "properties");

    if (!ngx_atp_json_is(properties, NGX_ATP_JSON_OBJECT)) {
        return;
    }

    ngx_atp_json_each(property, properties) {

        if (hoist->seen++ >= NGX_ATP_PARAMETERS_MAX_HOISTED) {
            return;
        }

        if (!ngx_atp_parameters_known(hoist, &property->key)) {
            hoist->names[hoist->nnames++] = &property->key;
            ngx_atp_parameters_named(out, property);
        }
    }
}


static ngx_flag_t
ngx_atp_parameters_known(ngx_atp_hoist_t *hoist, const ngx_str_t *name)
{
    ngx_uint_t  i;

    for (i = 0; i < hoist->nnames; i++) {
        if (ngx_atp_text_equal(hoist->names[i], name)) {
            return 1;
        }
    }

    return ngx_atp_json_find(hoist->own, name) != NULL;
}


/* follows one "$ref" within the document */

static const ngx_atp_json_t *
ngx_atp_parameters_resolve(const ngx_atp_json_t *root,
    const ngx_atp_json_t *schema)
{
    u_char     *p, *last;
    ngx_str_t  *ref, step;

    ref = ngx_atp_json_text(schema, "$ref");

    if (ref->len < 2 || ngx_strncmp(ref->data, "#/", 2) != 0) {
        return schema;
    }

    last = ref->data + ref->len;

    for (p = ref->data + 1; root && p < last; p += 1 + step.len) {
        step.data = p + 1;

        for (step.len = 0; step.data + step.len < last; step.len++) {
            if (step.data[step.len] == '/') {
                break;
            }
        }

        root = ngx_atp_json_find(root, &step);
    }

    return root;
}


/* a schema or a list of them; OpenAI refuses an array without "items" */

static void
ngx_atp_parameters_schema(ngx_atp_buf_t *out, const ngx_atp_json_t *schema)
{
    const ngx_atp_json_t  *member;

    static ngx_str_t  array = ngx_string("array");

    if (ngx_atp_json_is(schema, NGX_ATP_JSON_ARRAY)) {
        ngx_atp_json_write(out, "[");

        ngx_atp_json_each(member, schema) {
            ngx_atp_json_write(out, "%,");
            ngx_atp_parameters_schema(out, member);
        }

        ngx_atp_json_write(out, "]");
        return;
    }

    if (!ngx_atp_json_is(schema, NGX_ATP_JSON_OBJECT)) {
        ngx_atp_json_write(out, "%J", schema);
        return;
    }

    ngx_atp_json_write(out, "{");

    ngx_atp_json_each(member, schema) {
        ngx_atp_parameters_keyword(out, member);
    }

    if ((ngx_atp_text_equal(ngx_atp_json_text(schema, "type"), &array)
         || ngx_atp_json_lists(ngx_atp_json_get(schema, "type"), &array))
        && ngx_atp_json_get(schema, "items") == NULL)
    {
        ngx_atp_json_write(out, ",'items':{}");
    }

    ngx_atp_json_write(out, "}");
}


static void
ngx_atp_parameters_keyword(ngx_atp_buf_t *out, const ngx_atp_json_t *keyword)
{
    const ngx_atp_json_t  *member;

    /* some generators write null for a keyword that they leave out */

    if (ngx_atp_json_is(keyword, NGX_ATP_JSON_NULL)
        && !ngx_atp_text_is(&keyword->key, "default")
        && !ngx_atp_text_is(&keyword->key, "const"))
    {
        return;
    }

    if (ngx_atp_parameters_among(&keyword->key, ngx_atp_parameters_nested)
        || ngx_atp_parameters_among(&keyword->key,
                                    ngx_atp_parameters_combinators))
    {
        ngx_atp_parameters_named(out, keyword);
        return;
    }

    if (!ngx_atp_parameters_among(&keyword->key, ngx_atp_parameters_maps)
        || !ngx_atp_json_is(keyword, NGX_ATP_JSON_OBJECT))
    {
        ngx_atp_json_write(out, "%,%Q:%J", &keyword->key, keyword);
        return;
    }

    ngx_atp_json_write(out, "%,%Q:{", &keyword->key);

    ngx_atp_json_each(member, keyword) {
        ngx_atp_parameters_named(out, member);
    }

    ngx_atp_json_write(out, "}");
}


static void
ngx_atp_parameters_named(ngx_atp_buf_t *out, const ngx_atp_json_t *schema)
{
    ngx_atp_json_write(out, "%,%Q:", &schema->key);
    ngx_atp_parameters_schema(out, schema);
}


static ngx_flag_t
ngx_atp_parameters_among(const ngx_str_t *key, const char **list)
{
    for ( /* void */ ; *list; list++) {
        if (ngx_atp_text_is(key, *list)) {
            return 1;
        }
    }

    return 0;
}
