
#include "tool/ngx_atp_mcp_schema.h"
#include "tool/ngx_atp_mcp_message.h"


#define NGX_ATP_MCP_MAX_SCHEMA  (128 * 1024)
#define NGX_ATP_MCP_MAX_MARKS   32

/* beside the NGX_ATP_JSON_* types, where a number is not an integer */
#define NGX_ATP_MCP_INTEGER     0x40
#define NGX_ATP_MCP_NO_TYPE     0x80

#define NGX_ATP_MCP_MARKABLE                                                  \
    (NGX_ATP_JSON_STRING|NGX_ATP_JSON_BOOLEAN|NGX_ATP_MCP_INTEGER)

#define NGX_ATP_MCP_SCHEMA      (NGX_ATP_JSON_OBJECT|NGX_ATP_JSON_BOOLEAN)


/* the way to a subschema through "properties" alone; the root has no parent */

typedef struct ngx_atp_mcp_path_s  ngx_atp_mcp_path_t;

struct ngx_atp_mcp_path_s {
    ngx_str_t                  key;
    const ngx_atp_mcp_path_t  *parent;
};


typedef struct {
    ngx_str_t                  header;
    const ngx_atp_mcp_path_t  *path;
} ngx_atp_mcp_mark_t;


typedef struct {
    ngx_atp_mcp_schema_t      *schema;
    ngx_flag_t                 stateless;
    ngx_atp_buf_t              out;
} ngx_atp_mcp_walk_t;


typedef enum {
    NGX_ATP_MCP_HOLDS_DATA = 0,
    NGX_ATP_MCP_HOLDS_SCHEMAS,             /* one, or an array of them */
    NGX_ATP_MCP_HOLDS_MAP
} ngx_atp_mcp_holds_e;


typedef struct {
    const char                *name;
    ngx_uint_t                 types;
    ngx_atp_mcp_holds_e        holds;
    ngx_flag_t                 not_at_root;   /* providers refuse it there */
} ngx_atp_mcp_keyword_t;


static void ngx_atp_mcp_walk(ngx_atp_mcp_walk_t *walk,
    const ngx_atp_json_t *node, const ngx_atp_mcp_path_t *path);
static void ngx_atp_mcp_walk_member(ngx_atp_mcp_walk_t *walk,
    const ngx_atp_json_t *node, const ngx_atp_json_t *member,
    const ngx_atp_mcp_path_t *path);
static void ngx_atp_mcp_walk_each(ngx_atp_mcp_walk_t *walk,
    const ngx_atp_json_t *container, const ngx_atp_mcp_path_t *parent);
static const ngx_atp_mcp_keyword_t *ngx_atp_mcp_keyword(const ngx_str_t *name);
static ngx_uint_t ngx_atp_mcp_types(const ngx_atp_json_t *type);
static const char *ngx_atp_mcp_mark(ngx_atp_mcp_walk_t *walk,
    const ngx_atp_json_t *node, const ngx_str_t *name,
    const ngx_atp_mcp_path_t *path);
static const ngx_atp_json_t *ngx_atp_mcp_follow(const ngx_atp_json_t *args,
    const ngx_atp_mcp_path_t *path);


#define ngx_atp_mcp_is_root(path)  ((path) && (path)->parent == NULL)

