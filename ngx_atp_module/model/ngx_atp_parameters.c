
#include "model/ngx_atp_parameters.h"
#include "codec/ngx_atp_map.h"
#include "model/ngx_atp_alias.h"


/* of the root's branches and references, which may form a loop */
#define NGX_ATP_PARAMETERS_MAX_BRANCHES  128


/* the root is walked twice: for its properties, and for those it requires */

typedef struct {
    ngx_atp_buf_t         *out;
    const ngx_atp_json_t  *root;
    ngx_atp_map_t          properties;
    ngx_atp_map_t          required;
    ngx_uint_t             nrequired;
    ngx_uint_t             branches;
} ngx_atp_hoist_t;


static void ngx_atp_parameters_hoist(ngx_atp_hoist_t *hoist,
    const ngx_atp_json_t *branch);
static void ngx_atp_parameters_require(ngx_atp_hoist_t *hoist,
    const ngx_atp_json_t *branch);
static ngx_flag_t ngx_atp_parameters_is_new(ngx_atp_hoist_t *hoist,
    ngx_atp_map_t *seen, const ngx_str_t *name);
static const ngx_atp_json_t *ngx_atp_parameters_resolve(
    const ngx_atp_json_t *root, const ngx_atp_json_t *schema);
static ngx_str_t ngx_atp_parameters_step(u_char **pos, u_char *last);
static void ngx_atp_parameters_schema(ngx_atp_buf_t *out,
    const ngx_atp_json_t *schema, const ngx_str_t *real_name);
static void ngx_atp_parameters_keyword(ngx_atp_buf_t *out,
    const ngx_atp_json_t *schema, const ngx_atp_json_t *keyword);
static void ngx_atp_parameters_property(ngx_atp_buf_t *out,
    const ngx_atp_json_t *property);
static void ngx_atp_parameters_name(ngx_atp_buf_t *out, const ngx_str_t *name);
static void ngx_atp_parameters_items(ngx_atp_buf_t *out,
    const ngx_atp_json_t *schema);
static void ngx_atp_parameters_bound(ngx_atp_buf_t *out,
    const ngx_atp_json_t *schema, const ngx_atp_json_t *exclusive);
static void ngx_atp_parameters_reference(ngx_atp_buf_t *out,
    const ngx_str_t *pointer);


static const char  *ngx_atp_parameters_combinators[] = {
    "anyOf", "oneOf", "allOf", NULL
};

static const char  ngx_atp_parameters_not_at_root[] =
    "type|properties|required|$ref|anyOf|oneOf|allOf|enum|const|not";

static const char  ngx_atp_parameters_maps[] =
    "$defs|definitions|patternProperties|dependentSchemas";

static const char  ngx_atp_parameters_nested[] =
    "prefixItems|additionalProperties|anyOf|oneOf|allOf|not|if|then|else|"
    "contains";


/*
 * The root must be a plain object with "properties".  A "$ref" or combinator
 * at the root is dropped, and its properties move up so that the model still
 * learns of them.
 */

void
ngx_atp_parameters_write(ngx_atp_buf_t *out, const ngx_atp_json_t *schema)
{
    ngx_atp_hoist_t        hoist;
    const ngx_atp_json_t  *keyword;

    if (!ngx_atp_json_is(schema, NGX_ATP_JSON_OBJECT)) {
        schema = NULL;
    }

    hoist.out = out;
    hoist.root = schema;
    hoist.nrequired = 0;

    ngx_atp_map_init(&hoist.properties, out->pool);
    ngx_atp_map_init(&hoist.required, out->pool);

    ngx_atp_json_write(out, "{'type':'object','properties':{");

    hoist.branches = 0;
    ngx_atp_parameters_hoist(&hoist, schema);

    ngx_atp_json_write(out, "}");

    hoist.branches = 0;
    ngx_atp_parameters_require(&hoist, schema);

    if (hoist.nrequired) {
        ngx_atp_json_write(out, "]");
    }

    ngx_atp_json_each(keyword, schema) {
        if (!ngx_atp_text_among(&keyword->key, ngx_atp_parameters_not_at_root))
        {
            ngx_atp_parameters_keyword(out, schema, keyword);
        }
    }

    ngx_atp_json_write(out, "}");
}


static void
ngx_atp_parameters_hoist(ngx_atp_hoist_t *hoist, const ngx_atp_json_t *branch)
{
    const char            **name;
    const ngx_atp_json_t   *properties, *member;

    if (branch == NULL || hoist->branches++ >= NGX_ATP_PARAMETERS_MAX_BRANCHES)
    {
        return;
    }

    properties = ngx_atp_json_get(branch, "properties");

    if (ngx_atp_json_is(properties, NGX_ATP_JSON_OBJECT)) {
        ngx_atp_json_each(member, properties) {
            if (ngx_atp_parameters_is_new(hoist, &hoist->properties,
                                          &member->key))
            {
                ngx_atp_parameters_property(hoist->out, member);
            }
        }
    }

    ngx_atp_parameters_hoist(hoist,
                             ngx_atp_parameters_resolve(hoist->root, branch));

    for (name = ngx_atp_parameters_combinators; *name; name++) {
        ngx_atp_json_each(member, ngx_atp_json_get(branch, *name)) {
            ngx_atp_parameters_hoist(hoist, member);
        }
    }
}


/* what one branch of "anyOf" or "oneOf" requires, another may not */

static void
ngx_atp_parameters_require(ngx_atp_hoist_t *hoist, const ngx_atp_json_t *branch)
{
    const ngx_atp_json_t  *member;

    if (branch == NULL || hoist->branches++ >= NGX_ATP_PARAMETERS_MAX_BRANCHES)
    {
        return;
    }

    ngx_atp_json_each(member, ngx_atp_json_get(branch, "required")) {

        /* Gemini refuses a name that is no property, and Anthropic a repeat */

        if (ngx_atp_map_find(&hoist->properties, &member->text) == NULL
            || !ngx_atp_parameters_is_new(hoist, &hoist->required,
                                          &member->text))
        {
            continue;
        }

        if (hoist->nrequired++ == 0) {
            ngx_atp_json_write(hoist->out, ",'required':[");
        }

        ngx_atp_parameters_name(hoist->out, &member->text);
    }

    ngx_atp_parameters_require(hoist,
                               ngx_atp_parameters_resolve(hoist->root, branch));

    ngx_atp_json_each(member, ngx_atp_json_get(branch, "allOf")) {
        ngx_atp_parameters_require(hoist, member);
    }
}


static ngx_flag_t
ngx_atp_parameters_is_new(ngx_atp_hoist_t *hoist, ngx_atp_map_t *seen,
    const ngx_str_t *name)
{
    ngx_int_t  rc;

    rc = ngx_atp_map_add(seen, name, name);

    if (rc == NGX_ERROR) {
        hoist->out->failed = NGX_ATP_BUF_NO_MEMORY;
    }

    return rc == NGX_OK;
}


/* the target of a "$ref" within the document, or NULL */

static const ngx_atp_json_t *
ngx_atp_parameters_resolve(const ngx_atp_json_t *root,
    const ngx_atp_json_t *schema)
{
    u_char     *p, *last;
    ngx_str_t  *pointer, step;

    pointer = ngx_atp_json_text(schema, "$ref");

    if (pointer->len < 2 || ngx_strncmp(pointer->data, "#/", 2) != 0) {
        return NULL;
    }

    last = pointer->data + pointer->len;

    for (p = pointer->data + 1; root && p < last; /* void */) {
        step = ngx_atp_parameters_step(&p, last);
        root = ngx_atp_json_find(root, &step);
    }

    return root;
}


/* what follows the "/" at "pos", which moves on to the next one */

static ngx_str_t
ngx_atp_parameters_step(u_char **pos, u_char *last)
{
    u_char     *slash;
    ngx_str_t   step;

    step.data = *pos + 1;
    slash = ngx_strlchr(step.data, last, '/');

    *pos = slash ? slash : last;
    step.len = *pos - step.data;

    return step;
}