#define ngx_atp_mcp_holding(name, types, holds, not_at_root)                  \
    { name, types, NGX_ATP_MCP_HOLDS_##holds, not_at_root }


static const ngx_atp_mcp_keyword_t  ngx_atp_mcp_keywords[] = {
    ngx_atp_mcp_holding("properties", NGX_ATP_JSON_OBJECT, MAP, 0),
    ngx_atp_mcp_holding("patternProperties", NGX_ATP_JSON_OBJECT, MAP, 0),
    ngx_atp_mcp_holding("dependentSchemas", NGX_ATP_JSON_OBJECT, MAP, 0),
    ngx_atp_mcp_holding("$defs", NGX_ATP_JSON_OBJECT, MAP, 0),
    ngx_atp_mcp_holding("definitions", NGX_ATP_JSON_OBJECT, MAP, 0),
    ngx_atp_mcp_holding("anyOf", NGX_ATP_JSON_ARRAY, SCHEMAS, 1),
    ngx_atp_mcp_holding("oneOf", NGX_ATP_JSON_ARRAY, SCHEMAS, 1),
    ngx_atp_mcp_holding("allOf", NGX_ATP_JSON_ARRAY, SCHEMAS, 1),
    ngx_atp_mcp_holding("prefixItems", NGX_ATP_JSON_ARRAY, SCHEMAS, 0),
    ngx_atp_mcp_holding("items", NGX_ATP_MCP_SCHEMA|NGX_ATP_JSON_ARRAY,
                        SCHEMAS, 0),
    ngx_atp_mcp_holding("additionalProperties", NGX_ATP_MCP_SCHEMA, SCHEMAS, 0),
    ngx_atp_mcp_holding("propertyNames", NGX_ATP_MCP_SCHEMA, SCHEMAS, 0),
    ngx_atp_mcp_holding("contains", NGX_ATP_MCP_SCHEMA, SCHEMAS, 0),
    ngx_atp_mcp_holding("if", NGX_ATP_MCP_SCHEMA, SCHEMAS, 0),
    ngx_atp_mcp_holding("then", NGX_ATP_MCP_SCHEMA, SCHEMAS, 0),
    ngx_atp_mcp_holding("else", NGX_ATP_MCP_SCHEMA, SCHEMAS, 0),
    ngx_atp_mcp_holding("not", NGX_ATP_MCP_SCHEMA, SCHEMAS, 1),
    ngx_atp_mcp_holding("enum", NGX_ATP_JSON_ARRAY, DATA, 1),
    ngx_atp_mcp_holding("required", NGX_ATP_JSON_ARRAY, DATA, 0),
    ngx_atp_mcp_holding("description", NGX_ATP_JSON_STRING, DATA, 0),
    ngx_atp_mcp_holding("$ref", NGX_ATP_JSON_STRING, DATA, 0),
    ngx_atp_mcp_holding(NULL, ~(ngx_uint_t) 0, DATA, 0)
};


ngx_int_t
ngx_atp_mcp_schema_adapt(ngx_pool_t *pool, const ngx_atp_json_t *input,
    ngx_flag_t stateless, ngx_atp_mcp_schema_t *schema)
{
    ngx_atp_mcp_walk_t  walk;

    static const ngx_atp_mcp_path_t  root = { ngx_null_string, NULL };

    schema->fault = NULL;

    if (ngx_array_init(&schema->marks, pool, 1, sizeof(ngx_atp_mcp_mark_t))
        != NGX_OK)
    {
        return NGX_ERROR;
    }

    if (!ngx_atp_json_is(input, NGX_ATP_JSON_OBJECT)
        || (ngx_atp_json_get(input, "type")
            && !ngx_atp_text_is(ngx_atp_json_text(input, "type"), "object")))
    {
        schema->fault = "its schema is not that of an object";
        return NGX_DECLINED;
    }

    walk.schema = schema;
    walk.stateless = stateless;

    ngx_atp_buf_init(&walk.out, pool, NGX_ATP_MCP_MAX_SCHEMA);
    ngx_atp_mcp_walk(&walk, input, &root);

    if (walk.out.failed == NGX_ATP_BUF_NO_MEMORY) {
        return NGX_ERROR;
    }

    if (walk.out.failed) {
        schema->fault = "its schema is over 128 KiB";
    }

    if (schema->fault) {
        return NGX_DECLINED;
    }

    schema->parameters = ngx_atp_json_parse(pool, &walk.out.str,
                                            NGX_ATP_JSON_STORED, NULL);

    return schema->parameters ? NGX_OK : NGX_ERROR;
}


static void
ngx_atp_mcp_walk(ngx_atp_mcp_walk_t *walk, const ngx_atp_json_t *node,
    const ngx_atp_mcp_path_t *path)
{
    ngx_str_t       *ref;
    ngx_uint_t       types;
    ngx_atp_json_t  *member;

    if (node->type == NGX_ATP_JSON_BOOLEAN) {
        ngx_atp_json_write(&walk->out, "%J", node);
        return;
    }

    types = ngx_atp_mcp_types(ngx_atp_json_get(node, "type"));
    ref = ngx_atp_json_text(node, "$ref");

    if (node->type != NGX_ATP_JSON_OBJECT || (types & NGX_ATP_MCP_NO_TYPE)) {
        walk->schema->fault = "its schema is malformed";

    } else if (ref->len && ref->data[0] != '#') {
        walk->schema->fault = "its schema refers to another document";
    }

    ngx_atp_json_write(&walk->out, "{");

    ngx_atp_json_each(member, node) {
        if (walk->schema->fault) {
            return;
        }

        ngx_atp_mcp_walk_member(walk, node, member, path);
    }

    /* OpenAI insists on these, although JSON Schema does not */

    if (ngx_atp_mcp_is_root(path) && types == 0) {
        ngx_atp_json_write(&walk->out, "%,'type':'object'");
    }

    if (ngx_atp_mcp_is_root(path) && !ngx_atp_json_get(node, "properties")) {
        ngx_atp_json_write(&walk->out, "%,'properties':{}");
    }

    if ((types & NGX_ATP_JSON_ARRAY) && !ngx_atp_json_get(node, "items")) {
        ngx_atp_json_write(&walk->out, "%,'items':{}");
    }

    ngx_atp_json_write(&walk->out, "}");
}


static void
ngx_atp_mcp_walk_member(ngx_atp_mcp_walk_t *walk, const ngx_atp_json_t *node,
    const ngx_atp_json_t *member, const ngx_atp_mcp_path_t *path)
{
    size_t                        before;
    const ngx_atp_mcp_keyword_t  *keyword;

    if (ngx_atp_text_is(&member->key, "x-mcp-header")) {

        if (walk->stateless) {
            walk->schema->fault = ngx_atp_mcp_mark(walk, node,
                                        ngx_atp_json_text(member, NULL), path);
        }

        return;
    }

    keyword = ngx_atp_mcp_keyword(&member->key);

    if (!ngx_atp_json_is(member, keyword->types)) {
        walk->schema->fault = "its schema is malformed";
        return;
    }

    before = walk->out.str.len;

    ngx_atp_json_write(&walk->out, "%,%Q:", &member->key);

    if (keyword->holds == NGX_ATP_MCP_HOLDS_DATA) {
        ngx_atp_json_write(&walk->out, "%J", member);

    } else if (keyword->holds == NGX_ATP_MCP_HOLDS_MAP
               || member->type == NGX_ATP_JSON_ARRAY)
    {
        ngx_atp_mcp_walk_each(walk, member,
                              ngx_atp_text_is(&member->key, "properties")
                              ? path : NULL);

    } else {
        ngx_atp_mcp_walk(walk, member, NULL);
    }

    if (keyword->not_at_root && ngx_atp_mcp_is_root(path)) {

        /* the server still enforces it */
        walk->out.str.len = before;

        if (ngx_atp_json_get(node, "properties") == NULL
            && ngx_atp_json_get(ngx_atp_json_first(member), "properties"))
        {
            walk->schema->fault = "its arguments are all inside a combinator";
        }
    }
}


static void
ngx_atp_mcp_walk_each(ngx_atp_mcp_walk_t *walk, const ngx_atp_json_t *container,
    const ngx_atp_mcp_path_t *parent)
{
    ngx_flag_t           map;
    ngx_atp_json_t      *item;
    ngx_atp_mcp_path_t  *path;

    map = (container->type == NGX_ATP_JSON_OBJECT);
    path = NULL;

    ngx_atp_json_write(&walk->out, map ? "{" : "[");

    ngx_atp_json_each(item, container) {

        if (parent) {
            path = ngx_palloc(walk->out.pool, sizeof(ngx_atp_mcp_path_t));
            if (path == NULL) {
                walk->out.failed = NGX_ATP_BUF_NO_MEMORY;
                return;
            }

            path->key = item->key;
            path->parent = parent;
        }

        ngx_atp_json_write(&walk->out, map ? "%,%Q:" : "%,", &item->key);
        ngx_atp_mcp_walk(walk, item, path);
    }

    ngx_atp_json_write(&walk->out, map ? "}" : "]");
}


static const ngx_atp_mcp_keyword_t *
ngx_atp_mcp_keyword(const ngx_str_t *name)
{
    const ngx_atp_mcp_keyword_t  *keyword;

    for (keyword = ngx_atp_mcp_keywords; keyword->name; keyword++) {
        if (ngx_atp_text_is(name, keyword->name)) {
            break;
        }
    }

    return keyword;
}


static ngx_uint_t
ngx_atp_mcp_types(const ngx_atp_json_t *type)
{
    ngx_uint_t       i, types;
    ngx_atp_json_t  *item;

    /* in the order of their bits */
    static const char  *names[] = {
        "null", "boolean", "number", "string", "array", "object", "integer",
        NULL
    };

    if (ngx_atp_json_is(type, NGX_ATP_JSON_ARRAY)) {
        types = 0;

        ngx_atp_json_each(item, type) {
            types |= ngx_atp_mcp_types(item);
        }

        return types;
    }

    for (i = 0; names[i]; i++) {
        if (ngx_atp_text_is(ngx_atp_json_text(type, NULL), names[i])) {
            return (ngx_uint_t) 1 << i;
        }
    }

    return type ? NGX_ATP_MCP_NO_TYPE : 0;
}


/* returns the fault, if there is one */

static const char *
ngx_atp_mcp_mark(ngx_atp_mcp_walk_t *walk, const ngx_atp_json_t *node,
    const ngx_str_t *name, const ngx_atp_mcp_path_t *path)
{
    ngx_str_t           *header;
    ngx_uint_t           i, types;
    ngx_array_t         *marks;
    ngx_atp_mcp_mark_t  *mark;

    types = ngx_atp_mcp_types(ngx_atp_json_get(node, "type"))
            & ~NGX_ATP_JSON_NULL;

    if (path == NULL || types == 0 || (types & ~NGX_ATP_MCP_MARKABLE)) {
        return "\"x-mcp-header\" is not on a string, integer or boolean "
               "property";
    }

    for (i = 0; i < name->len; i++) {
        if (name->data[i] <= ' ' || name->data[i] > '~'
            || ngx_strchr("\"(),/:;<=>?@[\\]{}", name->data[i]))
        {
            break;
        }
    }

    if (i == 0 || i < name->len) {
        return "\"x-mcp-header\" is not a header name";
    }

    marks = &walk->schema->marks;

    if (marks->nelts == NGX_ATP_MCP_MAX_MARKS) {
        return "\"x-mcp-header\" is on too many properties";
    }

    header = ngx_atp_json_format(walk->out.pool, "Mcp-Param-%V", name);

    for (i = 0, mark = marks->elts; header && i < marks->nelts; i++) {
        if (mark[i].header.len == header->len
            && ngx_strncasecmp(mark[i].header.data, header->data, header->len)
               == 0)
        {
            return "\"x-mcp-header\" is repeated";
        }
    }

    mark = header ? ngx_array_push(marks) : NULL;

    if (mark == NULL) {
        walk->out.failed = NGX_ATP_BUF_NO_MEMORY;
        return NULL;
    }

    mark->header = *header;
    mark->path = path;

    return NULL;
}


ngx_int_t
ngx_atp_mcp_schema_mirror(const ngx_atp_mcp_schema_t *schema,
    const ngx_atp_json_t *args, ngx_array_t *headers)
{
    ngx_uint_t             i;
    ngx_atp_mcp_mark_t    *mark;
    const ngx_atp_json_t  *value;

    mark = schema->marks.elts;

    for (i = 0; i < schema->marks.nelts; i++) {
        value = ngx_atp_mcp_follow(args, mark[i].path);

        if (ngx_atp_json_is(value, NGX_ATP_JSON_STRING|NGX_ATP_JSON_NUMBER
                                   |NGX_ATP_JSON_BOOLEAN)
            && ngx_atp_mcp_add_header(headers, &mark[i].header, &value->text)
               != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


static const ngx_atp_json_t *
ngx_atp_mcp_follow(const ngx_atp_json_t *args, const ngx_atp_mcp_path_t *path)
{
    if (path->parent == NULL) {
        return args;
    }

    return ngx_atp_json_find(ngx_atp_mcp_follow(args, path->parent),
                             &path->key);
}