/* a schema or a list of them; "real_name" is set if it goes by an alias */

static void
ngx_atp_parameters_schema(ngx_atp_buf_t *out, const ngx_atp_json_t *schema,
    const ngx_str_t *real_name)
{
    ngx_str_t             *description;
    const ngx_atp_json_t  *member;

    if (ngx_atp_json_is(schema, NGX_ATP_JSON_ARRAY)) {
        ngx_atp_json_write(out, "[");

        ngx_atp_json_each(member, schema) {
            ngx_atp_json_write(out, "%,");
            ngx_atp_parameters_schema(out, member, NULL);
        }

        ngx_atp_json_write(out, "]");
        return;
    }

    if (!ngx_atp_json_is(schema, NGX_ATP_JSON_OBJECT)) {
        ngx_atp_json_write(out, "%J", schema);
        return;
    }

    ngx_atp_json_write(out, "{");

    if (real_name) {
        description = ngx_atp_json_text(schema, "description");

        ngx_atp_json_write(out, "'description':'%E%s%E'", real_name,
                           description->len ? ": " : "", description);
    }

    ngx_atp_json_each(member, schema) {
        if (real_name == NULL || !ngx_atp_text_is(&member->key, "description"))
        {
            ngx_atp_parameters_keyword(out, schema, member);
        }
    }

    ngx_atp_parameters_items(out, schema);
    ngx_atp_json_write(out, "}");
}


static void
ngx_atp_parameters_keyword(ngx_atp_buf_t *out, const ngx_atp_json_t *schema,
    const ngx_atp_json_t *keyword)
{
    const ngx_str_t       *key;
    const ngx_atp_json_t  *member;

    key = &keyword->key;

    /* some generators write null for a keyword that they leave out */

    if ((keyword->type == NGX_ATP_JSON_NULL
         && !ngx_atp_text_among(key, "default|const"))
        || ngx_atp_text_among(key, "$schema|items|additionalItems"))
    {
        return;
    }

    if (ngx_atp_text_among(key, ngx_atp_parameters_nested)) {
        ngx_atp_json_write(out, "%,%Q:", key);
        ngx_atp_parameters_schema(out, keyword, NULL);

    } else if (keyword->type == NGX_ATP_JSON_OBJECT
               && ngx_atp_text_is(key, "properties"))
    {
        ngx_atp_json_write(out, "%,'properties':{");

        ngx_atp_json_each(member, keyword) {
            ngx_atp_parameters_property(out, member);
        }

        ngx_atp_json_write(out, "}");

    } else if (keyword->type == NGX_ATP_JSON_OBJECT
               && ngx_atp_text_among(key, ngx_atp_parameters_maps))
    {
        ngx_atp_json_write(out, "%,%Q:{", key);

        ngx_atp_json_each(member, keyword) {
            ngx_atp_json_write(out, "%,%Q:", &member->key);
            ngx_atp_parameters_schema(out, member, NULL);
        }

        ngx_atp_json_write(out, "}");

    } else if (ngx_atp_text_is(key, "required")) {
        ngx_atp_json_write(out, "%,'required':[");

        ngx_atp_json_each(member, keyword) {
            ngx_atp_parameters_name(out, &member->text);
        }

        ngx_atp_json_write(out, "]");

    } else if (ngx_atp_text_is(key, "$ref")) {
        ngx_atp_parameters_reference(out, ngx_atp_json_text(keyword, NULL));

    } else if (keyword->type == NGX_ATP_JSON_BOOLEAN
               && ngx_atp_text_among(key, "exclusiveMinimum|exclusiveMaximum"))
    {
        ngx_atp_parameters_bound(out, schema, keyword);

    } else {
        ngx_atp_json_write(out, "%,%Q:%J", key, keyword);
    }
}


/* Gemini and llama.cpp take no boolean for a schema */

static void
ngx_atp_parameters_property(ngx_atp_buf_t *out, const ngx_atp_json_t *property)
{
    u_char     room[NGX_ATP_ALIAS_SIZE];
    ngx_str_t  name;

    name = ngx_atp_alias(&property->key, room);

    ngx_atp_json_write(out, "%,%Q:", &name);

    if (property->type != NGX_ATP_JSON_OBJECT) {
        ngx_atp_json_write(out, "{}");
        return;
    }

    ngx_atp_parameters_schema(out, property,
                              name.data == room ? &property->key : NULL);
}


static void
ngx_atp_parameters_name(ngx_atp_buf_t *out, const ngx_str_t *name)
{
    u_char     room[NGX_ATP_ALIAS_SIZE];
    ngx_str_t  alias;

    alias = ngx_atp_alias(name, room);

    ngx_atp_json_write(out, "%,%Q", &alias);
}


/*
 * OpenAI wants an object as the "items" of every array, and Anthropic a tuple
 * as JSON Schema 2020-12 writes it.
 */

static void
ngx_atp_parameters_items(ngx_atp_buf_t *out, const ngx_atp_json_t *schema)
{
    const ngx_atp_json_t  *items;

    static ngx_str_t  array = ngx_string("array");

    items = ngx_atp_json_get(schema, "items");

    if (!ngx_atp_json_is(items, ~NGX_ATP_JSON_NULL)
        && !ngx_atp_text_equal(ngx_atp_json_text(schema, "type"), &array)
        && !ngx_atp_json_lists(ngx_atp_json_get(schema, "type"), &array))
    {
        return;
    }

    if (ngx_atp_json_is(items, NGX_ATP_JSON_ARRAY)) {

        if (items->count && ngx_atp_json_get(schema, "prefixItems") == NULL) {
            ngx_atp_json_write(out, "%,'prefixItems':");
            ngx_atp_parameters_schema(out, items, NULL);
        }

        items = ngx_atp_json_get(schema, "additionalItems");
    }

    ngx_atp_json_write(out, "%,'items':");

    if (ngx_atp_json_is(items, NGX_ATP_JSON_OBJECT)) {
        ngx_atp_parameters_schema(out, items, NULL);

    } else {
        ngx_atp_json_write(out, "{}");
    }
}


/* in draft 4 and OpenAPI 3.0 this is a flag on "minimum" or "maximum" */

static void
ngx_atp_parameters_bound(ngx_atp_buf_t *out, const ngx_atp_json_t *schema,
    const ngx_atp_json_t *exclusive)
{
    const ngx_atp_json_t  *bound;

    bound = ngx_atp_json_get(schema,
                             ngx_atp_text_is(&exclusive->key,
                                             "exclusiveMinimum")
                             ? "minimum" : "maximum");

    if (ngx_atp_json_flag(exclusive, NULL, 0)
        && ngx_atp_json_is(bound, NGX_ATP_JSON_NUMBER))
    {
        ngx_atp_json_write(out, "%,%Q:%J", &exclusive->key, bound);
    }
}


/* a pointer may lead through an alias or a tuple that we have rewritten */

static void
ngx_atp_parameters_reference(ngx_atp_buf_t *out, const ngx_str_t *pointer)
{
    u_char     *p, *last, room[NGX_ATP_ALIAS_SIZE];
    ngx_str_t   step, name;

    if (pointer->len < 2 || ngx_strncmp(pointer->data, "#/", 2) != 0) {
        ngx_atp_json_write(out, "%,'$ref':%Q", pointer);
        return;
    }

    ngx_atp_json_write(out, "%,'$ref':'#");

    last = pointer->data + pointer->len;

    for (p = pointer->data + 1; p < last; /* void */) {
        step = ngx_atp_parameters_step(&p, last);

        if (ngx_atp_text_is(&step, "items") && last - p > 1
            && p[1] >= '0' && p[1] <= '9')
        {
            ngx_str_set(&step, "prefixItems");
        }

        ngx_atp_json_write(out, "/%E", &step);

        if (ngx_atp_text_is(&step, "properties") && p < last) {
            name = ngx_atp_parameters_step(&p, last);
            name = ngx_atp_alias(&name, room);

            ngx_atp_json_write(out, "/%E", &name);
        }
    }

    ngx_atp_json_write(out, "'");
}
